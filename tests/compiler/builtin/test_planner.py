import random
from itertools import combinations

import pytest

from compiler.flow import Flow
from compiler.passes.plan_memory import plan_memory
from compiler.storage import byte_size
from tests.compiler.builtin.shorthand import compiled, cpp, kernel

TILES = "%a = tile vec, 8x16xf32; %b = tile vec, 8x16xf32; "
LOOP = "scf.for %i = %c0 to %n step %c1"


def _addresses(body):
    module = plan_memory(kernel(body))
    flow = Flow(module.functions[0], module)
    allocations = (op for op in flow.ops if op.name == "pto.alloc_tile")
    return {op.result.name: (flow.constants(op.all("addr")), byte_size(op.result.tile)) for op in allocations}


@pytest.mark.parametrize(
    ("body", "shared"),
    [
        (TILES + "tabs %a -> %a; tabs %b -> %b", True),
        (TILES + "tabs %a -> %b", False),
        (TILES + "%s = subset %a[%c4, %c0] 4x16; tabs %a -> %a; tabs %b -> %b; tabs %s -> %s", False),
        (TILES + LOOP + " {; tabs %a -> %a; tabs %b -> %b; }", False),
        (LOOP + " {;" + TILES + "tabs %a -> %a; tabs %b -> %b; }", True),
        (
            TILES + "%p = arith.cmpi eq, %n, %c0 : index; tabs %a -> %a; let %y like %a;"
            "%y = scf.if %p -> ($a) {; scf.yield %a : $a; } else {; scf.yield %a : $a; };"
            "tabs %b -> %b; tabs %y -> %y",
            False,
        ),
    ],
    ids=["one after the other", "one op", "an alias", "across iterations", "within an iteration", "yielded"],
)
def test_space_is_shared_only_by_tiles_that_are_never_live_together(body, shared):
    addresses = _addresses(body)
    assert (addresses["a"] == addresses["b"]) == shared


@pytest.mark.parametrize(("rows", "shared"), [(8, False), (2048, True)])
def test_a_kernel_with_its_own_flags_shares_space_only_when_it_must(rows, shared):
    body = TILES.replace("8x", f"{rows}x") + "tabs %a -> %a; tabs %b -> %b; "
    addresses = _addresses(body + "pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID1>]")
    assert (addresses["a"] == addresses["b"]) == shared


@pytest.mark.parametrize(
    ("body", "slots"),
    [
        ("%new = tile vec, 8x16xf32; tabs %old -> %new", 2),
        ("tabs %old -> %b; %new = tile vec, 8x16xf32; tabs %b -> %new", 1),
    ],
    ids=["read after the allocation", "read before it"],
)
def test_a_carried_tile_gets_a_second_address_only_while_the_old_one_is_needed(body, slots):
    loop = f"let %old like %a; %y = {LOOP} iter_args(%old = %a) -> ($a) {{; {body}; scf.yield %new : $a; }}"
    addresses, _ = _addresses(TILES + loop)["new"]
    assert len(set(addresses)) == slots


@pytest.mark.parametrize("seed", range(10))
def test_live_tiles_never_overlap(seed):
    rng = random.Random(seed)
    uses = [rng.randrange(10) for _ in range(24)]
    tiles = "".join(f"%t{i} = tile vec, {rng.randint(1, 9)}x8xf32;" for i in range(10))
    placed = _addresses(tiles + "".join(f"tabs %t{i} -> %t{i};" for i in uses))
    for place in range(len(uses)):
        live = [placed[f"t{i}"] for i in set(uses[: place + 1]) & set(uses[place:])]
        for ((a,), a_size), ((b,), b_size) in combinations(live, 2):
            assert a + a_size <= b or b + b_size <= a


def test_tiles_that_only_fit_by_reuse_compile_and_those_that_cannot_fit_do_not():
    tiles = "%a = tile vec, 256x128xf32; %b = tile vec, 256x128xf32; "
    assert compiled(kernel(tiles + "tabs %a -> %a; tabs %b -> %b")).status == "accepted"
    assert "vec overflow" in compiled(kernel(tiles + "tabs %a -> %b")).diagnostic


def test_a_missing_tmp_tile_gets_bytes_that_no_tile_covers():
    body = (
        "%a = tile addr = %q196096 : vec, 8x16xf32; %d = tile addr = %q0 : vec, 8x1xf32, dn; trowsum %a -> %d"
    )
    assert f", {196096 - 8 * 8 * 4});" in cpp(kernel(body))

"""The exact flags of small kernels. `V>MTE3:0` is a set, `?V>MTE3:0` its wait, and `|V` a barrier."""

import pytest

from compiler.passes.add_scratch import add_scratch
from compiler.passes.insert_sync import insert_sync
from compiler.passes.plan_memory import plan_memory
from ptoir.query import uses_addresses
from tests.compiler.builtin.shorthand import kernel

WINDOWS = "%v = window %src 8x8; %w = window %dst 8x8; %p = arith.cmpi eq, %n, %c0 : index; "
FOR = "scf.for %i = %c0 to %n step %c1 {"


def _tiles(**addresses):
    return "".join(f"%{name} = tile addr = %q{at} : vec, 8x8xf32; " for name, at in addresses.items())


def _words(block):
    for op in block.ops:
        name, attrs = op.name.split(".")[1], [str(word).removeprefix("PIPE_") for word in op.attrs.values()]
        if name.endswith("_flag"):
            yield f"{'?' * (name == 'wait_flag')}{attrs[0]}>{attrs[1]}:{attrs[2][-1]}"
        elif name == "barrier":
            yield f"|{attrs[0]}"
        elif op.regions:
            yield name + "".join(f"({' '.join(_words(region))})" for region in op.regions)
        elif name.startswith(("t", "call")) or name.endswith("_scalar"):
            yield name


def synced(body, arch="a5", tiles=None, before="", function="k"):
    module = kernel(WINDOWS + (tiles or _tiles(a=0, b=256, c=512)) + body, arch=arch, before=before)
    module = add_scratch(module if uses_addresses(module) else plan_memory(module))
    return " ".join(_words(insert_sync(module).function(function).body))


def test_a_flag_is_set_after_its_producer_and_waited_for_before_its_consumer():
    assert synced("tload %v -> %a; tload %v -> %b; tabs %a -> %a; tabs %b -> %b") == (
        "tload MTE2>V:0 tload MTE2>V:1 ?MTE2>V:0 tabs ?MTE2>V:1 tabs"
    )


def test_order_that_exists_is_not_asked_for_again():
    body = "tload %v -> %a; tload %w -> %b; tadd %a, %b -> %c; tstore %c -> %w; tstore %a -> %v"
    assert synced(body) == "tload tload MTE2>V:0 ?MTE2>V:0 tadd V>MTE3:0 ?V>MTE3:0 tstore tstore"


def test_only_a3_needs_a_barrier_on_the_vector_pipe():
    body = "tabs %a -> %b; tabs %a -> %c; tabs %b -> %a; tabs %c -> %c"
    assert (synced(body, "a3"), synced(body, "a5")) == ("tabs tabs |V tabs tabs", "tabs tabs tabs tabs")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("tstore %a -> %w; tload %w -> %b", "tstore MTE3>MTE2:0 ?MTE3>MTE2:0 tload"),
        ("tload %w -> %b; tstore %a -> %w", "tload MTE2>MTE3:0 ?MTE2>MTE3:0 tstore"),
        ("tstore %a -> %w; tload %v -> %b", "tstore tload"),
        ("tstore %a -> %w; tstore %b -> %w", "tstore |MTE3 tstore"),
        ("%x = window %dst 8x8 at 8x0; tstore %a -> %w; tstore %b -> %x", "tstore tstore"),
        ("%x = window %dst 8x8 at 7x7; tstore %a -> %w; tstore %b -> %x", "tstore |MTE3 tstore"),
        ("%x = window %dst 8x8 at %nx0; tstore %a -> %w; tstore %b -> %x", "tstore |MTE3 tstore"),
        (
            "tstore %a -> %w; %x = pto.load_scalar %dst[%n] : $dst -> f32; "
            "pto.store_scalar %x, %dst[%c0] : $dst, f32; tload %w -> %b",
            "tstore MTE3>S:0 ?MTE3>S:0 load_scalar store_scalar S>MTE2:0 ?S>MTE2:0 tload",
        ),
    ],
)
def test_global_memory(body, expected):
    assert synced(body) == expected


@pytest.mark.parametrize(
    ("tiles", "is_ordered"),
    [
        (_tiles(a=0, b=224), True),
        (_tiles(a=0, b=256), False),
        (_tiles(a=0) + "%x = arith.index_cast %n : index to i64; %b = tile addr = %x : vec, 8x8xf32; ", True),
        (_tiles(a=0) + "%b = subset %a[%c4, %c0] 4x8; ", True),
        (_tiles(t=0, a=128) + "%b = subset %t[%c0, %c0] 4x8; ", False),
        (_tiles(t=0, a=128) + "%b = subset %t[%n, %c0] 4x8; ", True),
        (
            _tiles(a=0, t=256) + "let %b like %a; "
            "%b = scf.if %p -> ($a) {; scf.yield %t : $a; } else {; scf.yield %a : $a; }; ",
            True,
        ),
        ("%a = tile vec, 8x8xf32; %b = tile vec, 8x8xf32; ", True),
    ],
    ids=["overlap", "adjacent", "run time", "sub-tile", "other rows", "any rows", "yielded", "reused"],
)
def test_tiles_that_may_share_bytes(tiles, is_ordered):
    assert ("?MTE3>V:0 tabs" in synced("tstore %a -> %w; tabs %b -> %b", tiles=tiles)) == is_ordered


def test_a_tmp_is_written():
    tiles = _tiles(a=0, b=256) + "%s = tile addr = %q512 : vec, 8x1xf32, dn; "
    assert synced("tstore %b -> %w; trowsum %a, %b -> %s", tiles=tiles).endswith("?MTE3>V:0 trowsum")


def test_a_scaling_tile_is_filled_by_the_pipe_that_reads_it():
    tiles = "%m = tile mat, 1x16xui64; %f = tile scaling, 1x16xui64; %d = tile acc, 16x16xf32, acc_nz; "
    body = "texpands %q0 -> %m; tmov %m -> %f; tstore_fp %d, %f -> %w"
    assert synced(body, tiles=tiles) == "texpands MTE2>FIX:0 ?MTE2>FIX:0 tmov tstore"


def test_a_flag_across_a_back_edge_is_primed_and_drained():
    assert synced(FOR + "; tload %v -> %a; tstore %a -> %w; }; tload %v -> %a") == (
        "MTE3>MTE2:0 for(?MTE3>MTE2:0 tload MTE2>MTE3:0 ?MTE2>MTE3:0 tstore MTE3>MTE2:0) ?MTE3>MTE2:0 tload"
    )


def test_a_while_drains_what_is_raised_where_it_is_left():
    body = "scf.while : () -> () {; tload %v -> %a; scf.condition(%p); } do {; tabs %a -> %b; scf.yield; }"
    assert synced(body) == "V>MTE2:0 while(?V>MTE2:0 tload MTE2>V:0)(?MTE2>V:0 tabs V>MTE2:0) ?MTE2>V:0"


@pytest.mark.parametrize(("opening", "shown"), [(FOR, "for(tabs)"), ("scf.if %p {", "if(tabs)()")])
def test_a_wait_stands_outside_what_may_not_run(opening, shown):
    body = f"tload %v -> %a; {opening}; tabs %a -> %b; }}; tabs %a -> %c"
    assert synced(body) == f"tload MTE2>V:0 ?MTE2>V:0 {shown} tabs"


def test_a_flag_within_a_branch_orders_nothing_outside_it():
    body = "tload %v -> %a; scf.if %p {; tload %v -> %b; tabs %b -> %b; }; tabs %a -> %a"
    assert synced(body) == "tload MTE2>V:1 if(tload MTE2>V:0 ?MTE2>V:0 tabs)() ?MTE2>V:1 tabs"


@pytest.mark.parametrize("count", [8, 9, 12])
def test_a_full_barrier_stands_in_only_once_eight_ids_are_raised(count):
    tiles = _tiles(**{f"t{i}": 256 * i for i in range(count)})
    body = [f"tload %v -> %t{i}" for i in range(count)] + [f"tabs %t{i} -> %t{i}" for i in range(count)]
    loads = [f"tload MTE2>V:{i}" for i in range(8)] + ["tload"] * (count - 8)
    uses = [f"?MTE2>V:{i} tabs" for i in range(8)] + ["|ALL"] * (count > 8) + ["tabs"] * (count - 8)
    assert synced("; ".join(body), tiles=tiles) == " ".join(loads + uses)


def test_the_ids_and_barriers_of_the_program_are_respected():
    flag = "[#pto.pipe<PIPE_MTE2>, #pto.pipe<PIPE_V>, #pto.event<EVENT_ID0>]"
    body = f"pto.set_flag{flag}; tload %v -> %a; tabs %a -> %a; pto.wait_flag{flag}; "
    assert synced(body + "pto.barrier #pto.pipe<PIPE_ALL>; tstore %a -> %w") == (
        "MTE2>V:0 tload MTE2>V:1 ?MTE2>V:1 tabs ?MTE2>V:0 |ALL tstore"
    )


def test_only_a_call_that_moves_data_is_fenced():
    callees = """
        func.func private @idle(index)
        func.func private @peek(%p: !pto.ptr<f32>, %i: index) {
          %x = pto.load_scalar %p[%i] : !pto.ptr<f32> -> f32
          return
        }"""
    body = "tstore %a -> %w; func.call @idle(%n) : (index) -> (); "
    body += "func.call @peek(%dst, %n) : ($dst, index) -> ()"
    assert synced(body, before=callees) == "tstore call |ALL call"
    assert synced(body, before=callees, function="peek") == "load_scalar |ALL"


def test_a_long_block_still_orders_a_load_after_its_first_store():
    stores = "".join(f"%s{i} = window %dst 8x8 at {8 * i}x0; tstore %a -> %s{i};" for i in range(300))
    words = synced(stores + "tload %s0 -> %b").split()
    assert [word for word in words if word != "tstore"][-3:] == ["MTE3>MTE2:0", "?MTE3>MTE2:0", "tload"]

"""Which functions are one kernel, which cores it has, and what a launch may say of them."""

import pytest

from ptoir.cores import placement
from ptoir.launch import BLOCKS, RANKS, block_queries
from ptoir.parser import parse
from ptoir.query import fingerprint, uses_addresses
from ptoir.rewrite import rename_functions
from ptoir.rings import init_of, peer_of, rings
from tests.ptoir.spelling import T

ON_VECTOR = f"%t = pto.alloc_tile : {T} pto.tabs ins(%t : {T}) outs(%t : {T})"
ON_CUBE = "pto.barrier <PIPE_M>"
FLAG = "pto.sync.set <PIPE_MTE3>, 3"
LOWERED = """%at = arith.constant 0 : i32
%p = pto.initialize_l2l_pipe {{dir_mask = 1, slot_size = 64, slot_num = 2, flag_base = {}}}
  (%at : i32) -> !pto.pipe
"""


def function(name, kind="", body="", args="", visibility=""):
    attrs = f"attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}}" * bool(kind)
    return f"func.func {visibility} @{name}({args}) {attrs} {{ {body} return }}\n"


def end(buffer, owner=None, ring_id=0, placed="auto = true"):
    """The consumer's end of a ring to the lanes, or with an `owner` the producer's."""
    reserve = f'reserve_buffer {{name = "{buffer}", size = 128, location = <vec>, {placed}}}'
    made = f'import_reserved_buffer {{name = "{buffer}", peer_func = @{owner}}}' if owner else reserve
    clauses = f"{{id = {ring_id}, dir_mask = 1, slot_size = 64}}"
    init = f"pto.{'aic' if owner else 'aiv'}_initialize_pipe {clauses} (c2v_consumer_buf = %{buffer} : i32)"
    return f"%{buffer} = pto.{made} -> i32 {init} "


def launches(*functions):
    """The cores of each kernel's block, as in `cube lane0 lane1`."""
    module = parse("".join(functions))
    return {
        kernel.name: " ".join(
            "cube" if core.kind == "cube" else f"lane{core.lane}"
            for core in placement(module, kernel).cores()
        )
        for kernel in module.kernels
    }


ALL = "cube lane0 lane1"


@pytest.mark.parametrize(
    ("kind", "body", "cores"),
    [
        ("", "", "lane0"),
        ("", ON_VECTOR, "lane0"),
        ("", ON_CUBE, "cube"),
        ("cube", "", "cube"),
        ("cube", ON_VECTOR, "cube"),
        ("vector", FLAG, "lane0 lane1"),
        ("", f"pto.section.cube {{ {ON_CUBE} }} pto.section.vector {{ {ON_VECTOR} }}", ALL),
    ],
)
def test_a_function_has_the_cores_of_its_guards_or_else_of_its_ops(kind, body, cores):
    assert launches(function("k", kind, body)) == {"k": cores}


@pytest.mark.parametrize("on_cube", [ON_CUBE, f"pto.section.cube {{ {ON_CUBE} }}"])
def test_ops_of_both_kinds_that_are_not_all_placed_run_as_one_core(on_cube):
    module = parse(function("k", "", f"{on_cube} {ON_VECTOR}"))
    placed = placement(module, module.kernels[0])
    assert placed.is_unplaced and len(placed.cores()) == 1


def test_an_entry_has_the_cores_of_its_callees():
    callees = (function(kind, kind, visibility="private") for kind in ("cube", "vector"))
    assert launches(function("k", "", "call @cube() : () -> () call @vector() : () -> ()"), *callees) == {
        "k": ALL
    }


def test_cores_come_by_rank_then_by_block():
    module = parse(function("k", "vector", FLAG))
    cores = placement(module, module.kernels[0]).cores(blocks=3, ranks=2)
    assert len(set(cores)) == 12 and list(cores) == sorted(cores)


@pytest.mark.parametrize(
    ("names", "on_cube", "on_vector", "are_one"),
    [
        ("c v", end("q", "v"), end("q"), True),
        ("c v", end("q", "v", ring_id=1), end("q", ring_id=2), True),
        ("k_aic k_aiv", "", "", True),
        ("c v", FLAG, FLAG, True),
        ("c v", LOWERED.format(2), LOWERED.format(2), True),
        ("c v", LOWERED.format(2), LOWERED.format(4), False),
        ("c v", LOWERED.format(2), LOWERED.format(2) + "pto.tfree(%p : !pto.pipe) {split = 1}", False),
        ("k_aic j_aiv", "", "", False),
        ("c v", FLAG, "", False),
    ],
    ids=[
        "ring",
        "two ids",
        "names",
        "flags",
        "flag base",
        "two flag bases",
        "two splits",
        "two names",
        "one flag",
    ],
)
def test_what_makes_two_functions_one_kernel(names, on_cube, on_vector, are_one):
    cube, vector = names.split()
    found = launches(function(cube, "cube", on_cube), function(vector, "vector", on_vector))
    assert found == ({cube: ALL} if are_one else {cube: "cube", vector: "lane0"})


def test_a_ring_ties_before_a_name_and_a_function_with_two_partners_has_none():
    tied = launches(
        function("k_aic", "cube", end("q", "v")),
        function("k_aiv", "vector"),
        function("v", "vector", end("q")),
    )
    assert tied == {"k_aic": ALL, "k_aiv": "lane0"}
    torn = launches(*(function(name, "cube" if name == "c" else "vector", FLAG) for name in "cvw"))
    assert list(torn) == ["c", "v", "w"]


@pytest.mark.parametrize(
    ("args", "given"),
    [
        ("%x: i32, %y: f32", (0, 1)),
        ("%x: i32, %y: f32, %z: i32", (0, 1, "lane")),
        ("%b: f32, %new: f32, %a: i32", (1, None, 0)),
    ],
)
def test_the_vector_function_gets_the_arguments_of_the_cube(args, given):
    module = parse(
        function("k_aic", "cube", args="%a: i32, %b: f32") + function("k_aiv", "vector", args=args)
    )
    assert placement(module, module.kernels[0]).pair.vector_args == given


def test_the_reservation_pairs_the_ends_and_the_id_finds_the_init():
    frees = "pto.tfree_from_aic {id = 1, split = 0} pto.tfree_from_aic {id = 7, split = 0}"
    cube = function("c", "cube", end("q", "v", 0) + end("r", "v", 1))
    module = parse(cube + function("v", "vector", end("q", None, 1) + end("r", None, 0) + frees))
    assert [[each.init.attrs.get("id", 0) for each in ends] for ends in rings(module)] == [[0, 1], [1, 0]]
    ((free, init),) = init_of(module.function("v")).items()
    assert free.attrs["id"] == 1 and peer_of(module, init) == rings(module)[0][0]


def test_renaming_keeps_a_ring_and_can_part_a_pair_of_names():
    ring = parse(function("c", "cube", end("q", "v")) + function("v", "vector", end("q")))
    named = parse(function("k_aic", "cube") + function("k_aiv", "vector"))
    assert [len(rename_functions(each, str.upper).kernels) for each in (ring, named)] == [1, 2]
    assert fingerprint(rename_functions(named, str.upper)) != fingerprint(named)


@pytest.mark.parametrize(("placed", "is_level3"), [("auto = true", False), ("auto = false, base = 0", True)])
def test_a_reservation_with_a_base_asks_for_level3(placed, is_level3):
    assert uses_addresses(parse(function("v", "vector", end("q", placed=placed)))) == is_level3


@pytest.mark.parametrize(
    ("body", "inputs"),
    [
        (ON_VECTOR, []),
        ("%b = pto.get_block_idx", ["get_block_idx", BLOCKS]),
        (FLAG, [BLOCKS]),
        ("pto.comm.twait(%w, %i : !pto.tensor_view<1xi32>, i32) {cmp = #pto<wait_cmp ge>}", [RANKS]),
    ],
)
def test_blocks_and_ranks_are_inputs_only_where_a_kernel_can_tell(body, inputs):
    module = parse(function("k", "", body, "%w: !pto.tensor_view<1xi32>, %i: i32"))
    assert [each.name for each in block_queries(module)] == inputs

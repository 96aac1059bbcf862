"""Kernels that span cores, through the passes, the emitter and the shim."""

import re

import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target
from tests.compiler.builtin.core_examples import EXAMPLES, RECEIVE, SEND, WHOLE
from tests.compiler.builtin.core_shorthand import spanning
from tests.compiler.builtin.shorthand import compiled, cpp


@pytest.fixture(scope="module")
def trials():
    cases = (Case(spanning(*example), fixed={"n": 5}) for example in EXAMPLES.values())
    return dict(zip(EXAMPLES, Harness(Target()).run(cases), strict=True))


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_kernel_gives_the_references_result_without_a_race(trials, name):
    assert trials[name].was_compared, trials[name].judgement.reason
    assert trials[name].finding is None
    assert not any(trials[name].unchecked)


def _ring_types(text):
    return re.findall(r"= TPipe<(.*)>;", text)


def test_flag_ids_go_to_rings_in_the_order_of_their_ids():
    module = spanning("ring c2v 2x1024 id 2; ring both 4x512 id 1; cube: vector:", "names")
    assert _ring_types(cpp(module)) == 2 * [
        "4, Direction::DIR_C2V, 1024, 2, 2, false",
        "0, Direction::DIR_BOTH, 512, 4, 4, false",
    ]


def test_both_ends_get_the_same_bases_and_those_lie_apart():
    text = cpp(spanning("a5; ring c2v 1x32; ring c2v 2x1024 id 1; cube: vector:", "names"))
    assert re.findall(r"nullptr, uint32_t\(uint64_t\(int32_t\((\d+)", text) == ["0", "256", "0", "256"]


def test_a_tile_that_fits_only_without_the_reservation_is_refused():
    tile = "%t = tile vec, 192x256xf32; load %t 192x256"
    assert compiled(spanning(f"cube: vector: {tile}")).status == "accepted"
    assert "vec overflow" in compiled(spanning(f"ring c2v 2x1024; cube: vector: {tile}")).diagnostic


def test_the_level_decides_who_places_a_reservation():
    assert (
        "requires a base at level3"
        in compiled(spanning("ring c2v 2x1024; cube: vector:"), level=3).diagnostic
    )


@pytest.mark.parametrize(
    ("source", "is_guarded"),
    [
        (f"a5; {WHOLE}", True),
        (WHOLE, False),
        (f"a5; ring c2v 2x1024; cube: {SEND}; vector: {RECEIVE}", False),
        (f"a5; {WHOLE.replace('%rowx0', '%minex0')}", False),
    ],
    ids=["a5", "a3", "split", "asks for its lane"],
)
def test_lane_1_is_kept_off_a_ring_without_a_split_unless_the_kernel_asks_for_its_lane(source, is_guarded):
    guard = re.search(
        r"(\w+) = get_subblockid\(\);\s+bool (\w+) = \1 == int64_t\(0\);\s+if \(\2\)", cpp(spanning(source))
    )
    assert bool(guard) == is_guarded


def test_each_kind_of_core_gets_its_own_flags_for_code_that_both_run():
    text = cpp(
        spanning(
            "%v = arith.constant 1.0 : f32; pto.store_scalar %v, %src[%c0] : $src, f32;"
            "cube: %d = product 0; store %d 16x16; vector: %t = tile vec, 8x16xf32; load %t 8x16;"
            "tabs %t -> %t; store %t 8x16",
            "sections",
        )
    )
    guarded = r"#if defined\(__DAV_(\w+)__\)(.*?)#endif"
    assert "_flag" not in re.sub(guarded, "", text, flags=re.DOTALL)
    named = {"CUBE": set(), "VEC": set()}
    for kind, code in re.findall(guarded, text, flags=re.DOTALL):
        named[kind].update(re.findall(r"PIPE_(\w+)", code))
    assert named == {"CUBE": {"S", "MTE2", "MTE1", "M", "FIX"}, "VEC": {"S", "MTE2", "V", "MTE3"}}


def test_a_lane_may_push_an_odd_share_and_use_a_staged_tile_after_its_free():
    source = """
        ring both 2x1024; cube: %d = product 0; push %d 1
        vector: %x = pop 1 vec, 8x16xf32; free 1; %s = subview %x[%c0, %c0] 7x16; push %s 1
    """
    assert compiled(spanning(source)).status == "accepted"


def test_a_lowered_push_against_its_rings_direction_is_no_crash():
    source, way = EXAMPLES["lowered, into one tile"]
    assert compiled(spanning(source.replace("dir_mask = 1", "dir_mask = 2"), way)).status == "accepted"

"""Slots, selections and rebound handles name the bytes that their operands say."""

import numpy as np
import pytest

from ptoir.generations import AUGUST
from ptoir.parser import parse
from ptoir.printer import print_module
from reference.judge import judge

T = "!pto.tile_buf<vec, 1x8xf32>"
M = "!pto.multi_tile_buf<vec, 1x8xf32, count=3>"
W = "!pto.partition_tensor_view<1x8xf32>"
IDS = "!pto.eventid_array<2>"


def kernel(*lines):
    numbers = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 8))
    addresses = "\n".join(f"%at{n} = arith.constant {n} : i64" for n in (0, 32, 64, 96, 196544))
    body = "\n".join(lines)
    return parse(f"""func.func @k(%out: !pto.ptr<f32>, %k: index, %c: i1) {{ {numbers} {addresses}
      %v = pto.make_tensor_view %out, shape = [%c1, %c8], strides = [%c8, %c1] : !pto.tensor_view<?x?xf32>
      %w = pto.partition_view %v, offsets = [%c0, %c0], sizes = [%c1, %c8] : !pto.tensor_view<?x?xf32> -> {W}
      {body}
      return }}""")


def fill(name, number):
    return f"%x{name} = arith.constant {number}.0 : f32 pto.texpands ins(%x{name} : f32) outs(%{name} : {T})"


def get(name, slot):
    return f"%{name} = pto.multi_tile_get %m[%{slot}] : {M} -> {T}"


def assign(name, source, address):
    return f"%{name} = pto.tassign %{source}, %at{address} : {T} -> {T}"


def store(name):
    return f"pto.tstore ins(%{name} : {T}) outs(%w : {W})"


def stored(module, **fixed):
    """Return the one number in the output, or else why there is none."""
    judgement = judge(parse(print_module(module, AUGUST)), fixed={"k": 0, "c": 0, **fixed})
    if judgement.verdict != "valid":
        return f"{judgement.verdict}: {judgement.reason}"
    (written,) = judgement.expectations[0].buffers[0].ranges
    (number,) = set(written.data.view(np.float32)[:8])
    return number


THREE = [line for n in range(3) for line in (get(f"s{n}", f"c{n}"), fill(f"s{n}", 10 + n))]


@pytest.mark.parametrize("slot", range(3))
def test_each_slot_keeps_its_own_numbers(slot):
    module = kernel(f"%m = pto.alloc_multi_tile : {M}", *THREE, get("t", "k"), store("t"))
    assert stored(module, k=slot) == 10 + slot


@pytest.mark.parametrize("slot", [-1, 3])
def test_a_run_time_slot_must_exist(slot):
    assert f"no slot {slot}" in stored(kernel(f"%m = pto.alloc_multi_tile : {M}", get("t", "k")), k=slot)


def test_placed_slots_follow_each_other():
    lines = f"%m = pto.alloc_multi_tile addr = %at32 : {M}", f"%t = pto.alloc_tile addr = %at96 : {T}"
    assert stored(kernel(*lines, *THREE, store("t"))) == 12


def test_the_last_slot_must_fit_too():
    assert "196640 leave" in stored(kernel(f"%m = pto.alloc_multi_tile addr = %at196544 : {M}"))


@pytest.mark.parametrize(("condition", "number"), [(1, 7), (0, 10)])
def test_a_write_through_a_selection_reaches_the_chosen_tile_only(condition, number):
    select = f"%t = arith.select %c, %s0, %s1 : {T}"
    module = kernel(f"%m = pto.alloc_multi_tile : {M}", *THREE, select, fill("t", 7), store("s0"))
    assert stored(module, c=condition) == number


REBOUND = (
    f"%d = pto.declare_tile -> {T}",
    assign("a", "d", 0),
    fill("a", 1),
    assign("b", "d", 64),
    fill("b", 2),
)


def test_a_handle_finds_its_numbers_when_it_comes_back():
    assert stored(kernel(*REBOUND, assign("again", "b", 0), store("again"))) == 1


@pytest.mark.parametrize("lines", [[store("a")], [assign("e", "a", 32), store("b")]])
def test_an_old_name_of_a_moved_handle_has_no_meaning(lines):
    assert "old name" in stored(kernel(*REBOUND, *lines))


@pytest.mark.parametrize(("event", "is_defined"), [(7, True), (8, False)])
def test_an_event_id_is_read_where_the_get_stands(event, is_defined):
    module = kernel(
        f"%ids = pto.declare_eventid_array -> {IDS}",
        f"pto.eventid_array_set %ids[%c1], %k : {IDS}",
        f"%id = pto.eventid_array_get %ids[%c1] : {IDS}",
        f"pto.eventid_array_set %ids[%c1], %c2 : {IDS}",
        "%i = arith.index_cast %id : index to i32 %f = arith.sitofp %i : i32 to f32",
        f"%t = pto.alloc_tile : {T} pto.texpands ins(%f : f32) outs(%t : {T})",
        store("t"),
    )
    assert stored(module, k=event) == 7 if is_defined else "outside 0..7" in stored(module, k=event)

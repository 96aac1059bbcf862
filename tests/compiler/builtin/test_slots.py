"""Multi-tiles, selected and declared tiles, and the event ops, from IR to values and races."""

import numpy as np
import pytest

from compiler.trace import (
    FIX,
    MTE1,
    MTE2,
    MTE3,
    Barrier,
    Flag,
    GetBuf,
    Operation,
    ReleaseBuf,
    SetFlag,
    decode,
)
from oracles.races import check_events
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.shorthand import compiled, kernel

ROWS = np.arange(32, dtype=np.float32).reshape(4, 8)
ROW, SHORT = "!pto.tile_buf<vec, 1x8xf32>", "!pto.tile_buf<vec, 1x8xf32, valid=?x?>"
LEFT = "!pto.tile_buf<left, 1x16xf16, blayout=col_major, slayout=row_major>"
NAMES = f"let %a, %b, %s, %t, %u like {ROW}"


def slots(count=2, clauses="", slot=ROW):
    type = f"!pto.multi_tile_buf<{slot}, count={count}>"
    return f"let %m like {type}; %m = pto.alloc_multi_tile {clauses} : $m"


def get(name, index, slot=ROW):
    return f"let {name} like {slot}; {name} = pto.multi_tile_get %m[{index}] : $m -> {slot}"


def load(tile, row):
    return f"{tile}_in = window %src 1x8 at {row}x0; tload {tile}_in -> {tile}"


def store(tile, row, cols=8):
    return f"%out{row} = window %dst 1x{cols} strides 8x1 at {row}x0; tstore {tile} -> %out{row}"


def flag(verb, event):
    return f"pto.{verb}_flag_dyn [#pto.pipe<PIPE_MTE2>, #pto.pipe<PIPE_MTE3>, {event}]"


def event(verb, source, target):
    kinds = f"#pto.pipe_event_type<{source}>, #pto.pipe_event_type<{target}>"
    return f"pto.{verb}_event [{kinds}, #pto.event<EVENT_ID2>]"


def held(kind, statement):
    token = f"[#pto.pipe_event_type<{kind}>, %n, 0]"
    return f"pto.get_buf_dyn {token}; {statement}; pto.rls_buf_dyn {token}"


def row_at(name, pointer, row):
    return (
        f"let {name} like !pto.partition_tensor_view<1x8xf32>; {name} = pto.partition_view {pointer}_view, "
        f"offsets = [{row}, %c0], sizes = [%c1, %c8] : !pto.tensor_view<?x?xf32> -> ${name[1:]}"
    )


# Each has the argument n, and the rows that dst then starts with.
KERNELS = {
    "prefetch": (
        f"""%in = window %src 4x8; %out = window %dst 4x8; {slots()}; {get("%a", "%c0")}; {load("%a", 0)}
        scf.for %i = %c0 to %n step %c1 {{
          %j = arith.addi %i, %c1 : index; %now = arith.remui %i, %c2 : index
          %next = arith.remui %j, %c2 : index
          {get("%s", "%next")}; {row_at("%from", "%in", "%j")}; tload %from -> %s
          {get("%t", "%now")}; tadd %t, %t -> %t; {row_at("%to", "%out", "%i")}; tstore %t -> %to
        }}""",
        3,
        2 * ROWS[:3],
    ),
    "a slot is at its stride": (
        f"""{slots(3, "addr = %q64")}; {get("%a", "%n")}; {load("%a", 1)}
        %b = tile addr = %q128 : vec, 1x8xf32; {store("%b", 0)}""",
        2,
        ROWS[1],
    ),
    "the planner spares every slot": (
        f"""{slots(3)}; {get("%a", "%n")}; {load("%a", 1)}; %b = tile vec, 1x8xf32; {load("%b", 2)}
        {store("%b", 0)}; {get("%s", "%c1")}; {store("%s", 1)}""",
        1,
        ROWS[[2, 1]],
    ),
    "each slot has a valid shape of its own": (
        f"""{slots(2, "valid_row = %c1 valid_col = %c8", SHORT)}; {get("%a", "%c0", SHORT)}; {load("%a", 1)}
        pto.set_validshape %a, %c1, %n : $a; {get("%b", "%c0", SHORT)}; {store("%b", 0)}""",
        4,
        ROWS[1],
    ),
    "a write through a selection": (
        f"""%a = tile vec, 1x8xf32; %b = tile vec, 1x8xf32; {load("%a", 0)}; {load("%b", 1)}
        %p = arith.cmpi eq, %n, %c0 : index; %s = arith.select %p, %a, %b : $a; {load("%s", 3)}
        {store("%a", 0)}; {store("%b", 1)}""",
        1,
        ROWS[[0, 3]],
    ),
    "a declared tile moves": (
        f"""%a = pto.declare_tile -> $a; %s = pto.tassign %a, %q32 : $a -> $a; {load("%s", 2)}
        %t = pto.tassign %s, %q64 : $a -> $a; {load("%t", 3)}; %u = pto.tassign %t, %q32 : $a -> $a
        {event("record", "TLOAD", "TSTORE_VEC")}; {event("wait", "TLOAD", "TSTORE_VEC")}; {store("%u", 0)}""",
        0,
        ROWS[2],
    ),
    "an id from an array": (
        f"""%a = tile vec, 1x8xf32; {load("%a", 1)}; let %ids like !pto.eventid_array<2>
        %ids = pto.declare_eventid_array -> $ids; pto.eventid_array_set %ids[%c1], %n : $ids
        %id = pto.eventid_array_get %ids[%c1] : $ids; pto.eventid_array_set %ids[%c1], %c0 : $ids
        {flag("set", "%id")}; {flag("wait", "%c5")}; "pto.tsync"() : () -> (); {store("%a", 0)}""",
        5,
        ROWS[1],
    ),
    "buffer ids": (
        f"""%a = tile vec, 1x8xf32; {held("TLOAD", load("%a", 3))}; {held("TSTORE_VEC", store("%a", 0))}
        pto.barrier_sync [#pto.sync_op_type<TMOV_M2S>]
        {event("record", "TMOV_M2B", "TMOV_V2M")}; {event("wait", "TMOV_M2B", "TMOV_V2M")}""",
        9,
        ROWS[3],
    ),
}
REFUSED = {
    "2 to 16 slots, but got 1": slots(1),
    "a valid_row operand": slots(slot=SHORT),
    "544 bytes at addr 65024": slots(2, "addr = %q65024", LEFT),
    "vec overflow": f"{slots(16, slot='!pto.tile_buf<vec, 512x8xf32>')};"
    f"{get('%a', '%c0', '!pto.tile_buf<vec, 512x8xf32>')}; tabs %a -> %a",
    "a multiple of 32": "%a = pto.declare_tile -> $a; %b = pto.tassign %a, %q8 : $a -> $a",
}


@pytest.fixture(scope="module")
def executions():
    return execute(
        {
            name: unit(kernel(f"{NAMES}; {body}", arch="a5"), (ROWS, np.zeros_like(ROWS), n))
            for name, (body, n, _) in KERNELS.items()
        }
    )


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_gives_its_rows_without_a_race(executions, name):
    rows = KERNELS[name][2].ravel()
    (dst,) = outputs(executions[name])
    np.testing.assert_array_equal(dst, np.pad(rows, (0, dst.size - rows.size)))
    assert check_events(decode(executions[name].runs[0].trace), "a5")[1:] == (None, ())


def test_a_kind_of_op_stands_for_its_pipe(executions):
    events = [each for each in decode(executions["buffer ids"].runs[0].trace) if type(each) is not Operation]
    tokens = [kind(pipe, 9) for pipe in (MTE2, MTE3) for kind in (GetBuf, ReleaseBuf)]
    assert events[:6] == [*tokens, Barrier(FIX), SetFlag(MTE1, Flag(MTE1, FIX, 2))]


@pytest.mark.parametrize("complaint", REFUSED)
def test_a_broken_rule_is_refused(complaint):
    compilation = compiled(kernel(f"{NAMES}; {REFUSED[complaint]}"))
    assert compilation.status == "rejected" and complaint in compilation.diagnostic

"""Heat maps of runs that are made up: the reference's own result, with some elements spoilt."""

import json
import random
from dataclasses import asdict
from itertools import islice

import numpy as np
import pytest
from msgspec import convert

from compiler.results import Execution, Run
from oracles.outcomes import check_execution
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.publish.page.drawings import grid_of
from ptofuzz.triage.heat_map import MAX_COLUMNS, MAX_ROWS, heat_map
from ptoir.generations import EVERY_FORM
from ptoir.launch import Buffer, Segment
from ptoir.parser import parse
from reference.judge import judge
from reference.results import Knowledge


def filling(rows, columns, shape, strides, offsets=(0, 0), layout="row_major"):
    """A kernel that stores ones to a window."""
    names = {number: f"%c{number}" for number in (*shape, *strides, *offsets, rows, columns)}
    pair = "[%c{}, %c{}]".format
    tile = (
        f"!pto.tile_buf<loc=vec, dtype=f32, rows={-(-rows // 8) * 8}, cols={-(-columns // 8) * 8}, "
        f"v_row={rows}, v_col={columns}, blayout={layout}, slayout=none_box, fractal=512, pad=0>"
    )
    view, window = "!pto.tensor_view<?x?xf32>", f"!pto.partition_tensor_view<{rows}x{columns}xf32>"
    lines = [
        *(f"{name} = arith.constant {number} : index" for number, name in names.items()),
        f"%one = arith.constant 1.0 : f32\n%a = pto.alloc_tile : {tile}",
        f"pto.texpands ins(%one : f32) outs(%a : {tile})",
        f"%v = pto.make_tensor_view %dst, shape = {pair(*shape)}, strides = {pair(*strides)} : {view}",
        f"%w = pto.partition_view %v, offsets = {pair(*offsets)}, sizes = {pair(rows, columns)} "
        f": {view} -> {window}",
        f"pto.tstore ins(%a : {tile}) outs(%w : {window})\nreturn",
    ]
    return Case(parse("module { func.func @k(%dst: !pto.ptr<f32>) {\n" + "\n".join(lines) + "\n} }"))


def map_of(*arguments):
    return heat_map(trial_of(*arguments))


def trial_of(case, judgement, index, changes):
    """`changes` has the new bytes of some elements of one argument, by position."""
    expectation, buffers = judgement.expectations[0], {}
    for at, expected in expectation.buffers.items():
        buffer = expectation.launch.args[at]
        buffer = buffer.overwritten(
            Buffer(0, tuple(Segment(each.offset, each.data) for each in expected.ranges))
        )
        spoilt = (Segment(place * data.size, data) for place, data in sorted(changes.items()) if at == index)
        buffers[at] = buffer.overwritten(Buffer(0, tuple(spoilt)))
    execution = Execution(runs=(Run("finished", buffers),))
    return Trial(case, judgement, None, execution, check_execution(case.module, judgement, execution).finding)


def spoilt(case, numbers):
    changes = {place: np.array([number], np.float32).view(np.uint8) for place, number in numbers.items()}
    return map_of(case, judge(case.module), 0, changes)


def test_it_shows_the_window_within_its_tensor_and_how_wrong_each_element_is():
    heat = spoilt(filling(2, 4, (4, 7), (7, 1), (1, 2)), {9: 2, 10: 5, 17: 9, 19: np.nan, 20: 12345})
    assert heat.cells == [".......", "..12oo.", "..o4o4x", "......."]
    outline = grid_of(heat).outline
    assert (
        (outline.count("h1"), outline.count("v1")) == (8, 4) and "M2 1h1" in outline and "M6 2v1" in outline
    )


def test_a_column_major_window_lies_as_in_memory():
    heat = spoilt(filling(3, 2, (3, 2), (1, 5), layout="col_major"), {6: 0})
    assert (heat.pitch, heat.cells) == (5, ["ooo..", "o4o.."])


def test_what_lies_far_apart_is_drawn_together():
    pitch = 1 << 20
    heat = spoilt(filling(2, 3, (4000, pitch), (pitch, 1), (3000, 500)), {7 * pitch + 500: 1})
    assert heat.rows == [*range(5, 10), *range(2998, 3004)] and heat.columns == [*range(498, 505)]
    assert (heat.cells[2], heat.cells[7]) == ("..x....", "..ooo..")


def test_one_wrong_element_of_a_large_tile_stays_visible():
    heat = spoilt(filling(128, 256, (128, 256), (256, 1)), {100 * 256 + 200: 0})
    assert heat.cell == [3, 3] and heat.cells[33][66] == "4" and "".join(heat.cells).count("4") == 1


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_any_generated_program_gets_a_small_map_with_the_mark_in_its_place(arch):
    chance, made = random.Random(1), 0
    for case in islice(supply(SupplySpec("1", arch, EVERY_FORM)), 40):
        judgement = judge(case.module, suggestions=case.suggestions)
        exact = [
            (index, each.element.size, known, at)
            for expectation in judgement.expectations[:1]
            for index, each in expectation.buffers.items()
            for known in each.ranges
            for at in np.flatnonzero(known.knowledge == Knowledge.EXACT)[-50:]
        ]
        if exact:
            index, size, known, at = chance.choice(exact)
            place = known.offset // size + at
            heat = map_of(case, judgement, index, {place: ~known.data[at * size : (at + 1) * size]})
            row, column = divmod(place - heat.origin, heat.pitch)
            y, x = (
                np.searchsorted(heat.rows, row, "right") - 1,
                np.searchsorted(heat.columns, column, "right") - 1,
            )
            assert (
                heat.cells[y][x] in "1234" and len(heat.rows) <= MAX_ROWS and len(heat.columns) <= MAX_COLUMNS
            )
            assert grid_of(convert(json.loads(json.dumps(asdict(heat))), type(heat))).outline
            made += 1
    assert made >= 10


def test_it_marks_as_many_elements_as_the_mismatch_counts():
    case = filling(3, 4, (4, 7), (7, 1))
    changes = {place: np.array([place + 2], np.float32).view(np.uint8) for place in (0, 1, 8, 17)}
    trial = trial_of(case, judge(case.module), 0, changes)
    marked = [code for line in heat_map(trial).cells for code in line if code.isdigit()]
    assert (trial.finding.mismatch.wrong, trial.finding.mismatch.max_diff) == (len(marked), 18)
    assert marked == ["1", "1", "2", "4"]

"""The generator's pipelines, and the edits that keep or remove slots."""

from functools import cache

import numpy as np
import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.flags import unpaired
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.mutate import mutate_once, slots
from ptofuzz.reduce.passes import propose
from ptofuzz.reduce.passes.slots import simplify_events, simplify_slots
from ptofuzz.targets.target import Target
from ptoir.dialect import TILE_SELECT
from ptoir.generations import AUGUST
from ptoir.parser import parse, parse_file
from ptoir.query import places_own_flags, uses_addresses
from ptoir.types import ARCHS
from reference.judge import expect, judge
from reference.tally import tally
from tests.labelled import CASES_060

_FAVOURED = {"slots": 500, "pto.tassign": 1000, "hazards": 0, "blocks": 0, "contention": 0}
PREFETCH = next(case for case in CASES_060.values() if case.path.stem == "prefetch-two-slots")


@cache
def samples():
    return [
        generate(Choices.seeded(seed), Profile(ARCHS[seed % 2], AUGUST, weights=_FAVOURED))
        for seed in range(30)
    ]


def having(name):
    return [sample for sample in samples() if any(op.name == name for op in sample.module.walk())]


@pytest.mark.parametrize("name", ["pto.multi_tile_get", TILE_SELECT, "pto.tassign"])
def test_pipelines_read_only_slots_that_they_have_filled(name):
    judgements = [judge(each.module, suggestions=each.suggestions) for each in having(name)[:4]]
    written, compared = tally([run for each in judgements for run in each.expectations])
    assert {each.verdict for each in judgements} == {"valid"}
    assert compared > 0.9 * written


def test_a_program_that_rebinds_is_neither_planned_nor_synchronized_for():
    modules = [sample.module for sample in having("pto.tassign")]
    assert {(uses_addresses(each), places_own_flags(each)) for each in modules} == {(True, True)}


@pytest.mark.parametrize("mutator", [slots.rotate_slots, slots.add_spare_slot])
def test_a_mutant_of_slots_computes_the_same(mutator):
    module = parse_file(PREFETCH.path)
    (run,) = judge(module, suggestions=[{"n": 5}]).expectations
    again = expect(mutate_once(module, Choices.seeded(0), {mutator: 1}), run.launch)
    assert np.array_equal(again.buffers[1].ranges[0].data, run.buffers[1].ranges[0].data)


def drafts(module, reduction):
    return {
        move.words: move.build().module for move in propose(Harness(Target()), Case(module), (reduction,))
    }


def test_fewer_slots_take_their_indices_along():
    four = parse(
        PREFETCH.path.read_text().replace("count=2", "count=4").replace(", %c2 : index", ", %c4 : index")
    )
    found = drafts(four, simplify_slots)
    assert [
        op.result.slots.count for op in found["3 slots"].walk() if "multi_tile" in op.name and not op.operands
    ] == [3]
    assert len(judge(found["3 slots"], suggestions=[{"n": 7}]).expectations) == 1
    assert not any("multi_tile" in op.name for op in found["slots -> plain tiles"].walk())


def test_an_event_pairs_with_the_flag_that_it_stands_for():
    record = "pto.record_event [#pto.pipe_event_type<TLOAD>, #pto.sync_op_type<TVEC>, <EVENT_ID3>]"
    wait = "pto.wait_flag [<PIPE_MTE2>, <PIPE_V>, <EVENT_ID3>]"
    assert unpaired(parse(f"func.func @k() {{ {record} return }}").walk()) == {
        ("PIPE_MTE2", "PIPE_V", "EVENT_ID3")
    }
    module = parse(f"func.func @k() {{ {record} {wait} return }}")
    assert not unpaired(module.walk())
    first, second, _ = drafts(module, simplify_events)["events -> plain flags"].walk()
    assert (first.name, first.attrs) == ("pto.set_flag", second.attrs)

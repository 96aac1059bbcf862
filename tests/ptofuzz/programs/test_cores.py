"""Programs that span cores: what the generator writes, and what mutators and variants make of it."""

from itertools import count, islice

import pytest

from ptofuzz.feedback.aim import Aim, archs_with
from ptofuzz.feedback.features import program_features
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.ends import all_ends, with_changed
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.lowering import lowered, raised
from ptofuzz.programs.edit.meetings import MEETINGS, spans_cores
from ptofuzz.programs.edit.sides import sides_of
from ptofuzz.programs.generate import Profile, generate, profile_like
from ptofuzz.programs.mutate import CONTENDING, mutate
from ptofuzz.programs.mutate.context import InapplicableError
from ptofuzz.programs.mutate.cores import ENDS_MUTATORS
from ptofuzz.programs.variants.rings import ring_variant
from ptoir.cores import placement
from ptoir.generations import APRIL, AUGUST, Syntax
from ptoir.launch import BLOCKS, RANKS
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.query import fingerprint, op_names
from ptoir.rewrite import map_functions
from ptoir.rings import INITS, has_global_entries, rings
from ptoir.types import ARCHS, F32, Pointer
from reference.judge import judge, suggested_runs
from reference.rules import INVALIDATING, check
from reference.tally import tally
from tests.ptofuzz.programs.spanning import spanning, with_op

SOME = 70


def modules():
    return [spanning(seed).module for seed in range(SOME)]


def stated(key):
    return {op.attrs[key] for module in modules() for op in module.walk() if key in op.attrs}


def broken(module):
    return {each.rule for each in check(module, external=True) if each.grade in INVALIDATING}


def meetings(module):
    return sorted(op.name for op in module.walk() if op.name in MEETINGS)


def test_every_suggestion_is_a_run_on_several_cores_whose_outputs_can_be_compared():
    runs = []
    for sample in map(spanning, range(8)):
        judgement = judge(sample.module, external=True, suggestions=sample.suggestions)
        assert len(judgement.expectations) == len(sample.suggestions), judgement.reason
        placed = placement(sample.module, *sample.module.kernels)
        assert any(placed.cores(it.launch.blocks, it.launch.ranks)[1:] for it in judgement.expectations)
        runs += judgement.expectations
    written, compared = tally(runs)
    assert compared / written > 0.9


def test_programs_survive_printing_and_break_no_rule():
    for module in modules()[:12]:
        assert not broken(module)
    for module in modules()[:3]:
        assert print_module(parse(print_module(module))) == print_module(module)


def test_rings_come_in_every_direction_split_and_kind_of_entry():
    assert stated("dir_mask") == {1, 2, 3}
    assert stated("split") == {0, 1, 2, 3, 4}
    assert stated("slot_num") == {1, 2, 4, 8}
    inits = [op for module in modules() for op in module.walk() if op.name in INITS]
    assert {op.name for op in inits} == set(INITS)
    assert {has_global_entries(op) for op in inits} == {False, True}
    assert max(len(rings(module)) for module in modules()) > 1
    assert len(stated("quant")) > 4


def test_ends_are_paired_in_all_three_ways():
    found = [sides.ends for module in modules() for sides in sides_of(module)]
    assert {ends and (bool(ends.entry), bool(ends.lane)) for ends in found} == {
        None,
        (True, False),
        (False, False),
        (False, True),
    }


def test_launches_have_several_blocks_and_ranks():
    runs = [run for seed in range(SOME) for run in spanning(seed).suggestions]
    assert {run.get(BLOCKS, 1) for run in runs} == {run.get(RANKS, 1) for run in runs} == {1, 2, 3}


def test_a_loop_of_transfers_has_no_trip_one_trip_and_more_than_twice_the_slots():
    plain = dict.fromkeys(("strided-loops", "computed-operands", "scf.while", "scf.for", "scf.if"), 0)
    for seed in count():
        sample = generate(Choices.seeded(seed), Profile(weights=plain, wanted="pto.tpush_to_aiv"))
        slots = max(op.attrs.get("slot_num", 0) for op in sample.module.walk())
        if 0 < slots < 8 and "end0" in sample.suggestions[0]:
            assert {run["end0"] for run in sample.suggestions} == {0, 1, 2 * slots + 1}
            return


def test_a_campaign_mixes_them_in_and_leaves_its_other_programs_as_they_are():
    def programs(syntax):
        return (case.module for case in supply(SupplySpec("seed", "a3", syntax, aim=Aim(kinds=("race",)))))

    mixed = list(islice(programs(AUGUST), 50))
    others = [module for module in mixed if len(module.functions) == 1 and not spans_cores(module)]
    assert 0.1 <= sum(map(spans_cores, mixed)) / len(mixed) <= 0.3
    without = islice(programs(Syntax(AUGUST.forms - {"rings"})), 20)
    assert {fingerprint(each) for each in without if len(each.functions) == 1} <= set(
        map(fingerprint, others)
    )


def test_an_op_can_be_aimed_at_on_the_archs_and_builds_that_have_it():
    assert archs_with("pto.tpush_to_aic", ARCHS, AUGUST) == ["a3", "a5"]
    assert archs_with("pto.tpush_to_aic", ARCHS, APRIL) == []
    assert not spans_cores(generate(Choices.seeded(0), Profile(syntax=APRIL, spans_cores=True)).module)


def test_excluded_ops_are_left_out():
    excluded = frozenset({"pto.tpush_to_aiv", "pto.syncall", "pto.tpop"})
    for seed in range(4):
        module = generate(Choices.seeded(seed), Profile(excluded=excluded, spans_cores=True)).module
        assert op_names(module).isdisjoint(excluded)


def test_a_program_is_imitated_by_its_own_kind_of_span():
    profile = profile_like(with_op("comm.tput").module)
    names = set().union(*(op_names(generate(Choices.seeded(seed), profile).module) for seed in range(4)))
    assert "pto.comm.twait" in names and names.isdisjoint(INITS)


def test_both_ends_have_features():
    features = program_features(with_op("tpush_to_aiv").module)
    assert {"op pto.tpush_to_aiv", "op pto.tpop_from_aic"} <= features
    assert not [each for each in features if "name=" in each or "slot_size=" in each]


def test_lowering_can_be_undone():
    module = with_op("tpush_to_aic").module
    low = map_functions(module, lambda each: lowered(each, {}, keeps_ids=True))
    assert "pto.tpop" in op_names(low) and not broken(low)
    assert meetings(map_functions(low, lambda each: raised(each) or each)) == meetings(module)


@pytest.mark.parametrize("has_entry", [False, True])
def test_an_end_that_gains_an_argument_takes_the_other_along(has_entry):
    module, ends = next((m, ends) for m in modules() for ends in all_ends(m) if bool(ends.entry) == has_entry)
    editor = Editor(Flow(ends.vector))
    editor.argument(Pointer(F32), "added")
    changed = parse(print_module(with_changed(module, ends.vector, editor.finish())))
    (again,) = all_ends(changed)
    assert [end.args[len(ends.cube.args)].name for end in again if end] == ["added0"] * (2 + has_entry)
    assert bool(again.lane) == bool(ends.lane)


@pytest.mark.parametrize("mutator", ENDS_MUTATORS, ids=lambda each: each.__name__)
def test_a_mutator_of_both_ends_gives_another_program_that_runs(mutator):
    for seed in range(40):
        sample = with_op("tpush_to_aiv", seed)
        try:
            mutant = mutator(*sides_of(sample.module), Choices.seeded(seed))
        except InapplicableError:
            continue
        if mutant:
            assert print_module(mutant) != print_module(sample.module)
            assert suggested_runs(mutant, sample.suggestions[0])
            return
    pytest.fail("it never applies")


def test_other_mutators_leave_the_meetings_alone():
    module = with_op("tpush_to_aic").module
    mutants = [mutate(module, Choices.seeded(seed), AUGUST, CONTENDING) for seed in range(8)]
    assert all(meetings(each) == meetings(module) and all_ends(each) for each in mutants)


def test_a_variant_changes_a_setting_at_both_ends():
    module = with_op("tpush_to_aiv").module
    variants = [ring_variant(module, Choices.seeded(seed)) for seed in range(6)]
    assert len({way for way, _ in variants}) > 1
    assert not any("ring-ends" in broken(variant) for _, variant in variants)

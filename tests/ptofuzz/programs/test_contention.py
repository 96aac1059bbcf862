"""The scenes of the toggle `contention`: that each is valid, and has the shape that it is there for."""

from functools import cache
from itertools import combinations, groupby, islice

import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.flow import Flow, is_data, is_tile
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.generate.weights.contention import SCENES, suited_weights
from ptofuzz.targets.configuration import OPTIONS
from ptofuzz.targets.target import Target
from ptoir.generations import AUGUST, EVERY_FORM
from ptoir.query import uses_addresses
from ptoir.types import ARCHS
from reference.geometry.tiles import USABLE, byte_size
from reference.judge import judge
from reference.rules.liveness import peak, used_allocations
from reference.tally import tally
from tests.ptofuzz.programs.test_hazards import paths

EVERY_SCENE = {"contention": 1000}


def played(weights, count):
    profiles = [Profile(arch, AUGUST, weights=EVERY_SCENE | weights) for arch in ARCHS]
    return [generate(Choices.seeded(seed), profiles[seed % 2]) for seed in range(count)]


@cache
def samples(scene):
    others = dict.fromkeys(SCENES.keys() - {scene}, 0)
    return played(others | {"cube": 0 if SCENES[scene].vector else 1000}, 24)


def flows(scene):
    return [Flow(sample.module.kernels[0]) for sample in samples(scene)]


@pytest.mark.parametrize("scene", SCENES)
def test_every_launch_of_a_scene_is_defined_and_its_outputs_are_compared(scene):
    shares = []
    for sample in samples(scene)[:5]:
        judgement = judge(sample.module, external=True, suggestions=sample.suggestions)
        written, compared = tally(judgement.expectations)
        assert {each.rule for each in judgement.violations} <= {"capacity-planning"}
        assert (judgement.verdict, len(judgement.expectations)) == ("valid", len(sample.suggestions))
        shares.append(compared / written)
    assert sum(shares) >= 0.9 * len(shares)


def test_the_builtin_compiler_passes_every_scene():
    cases = [Case(samples(scene)[0].module, samples(scene)[0].suggestions) for scene in SCENES]
    assert [(trial.finding, trial.was_compared) for trial in Harness(Target()).run(cases)] == [
        (None, True)
    ] * len(SCENES)


def test_regions_nest_deeply_and_the_launches_take_nearly_each_of_them_both_ways():
    depths, ways = set(), []
    for sample, flow in zip(samples("few-tiles"), flows("few-tiles"), strict=True):
        taken = set().union(*(paths(sample.module, each) for each in sample.suggestions))
        depths |= {sum(each.name.startswith("scf.") for each in flow.enclosing(op)) for op in flow.ops}
        regions = [op for op in flow.named("scf.if", "scf.for") if op.get("upper") not in flow.literals]
        ways += [{bool(way) for its, way in taken if its is op} for op in regions]
    assert max(depths) >= 3
    assert ways.count({False, True}) >= 0.9 * len(ways) > 20


def test_sub_tiles_overlap_by_a_corner_and_tiles_at_addresses_by_one_block():
    def shared(flow, one, other):
        starts = [flow.numbers(op, "row", "col") for op in (one, other)]
        if one["src"] is not other["src"] or not all(isinstance(at, int) for at in (*starts[0], *starts[1])):
            return False
        apart = [abs(first - second) for first, second in zip(*starts, strict=True)]
        return one.result.type == other.result.type and all(
            0 < at < size for at, size in zip(apart, one.result.tile.shape, strict=True)
        )

    assert any(
        shared(flow, *pair)
        for flow in flows("overlapping-parts")
        for pair in combinations(flow.named("pto.subview"), 2)
    )
    by_one_block = 0
    for flow in flows("overlapping-addresses"):
        placed = [(flow.number(op["addr"]), byte_size(op.result.tile)) for op in flow.named("pto.alloc_tile")]
        spans = [(start, start + size) for start, size in placed if isinstance(start, int) and size > 32]
        by_one_block += any(one[1] - other[0] == 32 and one[1] < other[1] for one in spans for other in spans)
    assert by_one_block >= 12


def test_ops_use_tiles_that_are_selected_yielded_and_carried():
    used = [
        (flow, value)
        for flow in flows("handed-tiles")
        for op in filter(is_data, flow.ops)
        for value in filter(is_tile, op.operands)
    ]
    assert {flow.definition[value].name for flow, value in used if value in flow.definition} >= {
        "arith.select.tile",
        "scf.if",
        "scf.for",
    }
    assert any(value in flow.owner for flow, value in used)


@pytest.mark.parametrize("scene", ["turnover", "hidden-lives", "cube-turnover"])
def test_a_turnover_overflows_a_space_in_which_the_live_tiles_fit(scene):
    fitting = 0
    for sample in samples(scene):
        for loc, usable in USABLE[sample.module.arch].items():
            used = used_allocations(sample.module.kernels[0], loc)
            if peak((each.live, each.size) for each in used)[0] <= usable < sum(each.size for each in used):
                fitting += 1
                break
    assert fitting >= 18


def test_more_flags_are_needed_than_there_are_ids():
    rows = [[op.name for op in flow.ops if is_data(op)] for flow in flows("long-queues")]
    assert sum(max(len(list(row)) for _, row in groupby(names)) > 8 for names in rows) >= 18
    assert min(len(flow.named("scf.for")) for flow in flows("many-loops")) >= 3


@pytest.mark.parametrize(("option", "gone"), [("bufid-sync", "pto.tgetval"), ("modern-planner", "addr")])
def test_suited_weights_leave_out_what_an_option_cannot_take(option, gone):
    def count(weights):
        some = played({"scalar-steps": 800} | weights | {"crowded-recipes": 0}, 20)
        return sum(gone in (op.name, *op.roles) for each in some for op in each.module.walk())

    assert option in OPTIONS
    assert count(suited_weights({option})) == 0 < count({})


def test_a_campaign_makes_its_programs_suit_their_options():
    def placed(options):
        cases = supply(SupplySpec("1", "a3", EVERY_FORM, coming_options=lambda: frozenset(options)))
        return sum(uses_addresses(case.module) for case in islice(cases, 40) if not case.way)

    assert placed({"modern-planner"}) < placed(()) / 2

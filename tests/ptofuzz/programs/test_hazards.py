from functools import cache, partial
from itertools import groupby

import numpy as np

from compiler.faults import FAULTS
from compiler.faults.fault import Fault, with_pass
from compiler.passes.plan_memory import first_fit, plan_memory
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.targets.builtin import Builtin
from ptofuzz.targets.target import Target
from ptoir.types import ARCHS
from reference.geometry.tiles import USABLE, byte_size
from reference.inputs.bindings import bind
from reference.inputs.data import Choice, Data
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.judge import judge
from reference.rules.liveness import peak, used_allocations

ONLY_HAZARDS = {"hazards": 400, "cube": 0, "mixed": 0, "contention": 0}


@cache
def samples(recipe):
    others = dict.fromkeys({"shared-tiles", "many-pairs", "pressure", "full-space"} - {recipe}, 0)
    weights = ONLY_HAZARDS | others | {recipe: 100_000}
    return [generate(Choices.seeded(seed), Profile(ARCHS[seed % 2], weights=weights)) for seed in range(20)]


def paths(module, suggestion):
    (kernel,) = module.kernels
    data = Data(module, kernel, bind(kernel.args, suggestion, {}), np.random.default_rng(0))
    return Run(Program(module), kernel, data.arguments(Choice())).machine.paths


def test_every_mix_is_a_defined_run_for_any_compiler():
    for sample in (
        *samples("shared-tiles"),
        *samples("many-pairs"),
        *samples("pressure"),
        *samples("full-space"),
    ):
        judgement = judge(sample.module, external=True, suggestions=sample.suggestions)
        assert judgement.verdict == "valid", judgement.reason
        assert len(judgement.expectations) == len(sample.suggestions)


def test_nested_loops_run_0_1_and_3_times_and_branches_go_both_ways():
    nested = 0
    for sample in samples("shared-tiles"):
        taken = set().union(*(paths(sample.module, each) for each in sample.suggestions))
        constants = {op.result for op in sample.module.walk() if op.name == "arith.constant"}
        for op in sample.module.walk():
            ways = {way for its, way in taken if its is op}
            if op.name == "scf.for" and op["upper"] not in constants:
                assert ways == {0, 1, 3}
                nested += any(inner.regions for inner in op.regions[0].walk())
            elif op.name == "scf.if" and ways != {0, 1}:
                assert any(each.name == "arith.remsi" for each in sample.module.walk())
    assert nested >= 3


def test_more_producers_than_event_ids_come_in_a_row():
    for sample in samples("many-pairs"):
        names = [op.name for op in sample.module.walk() if op.name.startswith("pto.t")]
        assert max(len(list(row)) for _, row in groupby(names)) > 8


def test_pressure_overflows_the_space():
    for sample in samples("pressure"):
        sizes = [byte_size(op.result.tile) for op in sample.module.walk() if op.name == "pto.alloc_tile"]
        assert sum(sizes) > USABLE[sample.module.arch]["vec"]


def most_live(module):
    return peak((each.live, each.size) for each in used_allocations(module.kernels[0], "vec"))[0]


def test_some_programs_keep_most_of_vec_live_and_some_all_of_it():
    shares = [most_live(each.module) / USABLE[each.module.arch]["vec"] for each in samples("full-space")]
    assert sum(0.75 < share < 1 for share in shares) >= 3 and 1 in shares and max(shares) == 1


def test_a_planner_that_goes_wrong_only_without_slack_is_caught(monkeypatch):
    def wrapping_fit(taken, size, alignment):
        address = first_fit(taken, size, alignment)
        return address if address + size <= 0.8 * USABLE["a3"]["vec"] else 0

    plant = with_pass("plan-memory", partial(plan_memory, fit=wrapping_fit))
    monkeypatch.setitem(FAULTS, "wraps", Fault("wraps", "The last fifth of vec wraps round", plant))
    harness = Harness(Target())
    monkeypatch.setattr(harness, "compiler", Builtin(["wraps"]))
    # It stands for a ptoas, against which these programs are ones that it need not accept.
    monkeypatch.setattr(harness.compiler, "shares_our_choices", False)

    def trials(recipe):
        planned = [e for e in samples(recipe) if e.module.arch == "a3" and "addresses" not in e.toggles]
        return harness.run(Case(each.module, each.suggestions) for each in planned[:4])

    caught = [trial for trial in trials("full-space") if trial.finding]
    assert "divergence" in {trial.finding.kind for trial in caught}
    for trial in caught:
        assert "capacity-planning" in {each.rule for each in trial.judgement.violations}
    assert [trial.finding for trial in trials("pressure") if trial.was_compared] == [None] * 4

from functools import cache
from itertools import groupby

import numpy as np

from ptofuzz.choices import Choices
from ptofuzz.generate import Profile, generate
from ptoir.types import ARCHS
from reference.geometry.tiles import USABLE, byte_size
from reference.inputs.bindings import bind
from reference.inputs.data import Choice, Data
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.judge import judge

ONLY_HAZARDS = {"hazards": 400, "cube": 0, "mixed": 0}


@cache
def samples(recipe):
    others = dict.fromkeys({"shared-tiles", "many-pairs", "pressure"} - {recipe}, 0)
    weights = ONLY_HAZARDS | others | {recipe: 100_000}
    return [generate(Choices.seeded(seed), Profile(ARCHS[seed % 2], weights=weights)) for seed in range(20)]


def paths(module, suggestion):
    (kernel,) = module.kernels
    data = Data(module, kernel, bind(kernel.args, suggestion, {}), np.random.default_rng(0))
    return Run(Program(module), kernel, data.arguments(Choice())).machine.paths


def test_every_mix_is_a_defined_run_for_any_compiler():
    for sample in (*samples("shared-tiles"), *samples("many-pairs"), *samples("pressure")):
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

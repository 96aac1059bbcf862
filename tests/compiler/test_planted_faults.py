"""A planted fault shows on a small kernel, and not on one that lacks any of its conditions."""

import re
from pathlib import Path

import numpy as np
import pytest

from compiler.faults import FAULTS
from compiler.runner import SHIM_FAULTS, Runner
from ptofuzz.execute.harness import Harness
from ptofuzz.targets.target import PLANTED_FAULTS, Target
from ptoir.parser import parse_file
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.shorthand import compiled, kernel
from tests.compiler.exhibits import EXHIBITS
from tests.labelled import CASES

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "faults.md"


@pytest.fixture(scope="module")
def clean_trials():
    cases = {name: exhibit.cases() for name, exhibit in EXHIBITS.items()}
    trials = iter(Harness(Target()).run(case for group in cases.values() for case in group))
    return {name: [next(trials) for _ in group] for name, group in cases.items()}


@pytest.mark.parametrize("name", EXHIBITS)
def test_without_the_fault_its_kernels_are_clean(clean_trials, name):
    for trial in clean_trials[name]:
        assert trial.finding is None
        if EXHIBITS[name].kind != "verifier-escape":
            assert trial.was_compared, trial.judgement.reason


@pytest.mark.parametrize("name", EXHIBITS)
def test_a_fault_shows_only_when_every_condition_holds(name):
    shown, *spared = Harness(Target(faults=(name,))).run(EXHIBITS[name].cases())
    assert shown.finding and shown.finding.kind == EXHIBITS[name].kind
    assert [trial.finding for trial in spared] == [None] * len(spared)


def test_every_fault_spares_the_simplest_kernel():
    module = kernel("""
        %a = tile vec, 8x8xf32; %in = window %src 8x8; tload %in -> %a
        %b = tile vec, 8x8xf32; tadd %a, %a -> %b; %out = window %dst 8x8; tstore %b -> %out
    """)
    x = np.arange(64, dtype=np.float32)
    executions = execute({name: unit(module, (x, np.zeros_like(x), 0), faults=[name]) for name in FAULTS})
    for name in SHIM_FAULTS:
        (executions[name],) = Runner(faults=(name,)).execute([unit(module, (x, np.zeros_like(x), 0))])
    assert [name for name, done in executions.items() if not np.array_equal(outputs(done)[0], 2 * x)] == []


def test_no_fault_crashes_the_compiler():
    modules = [parse_file(case.path, case.arch) for case in CASES.values()]
    for name in FAULTS:
        assert "crashed" not in {compiled(module, name).status for module in modules}, name


def test_the_manual_lists_exactly_the_faults_that_exist():
    table = PAGE.read_text()
    assert sorted(re.findall(r"^\| `(.+?)` \|", table, re.MULTILINE)) == sorted(PLANTED_FAULTS)

"""The indexed, power, pattern and print ops through the passes, the emitter and the shim."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pytest

from compiler.trace import decode
from oracles.races import check_events
from ptofuzz.targets.compiler import Job
from ptofuzz.targets.ptoas.compiler import Ptoas
from tests.compiler.builtin.execution import execute, outputs
from tests.compiler.builtin.indexed_examples import INDEXED_EXAMPLES
from tests.compiler.builtin.op_examples import unit_of

CASES = [(name, arch) for name, example in INDEXED_EXAMPLES.items() for arch in example.archs.split()]


@pytest.fixture(scope="module")
def units():
    return {(name, arch): unit_of(INDEXED_EXAMPLES[name], arch) for name, arch in CASES}


@pytest.fixture(scope="module")
def executions(units):
    return execute(units)


def _assert_right(name, execution):
    expected = INDEXED_EXAMPLES[name].expected
    np.testing.assert_array_equal(outputs(execution, expected.dtype, 0)[0], expected.ravel(), name)


@pytest.mark.parametrize(("name", "arch"), CASES)
def test_an_op_gives_numpys_result_without_a_race(name, arch, executions):
    _assert_right(name, executions[name, arch])
    (run,) = executions[name, arch].runs
    verdict = check_events(decode(run.trace), arch)
    assert verdict.events and (verdict.hazard, verdict.doubts) == (None, ())


def test_what_ptoas_emits_for_them_runs_on_the_shim(units, ptoas_060):
    compiler = Ptoas(shlex.split(ptoas_060))
    compilations = {key: compiler.compile(Job(each.module)).compilation for key, each in units.items()}
    accepted = {key: each.cpp for key, each in compilations.items() if each.status == "accepted"}
    assert len(accepted) > 0.8 * len(units)
    theirs = {key: replace(units[key], cpp=cpp) for key, cpp in accepted.items()}
    errors = {
        "tpow of integers": "no form without tmp",  # ptoas leaves out the tmp that pto-isa needs.
        "print": "missing terminating|expected expression",  # It drops the quote that it means to escape.
        "tprint of a window": "there is no cast",  # It casts between two types of GlobalTensor.
    }
    for (name, _), execution in execute(theirs).items():
        if name in errors:
            assert re.search(errors[name], execution.build_error)
        elif name == "tprint through global memory":  # It prints a mat tile under the vector core's guard.
            assert "a vector core has no such tile space" in execution.runs[0].diagnostic
        else:
            _assert_right(name, execution)

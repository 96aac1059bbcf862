"""Quantization, MX products and the narrow types, through the builtin compiler and the shim."""

import numpy as np
import pytest

from compiler.trace import decode
from oracles.races import check_events
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.quantize_examples import EXAMPLES

CASES = [(name, arch) for name, example in EXAMPLES.items() for arch in example.archs.split()]


def _unit(example, arch):
    blank = (np.zeros_like(array) for array in example.outputs.values())
    return unit(example.module(arch), (*blank, *example.inputs.values()))


@pytest.fixture(scope="module")
def executions():
    return execute({(name, arch): _unit(EXAMPLES[name], arch) for name, arch in CASES})


@pytest.mark.parametrize(("name", "arch"), CASES)
def test_a_kernel_gives_numpys_bytes_without_a_race(name, arch, executions):
    execution = executions[name, arch]
    for index, expected in enumerate(EXAMPLES[name].outputs.values()):
        assert outputs(execution, np.uint8, index)[0].tolist() == list(expected.tobytes())
    verdict = check_events(decode(execution.runs[0].trace), arch)
    assert verdict.events and (verdict.hazard, verdict.doubts) == (None, ())

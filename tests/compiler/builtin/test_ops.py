"""Each op through the passes, the emitter and the shim."""

import numpy as np
import pytest

from compiler.trace import decode
from oracles.races.clocks import hazards
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.op_examples import EXAMPLES, unit_of
from tests.compiler.builtin.shorthand import kernel

CASES = [(name, arch) for name, example in EXAMPLES.items() for arch in example.archs.split()]


@pytest.fixture(scope="module")
def executions():
    return execute({(name, arch): unit_of(EXAMPLES[name], arch) for name, arch in CASES})


@pytest.mark.parametrize(("name", "arch"), CASES)
def test_an_op_gives_numpys_result_without_a_race(name, arch, executions):
    expected, execution = EXAMPLES[name].expected, executions[name, arch]
    (found,) = outputs(execution, expected.dtype, 0)
    np.testing.assert_array_equal(found.reshape(expected.shape), expected)
    (run,) = execution.runs
    is_doubtful = name.startswith(("tscatter", "tgather by"))
    assert bool(run.trace) != is_doubtful
    assert list(hazards(decode(run.trace))) == []


def test_a_vector_product_takes_one_row_and_adds_to_it():
    module = kernel(
        "%wl = window %left 1x128; %wr = window %right 128x16; %out = window %dst 1x16;"
        "%a = tile mat, 1x128xf32; %b = tile mat, 128x16xf32, nz; tload %wl -> %a; tload %wr -> %b;"
        "%l = tile left, 1x128xf32, zz; %r = tile right, 128x16xf32, zn; tmov %a -> %l; tmov %b -> %r;"
        "%c = tile acc, 1x16xf32, acc_nz; tgemv %l, %r -> %c; tgemv.acc %c, %l, %r -> %c; tstore %c -> %out",
        "left:*f32 dst:*f32 right:*f32",
    )
    row, matrix = np.arange(128, dtype=np.float32), np.arange(2048, dtype=np.float32).reshape(128, 16) % 7
    (execution,) = execute({"k": unit(module, [row, np.zeros(16, np.float32), matrix])}).values()
    np.testing.assert_array_equal(outputs(execution)[0], 2 * row @ matrix)

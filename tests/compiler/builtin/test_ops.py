"""Each op through the passes, the emitter and the shim."""

import shlex
from dataclasses import replace

import numpy as np
import pytest

from compiler.runner import Runner
from compiler.trace import decode
from oracles.races import check_events
from ptofuzz.targets.compiler import Job
from ptofuzz.targets.ptoas.compiler import Ptoas
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.op_examples import EXAMPLES, unit_of
from tests.compiler.builtin.shorthand import cpp, kernel

CASES = [(name, arch) for name, example in EXAMPLES.items() for arch in example.archs.split()]


@pytest.fixture(scope="module")
def executions():
    return execute({(name, arch): unit_of(EXAMPLES[name], arch) for name, arch in CASES})


def _is_right(name, execution):
    expected = EXAMPLES[name].expected
    return np.array_equal(outputs(execution, expected.dtype, 0)[0], expected.ravel())


@pytest.mark.parametrize(("name", "arch"), CASES)
def test_an_op_gives_numpys_result_without_a_race(name, arch, executions):
    assert _is_right(name, executions[name, arch])
    (run,) = executions[name, arch].runs
    verdict = check_events(decode(run.trace), arch)
    assert verdict.events and (verdict.hazard, verdict.doubts) == (None, ())


def test_the_august_forms_of_gathers_give_the_same():
    units = {name: unit_of(EXAMPLES[name], "a3") for name in ("tgather by comparison", "tgather P1010")}
    august = {name: replace(each, cpp=cpp(each.module, surface="august")) for name, each in units.items()}
    assert all(_is_right(name, execution) for name, execution in execute(august).items())


def test_what_ptoas_emits_for_them_runs_on_the_shim(ptoas):
    compiler, units = Ptoas(shlex.split(ptoas)), {}
    for name, example in EXAMPLES.items():
        ours = unit_of(example, "a5")
        compilation = compiler.compile(Job(ours.module)).compilation
        if compilation.status == "accepted":
            units[name] = replace(ours, cpp=compilation.cpp)
    assert len(units) > len(EXAMPLES) // 2
    wrong = {name for name, execution in execute(units).items() if not _is_right(name, execution)}
    # ptoas puts the first of two steps in dst, over the source that the second reads.
    assert wrong == {"tsubc into its last source", "taddsc into its last source"}


def test_the_simulator_agrees_where_it_follows_the_npu(simulator):
    checkout, cxx = simulator
    units = [unit_of(example, "a3") for example in EXAMPLES.values() if "a3" in example.archs]
    names = [name for name, example in EXAMPLES.items() if "a3" in example.archs]
    executions = dict(zip(names, Runner(cxx, pto_isa=checkout).execute(units), strict=True))
    ran = {name: execution for name, execution in executions.items() if not execution.unsupported}
    assert len(ran) > 0.9 * len(names)
    # It runs a mask on from row to row, and sorts nothing if the rows share their indices.
    assert {name.split()[0] for name, each in ran.items() if not _is_right(name, each)} <= {"tsel", "tsort32"}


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

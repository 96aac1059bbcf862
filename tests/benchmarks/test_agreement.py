from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.agreement import __main__ as command
from benchmarks.agreement.on_shim import SIDE, Job, on_shim
from benchmarks.agreement.tally import tally
from benchmarks.agreement.trials import PRE_QUANT_TRIALS, TCVT_TRIALS, tile_level_pipes
from compiler.runner import Runner
from ptoir.types import F32, HIF8
from reference.numerics import ALL_MODES, MODES, Cast, Fixpipe
from tests.golden_vectors import ESTABLISHED, HIF8_VALUES


@pytest.fixture(scope="module")
def runner():
    return Runner(time_limit=60)


@pytest.mark.parametrize("trials", [TCVT_TRIALS, PRE_QUANT_TRIALS], ids=["tcvt", "pre_quant"])
def test_a_sample_of_every_trial_agrees(runner, trials):
    rng = np.random.default_rng(0)
    jobs = []
    for trial in trials:
        settings = trial.jobs(rng, 20_000)
        jobs += [settings[index] for index in rng.permutation(len(settings))[:4]]
    found = tally(jobs, on_shim(runner, jobs))
    assert found.differences == 0, found.example
    assert found.inputs > 100_000


@pytest.mark.parametrize("fault", ["truncate-for-nearest-even", "ties-away", "round-twice", "scale-by-row"])
def test_a_small_sample_exposes_a_planted_fault(fault):
    trial = next(trial for trial in PRE_QUANT_TRIALS if trial.name == "qf322f16_pre_vec")
    jobs = trial.jobs(np.random.default_rng(0), 1)[:2]
    assert tally(jobs, on_shim(Runner(faults=[fault], time_limit=60), jobs)).differences > 0


def ways_to_run(row):
    """At tile level and as a micro-op, as far as each can spell the row's word and saturation."""
    mode = ALL_MODES[row.mode]
    pipes = tile_level_pipes(mode, row.destination) if "nosat" in row.saturations else []
    if row.mode in MODES and (mode.payload == "vec" or row.word < 2**32):
        micro_op = Fixpipe(mode, row.destination, "a5", is_micro_op=True)
        pipes += [replace(micro_op, saturation=saturation) for saturation in row.saturations]
    return [replace(pipe, words=np.array(row.word, np.uint64), relu=row.relu) for pipe in pipes]


def test_the_shim_meets_every_established_vector(runner):
    pairs = [(row, pipe) for row in ESTABLISHED for pipe in ways_to_run(row)]
    assert {row.line for row, _ in pairs} == {row.line for row in ESTABLISHED}
    results = on_shim(runner, [Job(np.tile(row.acc, (1, SIDE, SIDE)), pipe) for row, pipe in pairs])
    met = (row.is_met_by(got[0, 0, :1]) for (row, _), got in zip(pairs, results, strict=True))
    assert [str(row) for (row, _), is_met in zip(pairs, met, strict=True) if not is_met] == []


def test_the_shim_decodes_hif8_as_upstream_does(runner):
    codes = np.array(list(HIF8_VALUES), np.uint8).reshape(1, SIDE, SIDE)
    (got,) = on_shim(runner, [Job(codes, Cast(HIF8, F32, "a5"))])
    np.testing.assert_array_equal(got.ravel(), list(HIF8_VALUES.values()))


def run_command(*args):
    return CliRunner().invoke(command.app, ["--count", "1000", *args])


def test_the_command_prints_a_row_for_each_mode():
    result = run_command("--only", "req4")
    assert result.exit_code == 0
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == [
        "req4_vec",
        "req4_scalar",
        "total",
    ]


def test_the_command_notices_one_wrong_bit(monkeypatch):
    def with_a_wrong_bit(runner, jobs):
        results = on_shim(runner, jobs)
        results[-1][0, 3, 5] ^= 1
        return results

    monkeypatch.setattr(command, "on_shim", with_a_wrong_bit)
    result = run_command("--only", "req8_vec")
    assert result.exit_code == 1
    assert result.stdout.split()[-1] == "1"
    assert ": reference " in result.stdout


@pytest.mark.parametrize("args", [("--only", "nothing"), ("--count", "0"), ("--cxx", "no-such-compiler")])
def test_the_command_refuses_bad_options(args):
    assert run_command(*args).exit_code == 2

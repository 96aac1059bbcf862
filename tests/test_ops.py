"""An op is in every part, or in none."""

import pytest

from compiler.emit import EMITTERS
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target
from ptoir.dialect import OPS
from reference.interpreter.run import HANDLERS
from tests import op_table
from tests.op_examples import examples


@pytest.mark.parametrize(
    "names",
    [HANDLERS.keys, lambda: {*EMITTERS, "scf.yield", "scf.condition"}, lambda: examples().keys()],
    ids=["reference", "emitter", "generator"],
)
def test_a_part_has_the_ops_of_the_dialect(names):
    assert set(names()) == set(OPS)


def test_the_shim_runs_every_op_as_the_reference_does():
    samples = {id(sample): sample for sample in examples().values()}.values()
    trials = Harness(Target()).run(Case(sample.module, sample.suggestions) for sample in samples)
    assert [trial.finding.summary for trial in trials if trial.finding] == []
    runs = (run for trial in trials if trial.was_compared for run in trial.judgement.expectations)
    assert {op.name for run in runs for op in run.executed} == set(OPS)


def test_the_table_of_ops_is_current():
    assert op_table.PAGE.read_text(encoding="utf-8") == op_table.page(), "run `python -m tests.op_table`"

"""An op is in every part, or in none."""

from pathlib import Path

import pytest

from compiler.emit import EMITTERS
from compiler.passes.lower_rings import LOWERED_AWAY
from compiler.verify import elementwise_table
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.generate import weights
from ptofuzz.targets.target import Target
from ptoir.blocks import BRANCHES
from ptoir.dialect import OPS
from ptoir.op_table import RECIPE_OPS, TABLE
from reference.elementwise_ops import ELEMENTWISE_OPS
from reference.interpreter.run import HANDLERS
from tests import op_table
from tests.op_examples import examples, spanning_examples

_FUZZER = "ptoir/op_table/elementwise.py"
_REFERENCE = "reference/elementwise_ops.py"
_COMPILER = "compiler/shim/pto/elementwise_table.hpp"
_NO_FORMULA = {"pto.tcvt", "pto.texpands", "pto.tci"}
_SEVERAL_STEPS = {"pto.taxpy", "pto.taddrelu", "pto.taddc", "pto.tsubc", "pto.taddsc", "pto.tsubsc"}
"""The shim builds these of other ops, in templates of their own."""
_ROWS = {
    _FUZZER: {name for name, spec in OPS.items() if spec.family == "elementwise"} - _NO_FORMULA,
    _REFERENCE: set(ELEMENTWISE_OPS),
    _COMPILER: {*elementwise_table.ROWS, *_SEVERAL_STEPS},
}


def missing_rows(rows):
    names = sorted(set().union(*rows.values()))
    return [f"{name} has no row in {file}" for name in names for file in rows if name not in rows[file]]


def test_an_elementwise_op_has_its_three_rows():
    missing = missing_rows(_ROWS)
    assert not missing, "\n".join(missing)


@pytest.mark.parametrize("file", _ROWS)
def test_a_missing_row_is_named_with_its_op_and_its_file(file):
    assert (Path(__file__).parents[1] / file).is_file()
    rows = {each: set() if each == file else {"pto.tnew"} for each in _ROWS}
    assert missing_rows(rows) == [f"pto.tnew has no row in {file}"]


def test_each_recipe_in_the_table_has_a_weight():
    unknown = [
        f"{ops} in ptoir/op_table/: no recipe {name!r}"
        for name, ops in RECIPE_OPS.items()
        if name not in weights.RECIPES
    ]
    assert not unknown, "\n".join(unknown)


def test_an_op_of_a_plain_recipe_has_a_forecast():
    names = [name for recipe in ("tile-tile", "tile-scalar", "unary") for name in RECIPE_OPS[recipe]]
    missing = [f"{name} has no forecast in {_FUZZER}" for name in names if not TABLE[name].recipe.forecast]
    assert not missing, "\n".join(missing)


@pytest.mark.parametrize(
    ("names", "part"),
    [
        (HANDLERS.keys, f"handler in reference/interpreter/ or row in {_REFERENCE}"),
        (
            lambda: {*EMITTERS, *LOWERED_AWAY, "scf.yield", "scf.condition", *BRANCHES},
            "emitter in compiler/emit/",
        ),
        (
            lambda: examples() | spanning_examples(),
            "recipe in ptofuzz/programs/generate/recipes/ whose programs run it",
        ),
    ],
    ids=["reference", "emitter", "generator"],
)
def test_a_part_has_the_ops_of_the_dialect(names, part):
    missing = [f"{name} has no {part}" for name in OPS if name not in names()]
    missing += [f"{name} has no row in ptoir/op_table/" for name in names() if name not in OPS]
    assert not missing, "\n".join(missing)


def test_the_shim_runs_every_op_as_the_reference_does():
    samples = {id(sample): sample for sample in (examples() | spanning_examples()).values()}.values()
    trials = Harness(Target()).run(Case(sample.module, sample.suggestions) for sample in samples)
    assert [trial.finding.summary for trial in trials if trial.finding] == []
    runs = (run for trial in trials if trial.was_compared for run in trial.judgement.expectations)
    assert {op.name for run in runs for op in run.executed} == set(OPS)


def test_the_table_of_ops_is_current():
    assert op_table.PAGE.read_text(encoding="utf-8") == op_table.page(), "run `python -m tests.op_table`"

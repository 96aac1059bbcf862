"""The first pass after which a program is wrong, by its dumps."""

import re
import shlex
import textwrap
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import pytest

from compiler.builtin import BuiltinCompiler
from compiler.faults import FAULTS, Fault
from compiler.runner import Runner
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.store.reading import stored_findings
from ptofuzz.targets.compiler import Job
from ptofuzz.targets.ptoas.dumps import read_dumps
from ptofuzz.targets.ptoas.emitc import emitc_as_cpp
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptofuzz.triage.passes import first_wrong_pass, stopped_at
from ptofuzz.triage.passes.unstable import first_unstable_pass
from ptoir.parser import parse

CRASHES = Path(__file__).parents[3] / "crashes"
FUNCTION = """\
func.func @counted(%out: !pto.ptr<i32>) {{
  %c0 = arith.constant 0 : index
  %n = arith.constant {} : i32
  pto.store_scalar %n, %out[%c0] : <i32>, i32
  return
}}"""
EMITC = """\
module {{
  emitc.include "pto/pto-inst.hpp"
  emitc.func @counted(%arg0: !emitc.ptr<i32>) attributes {{specifiers = ["AICORE"]}} {{
    %0 = "emitc.constant"() <{{value = #emitc.opaque<"{}">}}> : () -> !emitc.opaque<"int32_t">
    %1 = emitc.expression : i32 {{
      %2 = emitc.sub %0, %0 : (i32, i32) -> i32
      emitc.yield %2 : i32
    }}
    emitc.call_opaque "PTOAS__PTR_STORE"(%arg0, %1, %0) : (!emitc.ptr<i32>, i32, i32) -> ()
    emitc.return
  }}
}}"""
RIGHT, WRONG = FUNCTION.format(7), FUNCTION.format(8)


@pytest.fixture(scope="module", autouse=True)
def _equal_cpp_is_built_once():
    execute, known = Runner.execute, {}

    def remembered(self, units):
        if (key := tuple((unit.cpp, len(unit.launches)) for unit in units)) not in known:
            known[key] = execute(self, units)
        return known[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runner, "execute", remembered)
        yield


def module(*functions):
    return "module {\n" + textwrap.indent("\n".join(functions), "  ") + "\n}"


def log_of(*dumps):
    return "".join(f"// -----// IR Dump After P ({name}) //----- //\n{ir}\n\nchatter\n" for name, ir in dumps)


def compiler_with(dumping, endings):
    """A ptoas that gives `counted` the C++ of another text, and these dumps, in turn."""
    turns = cycle(endings)

    def meddle(text, compilation):
        source, dumps = next(turns)
        return replace(BuiltinCompiler().compile(parse(source)), log=log_of(*dumps))

    return dumping(meddle)


@pytest.mark.parametrize(
    ("dumps", "name"),
    [
        ([("a", module(RIGHT)), ("b", WRONG), ("c", module(WRONG)), ("emit", EMITC.format(8))], "b"),
        ([("a", module(RIGHT)), ("emit", EMITC.format(8))], "emit"),
        ([("a", module(RIGHT)), ("emit", EMITC.format(7))], "cpp-output"),
        ([("a", module(RIGHT)), ("emit", EMITC.format(7).replace("sub", "unheard_of"))], "codegen"),
        ([("a", module(RIGHT)), ("b", module("unreadable")), ("c", module(WRONG))], None),
        ([("a", module(WRONG))], None),
        ([], None),
    ],
)
def test_a_pass_is_named_only_between_a_right_dump_and_a_wrong_one(dumping, dumps, name):
    harness = compiler_with(dumping, [(WRONG, dumps)])
    (trial,) = harness.run([Case(parse(RIGHT), is_alone=True)])
    assert (trial.failure.kind, first_wrong_pass(harness, trial)) == ("divergence", name)


@pytest.mark.parametrize(("last", "name"), [(8, "d"), (7, "cpp-output")])
def test_two_compilations_part_where_they_never_meet_again(dumping, last, name):
    def dumps(*numbers):
        texts = [module(FUNCTION.format(each)) for each in numbers]
        return [*zip("abcd", texts, strict=True), ("emit", EMITC.format(numbers[-1]))]

    ends = [(RIGHT, dumps(1, 2, 4, 7)), (WRONG, dumps(1, 3, 4, last))]
    assert first_unstable_pass(compiler_with(dumping, ends).compiler, Job(parse(RIGHT))) == name


def test_functions_that_go_through_passes_side_by_side_are_put_together():
    def numbered(name, number):
        return FUNCTION.format(number).replace("counted", name)

    log = log_of(
        ("start", module(numbered("f", 1), numbered("g", 1))),
        *[("a", numbered("f", 2))] * 2,
        ("b", numbered("f", 3)),
        ("a", numbered("g", 2)),
        ("b", numbered("g", 2)),
        ("idle", module(numbered("f", 3), numbered("g", 2))),
    )
    numbers = [(each.pass_name, re.findall(r"(\d) : i32", each.text)) for each in read_dumps(log, "a3")]
    assert numbers == [("start", ["1", "1"]), ("a", ["2", "2"]), ("b", ["3", "2"])]


def test_emitc_with_branches_is_given_up():
    assert emitc_as_cpp("module {\nemitc.func @f() {\ncf.br ^bb1\n^bb1:\nemitc.return\n}\n}") is None


@pytest.mark.parametrize(("has_flags", "name"), [(False, "pto-insert-sync"), (True, "codegen")])
def test_a_race_is_the_sync_passes_only_if_its_own_flags_fall_short(dumping, has_flags, name):
    def meddle(text, compilation):
        synced = (
            re.sub(r"( *)(pto.t(abs|store))", r"\1pto.barrier <PIPE_ALL>\n\1\2", text) if has_flags else text
        )
        log = log_of(("cse", text.strip()), ("pto-insert-sync", synced.strip()))
        return replace(BuiltinCompiler().compile(parse(text), insert_sync=False), log=log)

    harness = dumping(meddle)
    (trial,) = harness.run([Case(simple_kernel(), is_alone=True)])
    assert (trial.failure.kind, first_wrong_pass(harness, trial)) == ("race", name)


def test_the_builtin_compiler_names_the_pass_with_the_fault(monkeypatch):
    def plant(pipeline):
        return replace(pipeline, passes={**pipeline.passes, "bind-scales": lambda module: parse(WRONG)})

    monkeypatch.setitem(FAULTS, "k-tail-dropped", Fault("k-tail-dropped", "", plant))
    harness = Harness(Target(faults=("k-tail-dropped",)))
    assert first_wrong_pass(harness, harness.run([Case(parse(RIGHT))])[0]) == "bind-scales"


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("divergence-tadd-treshape-large-tile", "pto-plan-memory"),
        ("divergence-minsi-run-time-window-offset", "cpp-output"),
        ("divergence-taddc-in-place", "EmitPTOManualPass"),
        ("race-deadlock-multi-tile-get-for", "pto-insert-sync"),
        ("race-unordered-vector-barrier", "EmitPTOManualPass"),
        ("false-rejection-layout-mismatch", "pto-infer-layout"),
        ("crash-sigsegv-section-vector-while", "EmitPTOManualPass"),
    ],
)
def test_the_passes_of_real_findings(ptoas_060, folder, name):
    harness = Harness(Target(tuple(shlex.split(ptoas_060))))
    stored = next(each for each in stored_findings(CRASHES) if each.folder.name.startswith(folder))
    (trial,) = harness.run([stored.claim().best_case])
    assert (first_wrong_pass(harness, trial) or stopped_at(harness, trial).pass_name) == name

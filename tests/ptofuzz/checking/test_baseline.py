"""`check` against an OLD, and behind ignored failures. Both compilers are the builtin one with edits."""

import re
from dataclasses import replace

import pytest
from msgspec import structs

from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation
from ptofuzz.checking import sifting
from ptofuzz.checking.files import check_sources
from ptofuzz.checking.totals import totals
from ptofuzz.checking.wording import in_words, row_of
from ptofuzz.execute.harness import Harness
from ptofuzz.support.ignoring import Ignore
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.ptoas.command import Command
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptofuzz.triage.steps import untriaged
from ptoir.parser import parse
from ptoir.printer import print_module
from tests.labelled import CASES

KERNEL = print_module(simple_kernel())
UNREAD = KERNEL.replace("pto.tabs", "pto.tnovel")
INVALID = CASES["subset-grows"].path.read_text()


def edit(pattern, replacement):
    return lambda compiled: replace(compiled, cpp=re.sub(pattern, replacement, compiled.cpp))


def answer(status, diagnostic):
    return lambda compiled: Compilation(status, diagnostic=diagnostic)


COMMENT, HARMLESS = edit("^", "// Another release.\n"), edit("return;", "pipe_barrier(PIPE_ALL); return;")
NEGATES, DOUBLES = edit("TABS", "TNEG"), edit(r"TABS\((\w+), \w+\)", r"TADD(\1, \1, \1)")
NEGATES_AFTER = edit(r"TABS(.*)", r"\g<0> pipe_barrier(PIPE_V); TNEG\1")
LOAD_RACE, STORE_RACE = edit(r"\w+_flag\(PIPE_MTE2.*", ""), edit(r"\w+_flag\(PIPE_V.*", "")
REFUSES, UNKNOWN = (
    answer("rejected", "error: no"),
    answer("rejected", "error: custom op 'pto.tabs' is unknown"),
)
ABORTS, FAULTS = answer("crashed", "SIGABRT: Assertion failed"), answer("crashed", "SIGSEGV")


def accepts(compiled):
    return Compilation("accepted", "void kernel() {}")


CHANGES = {
    # The text, OLD's edits, NEW's, what has changed, the kinds that fail and those that are excused.
    "same": (KERNEL, [NEGATES], [NEGATES, COMMENT], "same-cpp", [], []),
    "harmless": (KERNEL, [], [HARMLESS], "passes", [], []),
    "wrong": (KERNEL, [], [NEGATES], "broken", ["divergence"], []),
    "mended": (KERNEL, [NEGATES], [], "fixed", [], []),
    "as wrong": (KERNEL, [NEGATES], [NEGATES, HARMLESS], "fails-too", [], ["divergence"]),
    "otherwise wrong": (KERNEL, [NEGATES], [DOUBLES], "broken", ["divergence"], []),
    "race behind a result": (KERNEL, [NEGATES], [NEGATES, LOAD_RACE], "broken", ["race"], ["divergence"]),
    "race that was behind one": (KERNEL, [NEGATES_AFTER, LOAD_RACE], [LOAD_RACE], "fails-too", [], ["race"]),
    "race behind a race": (KERNEL, [LOAD_RACE], [LOAD_RACE, STORE_RACE], "broken", ["race"], ["race"]),
    "same crash": (KERNEL, [ABORTS], [ABORTS], "fails-too", [], ["crash"]),
    "other crash": (KERNEL, [ABORTS], [FAULTS], "broken", ["crash"], []),
    "refused": (KERNEL, [], [REFUSES], "broken", ["false-rejection"], []),
    "op dropped": (KERNEL, [], [UNKNOWN], "broken", ["false-rejection"], []),
    "op added": (KERNEL, [UNKNOWN], [ABORTS], "not-compared", [], ["crash"]),
    "check added": (INVALID, [accepts], [], "fixed", [], []),
    "check dropped": (INVALID, [], [accepts], "broken", ["verifier-escape"], []),
    "unread and same": (UNREAD, [], [], "same-cpp", [], []),
    "unread and changed": (UNREAD, [], [HARMLESS], "not-compared", [], []),
    "unread and refused": (UNREAD, [], [REFUSES], "broken", ["false-rejection"], []),
}


def checked(rows, *, has_old=True, ignores=()):
    """Check each `(text, OLD's edits, NEW's)` in one build. A kernel's name tells the compilers its row."""

    def compile_text(self, text, ours=(), **_):
        compiled = BuiltinCompiler().compile(parse(text.replace("tnovel", "tabs")))
        row = re.search(r"@row(\d+)", text)
        for each in rows[int(row[1])][1 if self.command == ("false",) else 2] if row else ():
            compiled = each(compiled)
        return compiled

    def described(harness, trial):
        cause = trial.failure.expected if trial.failure.race else f"{trial.failure.kind}-cause"
        return structs.replace(untriaged(harness, trial).record, cause=cause)

    def harness(binary, old=None):
        made = Harness(Target((binary,)), old)
        made.compiler.capabilities = Capabilities()
        return made

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Command, "compile", compile_text)
        for module in ("sifting", "baseline"):
            patch.setattr(f"ptofuzz.checking.{module}.described", described)
        texts = [re.sub(r"func @\w+", f"func @row{number}", row[0]) for number, row in enumerate(rows)]
        return check_sources(
            harness("true", harness("false") if has_old else None), texts, None, {}, ignores=ignores
        )


def kinds(findings):
    return [each.kind for each in findings]


@pytest.fixture(scope="module")
def results():
    named = zip(CHANGES, checked([*CHANGES.values()]), strict=True)
    return {name: replace(result, file=name) for name, result in named}


def test_only_what_new_broke_fails(results):
    told = {name: (it.change, kinds(it.findings), kinds(it.excused)) for name, it in results.items()}
    assert told == {name: row[3:] for name, row in CHANGES.items()}
    assert {name for name, it in results.items() if it.status == "OK"} == {
        "harmless",
        "mended",
        "check added",
    }
    assert {name for name, it in results.items() if not it.is_settled} == {"op added", "unread and changed"}
    assert "TSTORE" in results["race behind a race"].findings[0].summary


def test_the_same_cpp_claims_no_check(results):
    same = results["same"].as_json()
    assert (same["status"], same["program"], same["judged"], same["runs"]) == ("SKIP", "unchecked", False, 0)
    assert "2 with the same C++, and so not checked" in "\n".join(totals([*results.values()]))


def test_what_is_not_held_against_new_is_told(results):
    assert sifting.OLD_TOO in in_words(results["as wrong"])
    assert "OLD cannot try it: this compiler has no" in in_words(results["op added"])
    assert "must be mended" in in_words(results["check added"])
    assert "NEW refuses it: error: no" in in_words(results["unread and refused"])


def test_failures_end_grouped_by_cause_with_the_gravest_first(results):
    lines = list(totals([*results.values()]))
    assert [line for line in lines if line.startswith("== ") and "Excused" not in line] == [
        "== Wrong code",
        "== Crashes and hangs",
        "== Valid programs refused",
        "== Missing verifier checks",
    ]
    start = lines.index("== Valid programs refused")
    assert lines[start + 1].endswith("(3 files, cause false-rejection-cause)")
    assert lines[start + 2 : start + 5] == ["  refused", "  op dropped", "  unread and refused"]


def test_an_ignored_failure_is_no_pass_and_hides_no_other():
    rows = [(KERNEL, [], [NEGATES]), (KERNEL, [], [NEGATES, STORE_RACE])]
    alone, before_race = checked(rows, has_old=False, ignores=(Ignore("divergence-cause", "upstream knows"),))
    assert (alone.status, alone.findings, alone.is_settled) == ("SKIP", [], True)
    assert alone.as_json()["excused"][0]["ignore_reason"] == "upstream knows"
    assert row_of(alone).info.startswith("ignored: upstream knows\n")
    assert (before_race.status, kinds(before_race.findings)) == ("FAIL", ["race"])


def test_what_follows_from_an_ignored_race_is_ignored_with_it():
    """The load is not ordered before the store either."""
    (result,) = checked(
        [(KERNEL, [], [LOAD_RACE])], has_old=False, ignores=(Ignore("*TLOAD and TABS", "known"),)
    )
    assert (result.findings, kinds(result.excused)) == ([], ["race"])


def test_other_results_under_an_ignored_bug_are_news():
    rows = [(KERNEL, [], [NEGATES]), (KERNEL, [NEGATES], [DOUBLES])]
    brought, altered = checked(rows, ignores=(Ignore("divergence-cause", "upstream knows"),))
    assert (brought.change, brought.status, altered.status) == ("broken", "SKIP", "FAIL")

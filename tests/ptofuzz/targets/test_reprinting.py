from dataclasses import replace

import pytest

from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.configuration import OPTIONS, REPRINTED
from ptofuzz.targets.ptoas.command import Command
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.stages import SECTIONS
from ptofuzz.targets.target import Target
from ptofuzz.triage.causes.diagnosis import diagnose
from ptoir.errors import SourceError
from ptoir.parser import parse

HEADER = "// -----// IR Dump Before First (first) //----- //\n"
CASE = Case(simple_kernel("pto.texp"), options=frozenset({REPRINTED}))


@pytest.fixture
def printing(monkeypatch):
    """A harness whose ptoas is the builtin compiler, with `printer` between a text and its dump."""

    def make(printer):
        def compile_text(self, text, ours, **_):
            try:
                compilation = BuiltinCompiler().compile(parse(text))
            except SourceError as error:
                return Compilation(
                    "rejected", diagnostic=f'loc("input.pto":{error.position.line}:1): error: expected'
                )
            return replace(compilation, log=HEADER + printer(text) if OPTIONS[REPRINTED].word in ours else "")

        monkeypatch.setattr(Command, "compile", compile_text)
        harness = Harness(Target(("true",)))
        harness.compiler.capabilities = Capabilities(shows_passes=True)
        return harness

    return make


def test_a_printer_that_changes_an_op_gives_wrong_code_only_under_the_option(printing):
    harness = printing(lambda text: text.replace("pto.texp", "pto.tabs"))
    reprinted, plain = harness.run([CASE, replace(CASE, options=frozenset())])
    assert (reprinted.failure.kind, reprinted.failure.options) == ("divergence", {REPRINTED})
    assert plain.passes


def test_a_print_that_cannot_be_read_is_quoted_without_a_place_in_our_text(printing):
    harness = printing(lambda text: text.replace("pto.texp ins", "pto.texp inputs"))
    (trial,) = harness.run([CASE], build=False)
    assert trial.failure.kind == "false-rejection"
    said, line = trial.compilation.diagnostic.splitlines()
    assert said == "error: it refuses the IR that it has printed: expected"
    assert line.startswith("pto.texp inputs")


def test_a_refusal_of_our_own_text_has_the_same_cause_as_without_the_option(printing, monkeypatch):
    harness = printing(str)
    log = "Error: failed to normalize uncovered PTO tile sections."
    refusal = Compilation("rejected", diagnostic="error: operand #0 does not dominate this use", log=log)
    monkeypatch.setattr(Command, "compile", lambda *_, **__: refusal)
    monkeypatch.setattr(Command, "compile_quickly", lambda *_, **__: refusal)
    reprinted, plain = diagnose(harness, harness.run([CASE, replace(CASE, options=frozenset())], build=False))
    assert (reprinted.pass_name, reprinted.id) == (SECTIONS, plain.id)


@pytest.mark.parametrize(
    "printer", [lambda text: text, lambda text: "func.func @part() {\n}\n"], ids=["whole", "part"]
)
def test_a_true_print_passes_and_so_does_a_build_that_prints_no_whole_module_first(printing, printer):
    (trial,) = printing(printer).run([CASE], build=False)
    assert trial.passes and trial.is_rightly_accepted

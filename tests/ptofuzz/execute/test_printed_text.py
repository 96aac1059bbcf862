"""A compiler answers only for the text that it gets."""

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.near_misses import MUTATIONS, Breaker
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.target import Target
from ptoir.generations import AUGUST
from ptoir.printer import print_module


def test_a_breach_that_the_printer_loses_is_no_escape(monkeypatch):
    valid = generate(Choices.seeded(0), Profile("a3", AUGUST, wanted="pto.tadd")).module
    attempts = map(Breaker(valid, Choices.seeded(0), AUGUST).attempt, MUTATIONS["store-window"])
    harness, case = Harness(Target(faults=("tstore-window-unchecked",))), Case(next(filter(None, attempts)))
    assert harness.compile([case])[0].failure.kind == "verifier-escape"
    monkeypatch.setattr(Capabilities, "spell", lambda self, module: print_module(valid))
    (trial,) = harness.compile([case])
    assert trial.finding is None and "lost when ptofuzz prints it" in trial.skipped

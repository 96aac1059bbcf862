"""Whether a campaign can reach the ops that it is aimed at, and how often it did."""

from collections.abc import Mapping

from ptofuzz.campaign.policy import Plan, Settings
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.aim import Aim, archs_with
from ptofuzz.feedback.features import OP
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.ptoas.probing import unknown_op
from ptoir.generations import EVERY_FORM
from ptoir.types import ARCHS

_ANY_PROGRAM = OP + "func.return"


def require_reachable(settings: Settings, plan: Plan, harness: Harness) -> None:
    """Raise UsageError if no program for this compiler and these archs can have one of the ops."""
    cases = []
    for op in settings.aim.ops:
        if not (archs := archs_with(op, settings.archs, plan.syntax)):
            raise UsageError(f"--ops: {_why_not(op, settings, plan)}")
        sample = generate(Choices.seeded(op), Profile(archs[0], plan.syntax, wanted=op))
        cases.append(Case(sample.module, sample.suggestions))
    lacking: set[str | None] = set(plan.left_out)
    if cases and harness.capabilities.passed_probes is not None:
        trials = harness.without_old().run(cases, build=False)
        lacking |= {unknown_op(each.compilation) for each in trials if each.compilation}
    if names := [op for op in settings.aim.ops if op in lacking]:
        raise UsageError(f"--ops: {harness.compiler.version} does not have {', '.join(names)}")


def _why_not(op: str, settings: Settings, plan: Plan) -> str:
    others = [arch for arch in ARCHS if arch not in settings.archs]
    if able := archs_with(op, others, plan.syntax):
        return f"{op} is generated only for {able[0]}, and this campaign is for {settings.archs[0]}"
    if archs_with(op, ARCHS, EVERY_FORM):
        return f"this compiler does not read {op}, or not in a program that can be run"
    return f"the generator does not write {op}"


def aim_notes(aim: Aim, features: Mapping[str, int]) -> list[str]:
    """Say what the search was aimed at, and how many valid programs had each op in a launch."""
    notes = []
    if aim.ops:
        counts = ", ".join(f"{op} in {features.get(OP + op, 0)}" for op in aim.ops)
        notes.append(f"Aimed at ops. Of {features.get(_ANY_PROGRAM, 0)} valid programs: {counts}.")
    if aim.kinds:
        notes.append(
            f"Aimed at {', '.join(aim.kinds)}. Failures of other kinds count too, but are less sought."
        )
    return notes

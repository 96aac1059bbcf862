"""What a few runs show of one failure, whether or not its program is reduced."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from oracles.finding import LAST_USE, PLANNED, Finding
from oracles.kinds import RUN_TIME_KINDS, WRONG_RUN_KINDS
from oracles.races.circumstances import NO_EVENT_ID, NO_TRIP, SHIFTED
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.marks import with_marks_tried
from ptofuzz.execute.placement import with_placement_tried
from ptofuzz.execute.trial import Trial
from ptofuzz.programs.traits import PLUMBING, detail_traits, op_traits
from ptofuzz.targets.configuration import OPTIONS, PLANNER, SYNC, named_in, varied_options
from ptofuzz.targets.ptoas.probing import is_own_refusal
from ptofuzz.triage.blame import with_blame
from ptofuzz.triage.causes.operands import rare_operands
from ptofuzz.triage.locate import locate
from ptofuzz.triage.locate.nesting import NESTED
from ptofuzz.triage.locate.origins import OUT_OF_TURN
from ptofuzz.triage.passes import Stop, stopped_at
from ptofuzz.triage.passes.components import part_of
from ptofuzz.triage.signature import family_of, general_key
from ptofuzz.triage.site import Site
from ptoir.dialect import OPS
from ptoir.parser import parse
from reference.rules import check

SIMULATOR = "simulator"
"""A fact of each bug in pto-isa's simulator. A compiler may get the very same program wrong."""
_PIPE = re.compile(r"PIPE_(\w+)")
_CHANCE = re.compile(r"(?<=\bT)(/T)+\b|(__\d+)+")
"""Each arch has its own list of the types that an op takes, and a generated name has its own numbers."""
_TOP_FRAMES = 2


@dataclass(frozen=True)
class Diagnosis:
    trial: Trial
    place: tuple[str, ...]
    """Where and how it begins. Failures of one cause agree on this."""
    facts: frozenset[str] = frozenset()
    """What holds at the site. A reduction shows which of them the bug needs."""
    culprit: str = ""
    """The op at fault, or its family, or the pipes of a race. Empty where it is chance."""
    route: str = ""
    """An op of a race that runs on another pipe than its family, such as `TCI on V`."""
    is_decisive: bool = False
    """Whether the place alone tells the bug: one check, stack or experiment leaves no room for two."""
    site: Site | None = None
    pass_name: str | None = None
    frames: tuple[str, ...] = ()
    operands: frozenset[str] = frozenset()
    """What is rare about those of a load or a store. Without a reduction, nothing else parts its bugs."""
    pinned: frozenset[str] = frozenset()
    """The options that the user's own flags choose, and so no case has."""

    @property
    def finding(self) -> Finding:
        return self.trial.failure

    @property
    def marks(self) -> frozenset[str]:
        """All that a known cause may ask of the site."""
        return self.facts | self.racing_ops | {*filter(None, (self.culprit, self.route))}

    @property
    def racing_ops(self) -> frozenset[str]:
        spots = self.site.spots if self.site and self.finding.kind == "race" else ()
        return frozenset(spot.op for spot in spots if spot.op)

    @property
    def telling_marks(self) -> frozenset[str]:
        """Which pipes a race hits is chance, as soon as anything else sets its two ops apart."""
        if self.finding.kind != "race":
            return self.marks
        return frozenset([self.route]) if self.route else self.facts or frozenset([self.culprit]) - {""}

    @property
    def mode(self) -> frozenset[str]:
        """The options that choose among rival passes for what went wrong. Those share no code."""
        axis = SYNC if self.finding.kind == "race" else PLANNER if PLANNED in self.place else None
        return frozenset(name for name in self.trial.case.options | self.pinned if OPTIONS[name].axis == axis)

    @property
    def id(self) -> str:
        words = (*self.place, *sorted(self.telling_marks), *sorted(self.mode | self.operands))
        if not (self.site or self.is_decisive or self.marks):
            # Nothing says where it begins, so only programs of the same make may share a cause.
            module = self.trial.case.module
            words += (*sorted(op_traits(module)), *sorted(detail_traits(module)))
        return hashlib.sha256("\n".join(words).encode(errors="replace")).hexdigest()[:12]


def diagnose(harness: Harness, trials: Sequence[Trial]) -> list[Diagnosis]:
    """Diagnose trials that have a finding. Those that need further runs share builds."""
    harness = harness.without_old()
    with harness.stopwatch.stage("diagnosing"):
        trials = [with_blame(harness, each) for each in trials] if harness.target.pto_isa else list(trials)
        sites = locate(harness, trials)
        in_memory = [index for index, site in enumerate(sites) if not site or site.manner != "scalar"]
        tried = with_placement_tried(harness, [with_marks_tried(harness, trials[each]) for each in in_memory])
        latest = dict(enumerate(trials)) | dict(zip(in_memory, tried, strict=True))
        diagnoses = [
            _with_operands(harness, _of_run(trial, site))
            if trial.failure.kind in RUN_TIME_KINDS
            else _of_compilation(trial, stopped_at(harness, trial))
            for trial, site in zip(latest.values(), sites, strict=True)
        ]
        return [replace(each, pinned=_pinned(harness, each.trial)) for each in diagnoses]


def _pinned(harness: Harness, trial: Trial) -> frozenset[str]:
    passed = named_in(harness.compiler.command_line(trial.case.job))
    return passed.intersection(varied_options()) - trial.case.options


def at_first_sight(trial: Trial) -> Diagnosis:
    """Return what shows without running anything."""
    is_run = trial.failure.kind in RUN_TIME_KINDS
    return _of_run(trial, None) if is_run else _of_compilation(trial, Stop(None, (), None))


def _with_operands(harness: Harness, diagnosis: Diagnosis) -> Diagnosis:
    case, line = (
        diagnosis.trial.case,
        diagnosis.site and diagnosis.culprit in PLUMBING and diagnosis.site.spots[0].ir_line,
    )
    if not line:
        return diagnosis
    module = parse(case.text or harness.capabilities.spell(case.module), case.module.arch)
    return replace(diagnosis, operands=rare_operands(module, line))


def _of_run(trial: Trial, site: Site | None) -> Diagnosis:
    found = trial.failure
    if found.kind == "race":
        diagnosis = _of_race(trial, site)
    elif found.kind in WRONG_RUN_KINDS:
        diagnosis = _of_wrong_run(trial, site)
    else:
        diagnosis = Diagnosis(trial, (found.kind, _said(found)), culprit=_family(site), site=site)
    return replace(diagnosis, place=(SIMULATOR, *diagnosis.place)) if found.is_in_pto_isa else diagnosis


def _of_compilation(trial: Trial, stop: Stop) -> Diagnosis:
    found, (pass_name, frames, site) = trial.failure, stop
    if found.kind == "nondeterminism":  # Which ops tip an allocator is chance.
        return Diagnosis(trial, (found.kind, found.key), is_decisive=True)
    if found.kind == "verifier-escape":
        ops = [each.op for each in check(trial.case.module) if each.rule == found.key]
        culprit = "".join(family_of(op.name) for op in ops[:1] if op)
        return Diagnosis(trial, (found.kind, found.key), frozenset(), culprit, "", True, site, pass_name)
    place, culprit = (found.kind, _said(found), pass_name or "", *frames[:_TOP_FRAMES]), _family(site)
    if found.kind != "false-rejection":
        is_decisive = bool(frames) or " " in found.key  # A bare signal says nothing.
    elif trial.compilation and is_own_refusal(trial.compilation):
        is_decisive = True
    else:
        # MLIR points at whichever op a pass has left broken. The lowering has a pattern for each op.
        is_decisive = pass_name is not None and part_of(pass_name) == "passes"
        culprit = "" if is_decisive else culprit
    return Diagnosis(trial, place, frozenset(), culprit, "", is_decisive, site, pass_name, frames)


def _of_race(trial: Trial, site: Site | None) -> Diagnosis:
    found = trial.failure
    # For two ops the site says whether the skipped loop lies between them.
    is_pair = site is not None and len(site.spots) > 1
    of_launch = {NO_EVENT_ID, SHIFTED} if is_pair else {NO_EVENT_ID, SHIFTED, NO_TRIP}
    facts = (found.circumstances & of_launch).union(site.facts if site else ())
    pipes = " to ".join(_PIPE.findall(found.race.missing if found.race else ""))
    pipes = pipes if " " in pipes or not pipes else f"within {pipes}"
    return Diagnosis(trial, (found.kind, _said(found)), facts, pipes, found.key.partition(": ")[2], site=site)


def _of_wrong_run(trial: Trial, site: Site | None) -> Diagnosis:
    """A wrong address trips whichever check comes first, so the symptom counts only for want of a site."""
    found = trial.failure
    facts = found.circumstances.union(site.facts if site else ())
    if site and site.manner == "traps":
        facts -= {PLANNED}  # With addresses a program is at level3, where a compiler adds less.
    if remedies := sorted(facts & {PLANNED, LAST_USE}):
        return Diagnosis(trial, ("wrong run", *remedies), facts, site=site)
    if site is None:
        return Diagnosis(trial, (found.kind, _said(found)), facts)
    place = "wrong run", site.manner, *[_said(found)] * (site.manner == "traps")
    if NESTED in facts:  # Each of its ops is right by itself.
        return Diagnosis(trial, (*place, NESTED), frozenset([NESTED]), is_decisive=True, site=site)
    # A check that traps serves a family of ops, and which ops happen to meet is chance.
    culprit = _family(site) if site.manner == "traps" else "" if is_meeting(site) else _op(site)
    return Diagnosis(trial, place, facts, culprit, site=site)


def is_meeting(site: Site | None) -> bool:
    """Whether each op is right by itself, and one has come in the way of another."""
    return site is not None and (site.manner == "overwritten" or OUT_OF_TURN in site.facts)


def _said(finding: Finding) -> str:
    return _CHANCE.sub("", general_key(finding))


def _op(site: Site | None) -> str:
    name = site.spots[0].op if site and site.spots else ""
    return name if name in OPS else ""


def _family(site: Site | None) -> str:
    return family_of(name) if (name := _op(site)) else ""

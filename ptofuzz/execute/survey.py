"""Which ops and element types a compiler takes, so that a campaign spends its time on those."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import OLD_FAILS, Case, Trial
from ptofuzz.programs.micro_ops import conversions
from ptofuzz.programs.op_kernels import op_kernels
from ptofuzz.targets.ptoas.probing import unknown_op
from ptoir.types import Arch


@dataclass
class Survey:
    passed: int = 0
    untried: int = 0
    """For lack of time; the next run goes on with them."""
    unknown: set[str] = field(default_factory=set)
    """Ops that this version does not have."""
    failed: dict[str, Trial] = field(default_factory=dict)
    """Each is a finding."""

    @property
    def left_out(self) -> frozenset[str]:
        return frozenset((*self.unknown, *self.failed))


def survey_conversions(harness: Harness, deadline: float, most: int | None = None) -> list[Trial]:
    """Return the failures among the pre_quant cells, where a compiler can only accept or refuse micro-ops."""
    capabilities = harness.capabilities
    if not capabilities.syntax.only_verifies_micro_ops:
        return []
    cells = [cell for cell in conversions() if cell.name not in (capabilities.passed_probes or ())][:most]
    trials = harness.run((Case(cell.kernel()) for cell in cells if time.monotonic() < deadline), build=False)
    tried = zip(cells, trials, strict=False)
    harness.compiler.note_passed(
        cell.name for cell, trial in tried if not trial.finding and trial.skipped != OLD_FAILS
    )
    return [trial for trial in trials if trial.finding]


def survey_ops(harness: Harness, archs: Sequence[Arch], deadline: float) -> Survey:
    """Compile the plainest kernel of each op and element type. A wrong result is for the campaign to find."""
    if (known := harness.capabilities.passed_probes) is None:
        return Survey()
    kernels = {name: module for arch in archs for name, module in op_kernels(arch).items()}
    names = [name for name in kernels if name not in known]

    def in_time() -> Iterator[Case]:
        return (Case(kernels[name]) for name in names if time.monotonic() < deadline)

    trials = dict(zip(names, harness.run(in_time(), build=False), strict=False))
    passed = [name for name, each in trials.items() if each.compilation and each.compilation.cpp]
    survey = Survey(len(kernels) - len(names) + len(passed), len(names) - len(trials))
    for name, trial in trials.items():
        if trial.finding:
            survey.failed[name] = trial
        elif trial.compilation and (op := unknown_op(trial.compilation)):
            survey.unknown.add(op)
    if passed:
        harness.compiler.note_passed(passed)
    return survey

"""The oracles: what a verdict demands of a compiler, against what the compiler and its output did."""

from typing import NamedTuple

from compiler.results import Compilation, Execution, Run
from compiler.trace import Overlap, overlaps
from oracles.compare import first_mismatch
from oracles.diagnostics import normalize
from oracles.finding import NEGATIVE_BOUND, NEVER_ENDS, Finding
from oracles.races import check_order
from oracles.races.deadlocks import deadlock_of
from ptoir.ir import Module
from reference.results import Expectation, Judgement
from reference.rules import INVALIDATING


def check_compilation(judgement: Judgement, compilation: Compilation) -> Finding | None:
    said = compilation.diagnostic
    match compilation.status, judgement.verdict:
        case "crashed", _:
            return Finding("crash", normalize(said), "C++ or a diagnostic", said, "compiler")
        case "hung", _:
            return Finding("hang", "", "C++ or a diagnostic", said, "compiler")
        case "accepted", "invalid":
            broken = next(each for each in judgement.violations if each.grade in INVALIDATING)
            actual = f"accepted although it breaks {broken.rule}: {broken.message}"
            return Finding("verifier-escape", broken.rule, f"a refusal: {broken.message}", actual, "compiler")
        case "rejected", "valid" if not judgement.violations:
            expected = "C++: the program breaks no rule"
            return Finding("false-rejection", normalize(said), expected, f"refused: {said}", "compiler")
    return None


class Checked(NamedTuple):
    finding: Finding | None
    unchecked: tuple[tuple[str, ...], ...] = ()
    """For each launch that ran, sentences on what could not be checked of it."""


def check_execution(
    module: Module, judgement: Judgement, execution: Execution, *, orders_gm: bool = True
) -> Checked:
    """The first failure among the launches: a stop or a wrong result, else a race, else a suspicion.

    Races are far more common, and programs that compute the right result show them just as well.
    """
    if error := execution.build_error:
        return Checked(Finding("bad-cpp", normalize(error), "C++ that builds against PTO-ISA", error))
    runs = [*zip(judgement.expectations, execution.runs, strict=False)]  # The runner stops after a hang.
    findings = (_check_run(module, expectation, run) for expectation, run in runs)
    wrong = min(filter(None, findings), key=_doubts, default=None)
    if wrong and not wrong.is_suspicion:
        return Checked(wrong)
    if any(run.status == "deadlocked" for _, run in runs):
        return Checked(wrong)  # A trace that ends midway has flags without their partners.
    order = check_order(module, runs, orders_gm=orders_gm)
    unchecked = tuple(
        (*doubts, *map(doubt_of, overlaps(run.trace)))
        for doubts, (_, run) in zip(order.unchecked, runs, strict=True)
    )
    return Checked(order.finding or wrong, unchecked)


def doubt_of(overlap: Overlap) -> str:
    if overlap.is_fatal:
        return f"{_spoiling(overlap)}, but no output that is compared shows it."
    return f"Operands of {overlap.op} share bytes, and the sources leave open whether the NPU survives that."


def _spoiling(overlap: Overlap) -> str:
    return f"{overlap.op} overwrites bytes of an operand that it still needs"


def _doubts(finding: Finding) -> tuple[bool, bool]:
    """A circumstance is suspected only if no launch fails without it."""
    return finding.is_suspicion, bool(finding.circumstances)


def _check_run(module: Module, expectation: Expectation, run: Run) -> Finding | None:
    launch = expectation.launch
    circumstances = frozenset([NEGATIVE_BOUND] if expectation.has_negative_bound else [])
    names = [arg.name for arg in module.function(launch.kernel).args]
    if run.status == "deadlocked" and (deadlock := deadlock_of(expectation, run, names)):
        return deadlock
    if run.status != "finished":
        actual = NEVER_ENDS if run.status == "hung" else run.diagnostic
        return Finding(
            "fault", normalize(actual), "a run to the end", actual, launch=launch, circumstances=circumstances
        )
    mismatch = first_mismatch(names, expectation, run)
    if mismatch is None:
        return None
    spoilings = [_spoiling(each) for each in overlaps(run.trace) if each.is_fatal]
    return Finding(
        "divergence",
        "",
        f"%{mismatch.argument}[{mismatch.index}] = {mismatch.expected}",
        "; ".join([str(mismatch), *spoilings[:1]]),
        launch=launch,
        mismatch=mismatch,
        is_suspicion=expectation.is_suspicion and not mismatch.is_stray,
        circumstances=circumstances,
    )

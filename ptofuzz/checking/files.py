"""Judging files that a user brings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ptofuzz.board.reading import Given
from ptofuzz.checking.bare.files import CppCheck
from ptofuzz.checking.bare.options import NO_OPTIONS, CppOptions
from ptofuzz.checking.baseline import Baseline
from ptofuzz.checking.changes import with_change
from ptofuzz.checking.failures import failures_of
from ptofuzz.checking.outputs import Outputs, unread_case
from ptofuzz.checking.results import LOW_SHARE, MEANS_LITTLE, NOTHING_RUN, CheckResult
from ptofuzz.checking.sifting import MAY_HIDE, Sifted, sift
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.restrictions import listed
from ptofuzz.execute.run_lines import dropped_words
from ptofuzz.execute.sources import is_cpp, read_case, with_repeats
from ptofuzz.execute.trial import NOT_RUNNABLE, Case, Trial
from ptofuzz.support.ignoring import Ignores
from ptoir.errors import SourceError, Unsupported
from ptoir.parser import read_text
from ptoir.types import Arch
from reference.results import Judgement
from reference.tally import executed_share, tally

RESPELLED = "the compiler refuses the file's own spelling, and was given the program in its syntax"
_NOT_FULLY = "it was not fully checked"
_SAME = "OLD gives the same C++, so it was not checked against the reference"


class _Pending(NamedTuple):
    """A file that is to be run."""

    name: str
    case: Case
    outputs: Outputs | None


def check_sources(
    harness: Harness,
    sources: Iterable[Path | str],
    arch: Arch | None,
    inputs: Mapping[str, Any] | Given,
    *,
    strict: bool = True,
    ignores: Ignores = (),
    of_cpp: CppOptions = NO_OPTIONS,
) -> list[CheckResult]:
    """Each source is judged before the next is drawn, so an iterator may stop at a deadline.

    If the harness has an OLD, only what has changed since then is run, and only what is broken fails.
    """
    arch, new, old = harness.target.choose_arch(arch), harness.without_old(), harness.old
    entries: list[CheckResult | _Pending] = []

    def cases() -> Iterator[Case]:
        for source in sources:
            if isinstance(source, Path) and is_cpp(source):
                entries.append(CppCheck(new.runner, source, inputs, of_cpp, ignores, strict).result(arch))
                continue
            name = str(source) if isinstance(source, Path) else "<text>"
            try:
                case = read_case(source, arch, inputs, strict=strict)
            except Unsupported as error:
                result = CheckResult(name, "unsupported", reason=error.located(name))
                entries.append(_unread(result, source, arch, new, old, ignores) if old else result)
                continue
            except SourceError as error:
                entries.append(CheckResult(name, "unparsable", reason=error.located(name)))
                continue
            outputs = Outputs.of(case, new, old) if old else None
            if outputs and outputs.are_same:
                entries.append(CheckResult(name, "unchecked", reason=_SAME, change="same-cpp"))
            else:
                entries.append(_Pending(name, case, outputs))
                yield with_repeats(case, new.compiler)

    trials = iter(new.run(cases()))
    changed = [each.outputs.case for each in entries if isinstance(each, _Pending) and each.outputs]
    earlier = iter(old.run(replace(case, is_alone=True) for case in changed) if old else ())

    def settled(name: str, case: Case, outputs: Outputs | None) -> CheckResult:
        trial = next(trials)
        if old and outputs:
            result = _compared(name, new, trial, Baseline(old, next(earlier)), outputs, ignores)
        else:
            result = _result(name, trial, sift(new, failures_of(new, trial), ignores, None))
        if new.target.cpp:
            return result
        return _with_dropped(result, dropped_words(case.text or "", new.compiler.command_line(case.job)))

    return [settled(*each) if isinstance(each, _Pending) else each for each in entries]


def _with_dropped(result: CheckResult, words: list[str]) -> CheckResult:
    """A pass says nothing of an option that the file asks for and the compiler did not get."""
    if not words or not result.judged:
        return result
    sentence = f"The compiler was not given {' '.join(words)}, which the RUN line has."
    doubt = f"{_NOT_FULLY}: {sentence}" * (result.status == "OK")
    return replace(result, unchecked=[*result.unchecked, sentence], warning=result.warning or doubt)


def _compared(
    name: str, new: Harness, trial: Trial, old: Baseline, outputs: Outputs, ignores: Ignores
) -> CheckResult:
    sifted = sift(new, failures_of(new, trial), ignores, old)
    was_accepted = trial.compilation is not None and trial.compilation.status == "accepted"
    is_rightly_refused = trial.judgement.verdict == "invalid" and trial.passes and not was_accepted
    is_told = sifted.findings or is_rightly_refused or (trial.finding and not was_accepted)
    if not is_told and (refusal := outputs.broken(trial.judgement)):
        further = sift(new, [refusal], ignores, None)
        sifted = Sifted(further.findings, sifted.excused + further.excused)
    return with_change(_result(name, trial, sifted), new, trial, old)


def _unread(
    result: CheckResult, source: Path | str, arch: Arch | None, new: Harness, old: Harness, ignores: Ignores
) -> CheckResult:
    """The compilers may well read what ptofuzz cannot, which is enough to see the same C++ or a refusal."""
    outputs = Outputs.of(
        unread_case(read_text(source) if isinstance(source, Path) else source, arch), new, old
    )
    if outputs.old.text_refusal or outputs.old.compilation.status != "accepted":
        return replace(result, change="not-compared", notes=["OLD does not take it."])
    if outputs.are_same:
        return replace(result, change="same-cpp", notes=["OLD gives the same C++."])
    if refusal := outputs.broken(Judgement("unsupported", result.reason)):
        sifted = sift(new, [refusal], ignores, None)
        return replace(result, findings=sifted.findings, excused=sifted.excused, judged=True, change="broken")
    return replace(result, change="not-compared", notes=["Its C++ has changed, and could not be checked."])


def _result(name: str, trial: Trial, sifted: Sifted) -> CheckResult:
    found = sifted.findings or sifted.excused
    has_no_kernel = trial.judgement.verdict == "valid" and not (trial.case.module.kernels or found)
    skipped = trial.skipped or "it has no public function with a body to run" * has_no_kernel
    unchecked = dict.fromkeys(sentence for launch in trial.unchecked for sentence in launch)
    result = CheckResult(
        name,
        trial.judgement.verdict,
        sifted.findings,
        reason=skipped or trial.judgement.reason,
        judged=bool(found) or not skipped,
        runs=len(trial.execution.runs) if trial.execution else 0,
        unchecked=[*unchecked, *[MAY_HIDE] * bool(sifted.excused and not sifted.findings)],
        excused=sifted.excused,
        restrictions=listed(Counter(trial.restrictions)),
    )
    if trial.is_rightly_accepted and not (trial.is_runnable or found):
        return replace(
            result, unchecked=[f"{NOTHING_RUN}: {NOT_RUNNABLE}"], warning=f"{MEANS_LITTLE}: it was not run"
        )
    if not trial.was_run:
        return result
    written, compared = tally(trial.judgement.expectations)
    share = compared / written if written else None
    executed = executed_share(trial.case.module, trial.judgement.expectations)
    doubt = f"{_NOT_FULLY}: {' '.join(result.unchecked)}" * bool(result.unchecked)
    edited = "the compiler refuses it as written, and it was run as the compiler asks" * bool(
        trial.restrictions
    )
    warning = "" if found else _warning(share, executed) or doubt or edited or RESPELLED * trial.was_respelled
    return replace(result, compared_share=share, executed_share=executed, warning=warning)


def _warning(compared: float | None, executed: float) -> str:
    lacks = ["too few of its ops ran"] if executed < LOW_SHARE else []
    if compared is None:
        lacks.append("it wrote no output")
    elif compared < LOW_SHARE:
        lacks.append("too few of its outputs are defined closely enough to compare")
    return f"{MEANS_LITTLE}: {', and '.join(lacks)}" if lacks else ""

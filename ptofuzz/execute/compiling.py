"""From cases to compiled trials: the reference's verdict, the compiler's answer, and what that is worth."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from oracles.nondeterminism import check_repeat
from oracles.outcomes import check_compilation
from ptofuzz.execute.defaults import judged_with_saturation, relies_on_default
from ptofuzz.execute.restrictions import REMEDIES, Restriction, gist_of
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.programs.micro_ops import without_tiles
from ptofuzz.support.stopwatch import Stopwatch
from ptofuzz.targets.compiler import Compiled, Compiler
from ptoir.errors import SourceError
from ptoir.ir import Block, Module
from ptoir.parser import parse
from ptoir.query import fingerprint, has_micro_ops, is_on_tiles
from reference.judge import InputError, judge, judge_by_rules
from reference.results import Judgement, Violation
from reference.rules import RULES, check
from reference.rules.rule import FunctionRule

Judged = dict[object, tuple[Case, Judgement]]
"""By the identity of a case's program and inputs, which holds for as long as the case is kept here."""


class _Step(NamedTuple):
    """A refusal, and the program with its remedy as the reference and the compiler then took it."""

    restriction: Restriction
    case: Case
    judgement: Judgement
    compiled: Compiled


@dataclass(frozen=True)
class Compiling:
    compiler: Compiler
    stopwatch: Stopwatch
    is_external: bool
    """Whether only what the hardware's sources establish may be expected."""
    is_patient: bool = True
    runs_reference: bool = True
    """Without that, a valid program has no launches."""

    def judge(self, case: Case) -> Judgement:
        def of(module: Module) -> Judgement:
            if not self.runs_reference:
                return judge_by_rules(module, external=self.is_external)
            return judge(
                module,
                seed=case.seed,
                external=self.is_external,
                suggestions=case.suggestions,
                fixed=case.fixed,
            )

        with self.stopwatch.stage("reference"):
            try:
                return judged_with_saturation(case.module, lambda: self.compiler.capabilities.saturation, of)
            except InputError as error:
                if case.text:
                    raise
                return Judgement("unspecified", str(error))  # An edit of ours has outgrown the inputs.

    def compile_all(self, cases: Iterable[Case], judged: Judged, *, were_accepted: bool) -> list[Trial]:
        """Compile cases in shared calls. `judged` spares the reference the programs that it has had."""
        trials: list[Trial] = []
        queue = self.compiler.queue(is_patient=self.is_patient)
        for index, case in enumerate(map(self._for_its_back_end, cases)):
            judgement = self.judged_once(case, judged)
            # One refusal fails a shared call, so only programs that should be accepted wait for one.
            may_be_refused = judgement.verdict != "valid" or (judgement.violations and not were_accepted)
            if case.is_alone or case.repeats or may_be_refused:
                trials.append(self.compile(case, judgement))
            else:
                trials.append(Trial(case, judgement, skipped="the compiler hung on another program"))
                with self.stopwatch.stage("compiler"):
                    queue.add(index, case.job)
        with self.stopwatch.stage("compiler"):
            compiled = queue.finish()
        for index, each in compiled.items():
            trials[index] = self._trial(trials[index].case, trials[index].judgement, each)
        return trials

    def judged_once(self, case: Case, judged: Judged) -> Judgement:
        default = self.compiler.capabilities.saturation if relies_on_default(case.module) else None
        key = id(case.module), id(case.suggestions), id(case.fixed), case.seed, self.is_external, default
        if key not in judged:
            judged[key] = case, self.judge(case)
        return judged[key][1]

    def compile(self, case: Case, judgement: Judgement) -> Trial:
        """Compile a case in a call of its own."""
        if judgement.verdict == "unsupported":
            return Trial(case, judgement, skipped=judgement.reason)
        trial = self._trial(case, judgement, self._call(case))
        first = trial.compilation
        for _ in range(case.repeats if trial.passes and first and first.status == "accepted" else 0):
            again = self._call(trial.case)
            if again.compilation.status in ("crashed", "hung"):
                return self._as_it_is(trial.case, trial.judgement, again)
            if first and (difference := check_repeat(first, again.compilation)):
                return replace(trial, finding=replace(difference, options=trial.case.options))
        return trial

    def _for_its_back_end(self, case: Case) -> Case:
        """Leave out a program's tiles where micro-ops have a back end to themselves, if no rule is lost."""
        module = case.module
        if not (has_micro_ops(module) and any(map(is_on_tiles, module.walk()))):
            return case
        part = without_tiles(module) if self.compiler.capabilities.syntax.only_verifies_micro_ops else None
        if part and _rules(check(part)) == _rules(check(module)):
            return replace(case, module=part, text=None)
        return case

    def _call(self, case: Case) -> Compiled:
        with self.stopwatch.stage("compiler"):
            return self.compiler.compile(case.job, is_patient=self.is_patient)

    def _trial(self, case: Case, judgement: Judgement, compiled: Compiled) -> Trial:
        """A refusal is intended if the compiler accepts the program once more of it is written out."""
        met: tuple[Restriction, ...] = ()
        while judgement.verdict == "valid" and (step := self._past_refusal(case, judgement, compiled)):
            met += (step.restriction,)
            if (verdict := step.judgement.verdict) != "valid":
                reason = f"what the compiler asks for is {verdict}: {step.judgement.reason}"
                return Trial(case, judgement, compiled.compilation, skipped=reason, restrictions=met)
            _, case, judgement, compiled = step
        trial = self._as_it_is(case, judgement, compiled)
        return replace(trial, restrictions=met) if met and trial.is_rightly_accepted else trial

    def _past_refusal(self, case: Case, judgement: Judgement, refused: Compiled) -> _Step | None:
        """Return the first remedy with which it is accepted, or else one that gets it past this refusal."""
        further, tried = None, set()
        for remedy in REMEDIES if refused.is_own_refusal and not refused.excuse else ():
            job = remedy.apply(case.job, refused)
            if job is None or (key := (fingerprint(job.module), job.options)) in tried:
                continue
            tried.add(key)
            other = replace(case, module=job.module, options=job.options, text=job.text)
            answer = self._call(other)
            if answer.excuse or gist_of(answer.compilation) == gist_of(refused.compilation):
                continue
            restriction = Restriction.of(refused.compilation, f"It is accepted {remedy.words}.")
            step = _Step(restriction, other, written := self.judge(other), answer)
            if answer.compilation.status == "accepted":
                return step
            # A further refusal counts only if our own edit has not earned it.
            if written.verdict == "valid" and _rules(written.violations) <= _rules(judgement.violations):
                further = further or step
        return further

    def _as_it_is(self, case: Case, judgement: Judgement, compiled: Compiled) -> Trial:
        compilation = compiled.compilation
        case = case if case.options == compiled.options else replace(case, options=compiled.options)
        trial = Trial(
            case,
            judgement,
            compilation,
            skipped=compiled.excuse,
            is_runnable=compiled.is_cpp,
            orders_gm=compiled.orders_gm,
            was_respelled=compiled.was_respelled,
            was_joined=compiled.was_joined,
        )
        if compiled.excuse:
            return trial
        if not compiled.is_verdict and judgement.verdict != "valid":
            return replace(trial, skipped=f"{judgement.reason}; so it has no result to hold the C++ to")
        if compiled.declining and judgement.verdict == "valid":
            reason = "The pass of an option says that this is beyond its limits."
            restriction = Restriction.of(compilation, reason)
            return replace(
                trial, skipped=f"the compiler refused it: {restriction.message}", restrictions=(restriction,)
            )
        if found := check_compilation(judgement, compilation):
            if found.kind == "verifier-escape" and self._is_mended_by_printing(case):
                return replace(trial, skipped="what breaks its rule is lost when ptofuzz prints it")
            return replace(trial, finding=replace(found, options=case.options))
        if compilation.status != "rejected":
            return trial
        if not self.compiler.capabilities.compiles:
            return replace(trial, skipped="the compiler does not accept even the simplest kernel")
        if judgement.verdict != "valid":
            return trial
        rules = ", ".join(dict.fromkeys(each.rule for each in judgement.violations))
        trial = replace(
            trial, skipped=f"the compiler refused it, as {rules} allows: {compilation.diagnostic}"
        )
        # A refusal that points elsewhere may be a bug, which programs that keep every rule will show.
        due = [each.rule for each in judgement.violations if _concerns(each, compiled.refused_op)]
        reason = f"The ISA allows it, and the rule {''.join(due[:1])} lets a compiler refuse it."
        return replace(trial, restrictions=(Restriction.of(compilation, reason),)) if due else trial

    def _is_mended_by_printing(self, case: Case) -> bool:
        """A compiler answers only for the text that it gets."""
        try:
            printed = parse(self.compiler.capabilities.text_of(case.job), case.module.arch)
        except SourceError:
            return False
        return judge_by_rules(printed, external=self.is_external).verdict != "invalid"


def _rules(violations: Iterable[Violation]) -> set[str]:
    return {each.rule for each in violations}


def _concerns(violation: Violation, refused_op: str) -> bool:
    if isinstance(RULES[violation.rule], FunctionRule) and refused_op in ("", "func.func"):
        return True
    return violation.op is not None and any(op.name == refused_op for op in Block((violation.op,)).walk())

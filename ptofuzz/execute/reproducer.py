"""The text of a finding's `repro.pto`."""

from oracles.kinds import RUN_TIME_KINDS
from ptofuzz.execute import run_lines
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptoir.printer import print_readably

_INPUTS_BESIDE_IT = "%S/inputs.npz"


def reproducer_text(harness: Harness, trial: Trial) -> str:
    """Return a failing program for people to read, under RUN lines that fail while its bug is there."""
    found, module = trial.failure, trial.case.module
    flags = harness.compiler.command_line(trial.case.job)
    syntax = harness.capabilities.syntax.suited_to(module)
    program = run_lines.without_directives(print_readably(module, syntax))
    commands = [run_lines.TIME_LIMITED * (found.kind == "hang") + run_lines.ptoas_call(flags)]
    if found.kind == "verifier-escape":
        commands, program = run_lines.refusal_test(flags, program, found.key)
    elif found.kind in RUN_TIME_KINDS or found.kind == "nondeterminism":
        runtime = harness.target.with_clean_runtime() if found.blame == "compiler" else harness.target
        inputs = _INPUTS_BESIDE_IT if found.launch else ""
        commands.append(run_lines.judging_command(found.kind, flags, runtime, inputs))
    elif run_lines.may_be_refused(trial.judgement):
        commands = run_lines.answering_commands(found.kind, flags)
        program = run_lines.ANSWERING_CHECK + program
    return run_lines.as_run_lines(commands) + program

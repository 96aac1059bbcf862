"""The text of the test: what the bug is, the commands, the program, and its control or its inputs."""

import re
import textwrap
from contextlib import suppress
from itertools import islice
from pathlib import Path

from compiler.runner import SHIM_FAULTS
from oracles.kinds import RUN_TIME_KINDS
from ptofuzz.execute import run_lines
from ptofuzz.execute.reproduce import STEADY_TRIES
from ptofuzz.execute.trial import Case
from ptofuzz.programs.arrays import load_arrays
from ptofuzz.programs.edit.sub_tiles import with_sub_tiles_of
from ptofuzz.publish.export import held_inputs
from ptofuzz.publish.export.controls import controls
from ptofuzz.store.folders import INPUTS
from ptofuzz.store.markdown import one_line
from ptofuzz.store.reading import Stored
from ptofuzz.store.report import planted_faults
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.compiler import Compiler, Job
from ptofuzz.targets.configuration import REPRINTED, configure, named_in, varied_options
from ptofuzz.targets.target import Target
from ptofuzz.targets.versions import maker_of
from ptofuzz.triage.record import Record
from ptoir.generations import EVERY_FORM, RELEASED, Syntax, syntax_named, unreadable_part
from ptoir.ir import Module
from ptoir.parser.bounded import MAX_FILE_BYTES
from ptoir.printer import print_readably
from reference.judge import judge

_CONTROL = "// CONTROL: "
_CONTROLS_TRIED = 24
_COMMENT_WIDTH, _LONGEST_SENTENCE = 110, 300


def lit_test(stored: Stored, compiler: Compiler | None = None) -> str:
    """Return a test that fails while the bug is there. It is spelled as found, or for this compiler."""
    record, case = stored.record, stored.claim().case
    flags = record.flags or configure(case.module).words
    if REPRINTED in case.options:
        raise UsageError(
            f"{stored.folder} needs ptoas to read its own printed IR, which no exported test does"
        )
    if record.kind in RUN_TIME_KINDS or record.kind == "nondeterminism":
        passing, commands, body = _running_test(stored, case, flags)
    else:
        passing, commands, body = _compiling_test(record, case, flags, compiler)
    # One pass says little of a bug that shows now and then.
    commands *= STEADY_TRIES if record.flaky else 1
    text = f"{_heading(record, passing)}//\n{run_lines.as_run_lines(commands)}// END.\n\n{body}"
    if len(text) > MAX_FILE_BYTES:
        raise UsageError(f"the inputs of {stored.folder} are too large for a test: reduce it further")
    return text


def _running_test(stored: Stored, case: Case, flags: list[str]) -> tuple[str, list[str], str]:
    record, path = stored.record, stored.folder / INPUTS
    faults = [name for name in planted_faults(record) if name in SHIM_FAULTS and record.blame != "compiler"]
    runtime = Target(faults=tuple(faults), pto_isa=Path() if record.runtime == "simulator" else None)
    passing = (
        "It passes once ptofuzz, which has to be on PATH with g++, runs the kernel and finds nothing wrong."
    )
    if runtime.pto_isa:
        passing += f" The suite has to define {run_lines.PTO_ISA} as a checkout of pto-isa."
    if faults:
        passing += " The fault is planted by --inject below."
    if "--cxx" in record.options:
        passing += " It was found with another C++ compiler than g++, and may need --cxx below."
    inputs = held_inputs.as_comments(load_arrays(path) if path.exists() else {})
    program = spelled(case.module, stored_syntax(record, case))
    return passing, [run_lines.judging_command(record.kind, flags, runtime)], program + inputs


def _compiling_test(
    record: Record, case: Case, flags: list[str], compiler: Compiler | None
) -> tuple[str, list[str], str]:
    syntax = compiler.capabilities.syntax.suited_to(case.module) if compiler else stored_syntax(record, case)
    module = with_sub_tiles_of(case.module, syntax) if compiler else case.module
    if compiler and (part := unreadable_part(module, syntax)):
        raise UsageError(f"the finding cannot be spelled for this ptoas, which has no {part}")
    program = spelled(module, syntax)
    judgement = judge(module, external=maker_of(record.compiler) != "builtin")
    if record.kind == "verifier-escape":
        if not any(each.rule == record.key for each in judgement.violations):
            raise UsageError(f"the reproducer does not break the rule '{record.key}', so no refusal is due")
        passing = "It passes once ptoas refuses the program for that, and still compiles the control."
        commands, program = run_lines.refusal_test(flags, program, record.key)
    elif record.kind != "false-rejection" and run_lines.may_be_refused(judgement):
        passing = "It passes once ptoas gives C++ or a diagnostic, and still compiles the control."
        commands = run_lines.answering_commands(record.kind, flags)
        program = run_lines.ANSWERING_CHECK + program
    else:
        call = run_lines.TIME_LIMITED * (record.kind == "hang") + run_lines.ptoas_call(flags)
        commands = [f"{call} -o %t.cpp", "FileCheck %s < %t.cpp"]
        return "It passes once ptoas compiles the program.", commands, _check_for_output(module) + program
    control = spelled(_control(module, syntax, flags, compiler), syntax)
    extraction = f"sed -n 's|^{_CONTROL}||p' %s > %t.control.pto"
    commands += [extraction, f"{run_lines.ptoas_call(flags, '%t.control.pto')} -o %t.control.cpp"]
    return (
        passing,
        commands,
        f"{program}\n// The control breaks no rule.\n{textwrap.indent(control, _CONTROL)}",
    )


def _check_for_output(module: Module) -> str:
    """A ptoas that ends well without writing the kernel has not compiled it."""
    words = (word for kernel in module.kernels for word in re.findall("[a-z][a-z0-9_]*", kernel.name))
    return f"// CHECK: {next(words, '{{.}}')}\n"


def _control(module: Module, syntax: Syntax, flags: list[str], compiler: Compiler | None) -> Module:
    """A control that met a second bug of the compiler would fail the test for ever."""
    options = named_in(flags).intersection(varied_options())
    for control in islice(controls(module, syntax), _CONTROLS_TRIED):
        job = Job(control, options)
        if (compiler or Target().compiler()).compile(job).compilation.status == "accepted":
            return control
    raise UsageError("the compiler accepts no program like this one, so the test would have no control")


def spelled(module: Module, syntax: Syntax) -> str:
    """Printed anew, so that no comment of the finding's reaches lit."""
    return run_lines.without_directives(print_readably(module, syntax))


def stored_syntax(record: Record, case: Case) -> Syntax:
    """Return the syntax that gives the reproducer's own lines, by preference that of its release."""
    candidates = [EVERY_FORM.suited_to(case.module), *RELEASED]
    with suppress(ValueError):
        candidates.insert(0, syntax_named(record.compiler.removeprefix("ptoas ")))

    def lines(text: str) -> set[str]:
        return {re.sub(r"![\w.]+(<[^>]*>)?|\s", "", line) for line in text.split("\n")}

    stored = lines(case.text or "")
    readers = [each for each in candidates if not unreadable_part(case.module, each)] or [EVERY_FORM]
    return max(readers, key=lambda each: len(stored & lines(print_readably(case.module, each))))


def _heading(record: Record, passing: str) -> str:
    sentences = [
        record.title,
        f"Actual: {record.summary}",
        f"Expected: {record.expected}" * (record.kind != "verifier-escape"),
        record.ruling,
        f"ptofuzz found it with {record.compiler}, as {record.id}.",
    ]
    shortened = [
        textwrap.shorten(one_line(each), _LONGEST_SENTENCE, placeholder=" ...") for each in sentences
    ]
    lines = (line for each in (*shortened, passing) for line in textwrap.wrap(each, _COMMENT_WIDTH))
    return "".join(f"// {_as_plain_text(line)}\n" for line in lines)


def _as_plain_text(comment: str) -> str:
    """FileCheck also trips on a malformed directive, and the last two mark the test's own data."""
    marks = r"END\.|CHECK|LOCATED|NAMED|CONTROL:|INPUTS:"
    return run_lines.without_directives(re.sub(marks, lambda found: found[0].lower(), comment))

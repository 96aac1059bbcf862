"""A finding as a case of ptoas's `test/npu_validation` flow, so that a device can confirm it."""

import shlex
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oracles.kinds import RUN_TIME_KINDS
from ptofuzz.board.manifest import OUR_READING, Manifest
from ptofuzz.board.names import numbered_args
from ptofuzz.board.writing import Files, case_files, text_file, write_file
from ptofuzz.execute import run_lines
from ptofuzz.programs.edit.sub_tiles import with_sub_tiles_of
from ptofuzz.publish.export.board_launch import board_launch
from ptofuzz.publish.export.lit_test import spelled, stored_syntax
from ptofuzz.store.markdown import one_line
from ptofuzz.store.reading import Stored
from ptofuzz.store.report import planted_faults
from ptofuzz.support.disk import drafting
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.compiler import Compiler
from ptofuzz.targets.configuration import configure
from ptofuzz.triage.record import Record
from ptoir.generations import unreadable_part
from ptoir.ir import Function, Module
from ptoir.launch import Launch, launch_args
from ptoir.pairs import pair_of
from reference.judge import Undefined, expect
from reference.results import Expectation, Knowledge
from reference.tally import count

CASE = "repro"
_DEFINED = (Knowledge.EXACT, Knowledge.BOUNDED)


class BoardCase(NamedTuple):
    files: Files
    notes: list[str]
    """What whoever runs it has to know."""


def board_case(stored: Stored, compiler: Compiler | None = None) -> BoardCase:
    """Return a finding's files. Its kernel is spelled as found, or for this compiler."""
    record = stored.record
    if record.kind not in RUN_TIME_KINDS or record.kind == "bad-cpp":
        raise UsageError(
            f"{stored.folder} is a finding of kind {record.kind}, which shows before any kernel runs, so a "
            "board has nothing to confirm: export it as a lit test, without --board"
        )
    case = stored.claim().case
    syntax = compiler.capabilities.syntax.suited_to(case.module) if compiler else stored_syntax(record, case)
    module = with_sub_tiles_of(case.module, syntax) if compiler else case.module
    if compiler and (part := unreadable_part(module, syntax)):
        raise UsageError(f"the finding cannot be spelled for this ptoas, which has no {part}")
    module, launch, notes = board_launch(module, case.fixed)
    module = _with_entry(module, module.function(launch.kernel))
    run, is_our_reading = _expected(stored, module, launch)
    kernel, flags = module.function(launch.kernel), record.flags or configure(module).words
    outputs = _outputs(record, kernel, run)
    notes += [
        *_obstacles(module, kernel),
        *_caveats(record, outputs),
        *run.unchecked,
        *[OUR_READING] * is_our_reading,
    ]
    program = run_lines.as_run_lines([run_lines.ptoas_call(flags)]) + spelled(module, syntax)
    files = case_files(module, run, outputs, CASE, Manifest(finding=record.id, is_our_reading=is_our_reading))
    files[f"{CASE}.pto"] = text_file(program)
    files["README.md"] = text_file(_readme(record, module, kernel, flags, notes))
    return BoardCase(files, notes)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder, and nothing is overwritten: name a new one")


def write_case(folder: Path, case: BoardCase) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with drafting(folder) as draft:
        for name, content in case.files.items():
            write_file(draft / name, content)
        for name in case.files:
            (draft / name).rename(folder / name)


def _expected(stored: Stored, module: Module, launch: Launch) -> tuple[Expectation, bool]:
    """Return the run, and whether it needs our own choices, as a finding against the builtin compiler may."""
    runs = {}
    for is_ours in (False, True):
        try:
            runs[is_ours] = expect(module, launch, external=not is_ours)
        except Undefined as error:
            if is_ours and not runs:
                raise UsageError(f"{stored.folder} has no defined result on its inputs: {error}") from None
        if is_ours in runs and count([runs[is_ours]], *_DEFINED):
            return runs[is_ours], is_ours
    return runs[min(runs)], min(runs)


def _with_entry(module: Module, kernel: Function) -> Module:
    """Among several functions, the flow launches the first that is marked as an entry."""
    if len(module.functions) == 1 or pair_of(module, kernel):
        return module
    return replace(
        module, functions=tuple(replace(each, is_entry=each is kernel) for each in module.functions)
    )


def _outputs(record: Record, kernel: Function, run: Expectation) -> list[str]:
    """Return the buffers with a defined result, and those that the bug writes though the kernel does not."""
    wrong = (record.mismatch.argument, *record.mismatch.others) if record.mismatch else ()
    return [
        name
        for index, expected in run.buffers.items()
        if (name := kernel.args[index].name) in wrong
        or any(np.isin(each.knowledge, _DEFINED).any() for each in expected.ranges)
    ]


def _obstacles(module: Module, kernel: Function) -> list[str]:
    """Return what keeps the flow's generator from launching the kernel."""
    found = [
        f"The flow passes only pointers and scalars, so %{arg.name} needs a launcher written by hand."
        for arg, passed in zip(kernel.args, launch_args(kernel), strict=False)
        if arg is not passed
    ]
    if (pair := pair_of(module, kernel)) and (pair.cube.name, pair.vector.name) != (
        f"{(stem := pair.cube.name.removesuffix('_aic'))}_aic",
        f"{stem}_aiv",
    ):
        found.append("The flow joins two functions only if they are named NAME_aic and NAME_aiv.")
    return found


def _caveats(record: Record, outputs: list[str]) -> list[str]:
    caveats = {
        "The kernel has no defined output, so a device can show only a hang or a fault.": not outputs,
        "A race may show on a device only now and then, so a legal result does not refute it.": (
            record.kind == "race"
        ),
        "It comes from a planted fault, which no real compiler has.": planted_faults(record),
        "It was found on pto-isa's CPU simulator, which a device does not use.": record.runtime
        == "simulator",
    }
    return [sentence for sentence, holds in caveats.items() if holds]


def _readme(record: Record, module: Module, kernel: Function, flags: list[str], notes: list[str]) -> str:
    compiling = run_lines.ptoas_call(flags, f"{CASE}.pto").replace("%%", "%")
    soc = "Ascend950" if module.arch == "a5" else "Ascend910B1"
    choice = f" --function {shlex.quote(kernel.name)}" * (len(module.kernels) > 1)
    facts = [one_line(each) for each in (record.title, f"Actual: {record.summary}", *notes)]
    arguments = (
        f"{number}  %{one_line(arg.name)} : {arg.type}" for number, arg in numbered_args(kernel).items()
    )
    return _README.format(
        id=record.id,
        facts=textwrap.indent("\n".join(facts), "    "),
        arguments=textwrap.indent("\n".join(arguments), "    "),
        compiling=compiling,
        soc=soc,
        choice=choice,
        case=CASE,
    )


_README = """\
# ptofuzz finding {id}

{facts}

## Run it on a board

In this folder, with `$FLOW` for ptoas's `test/npu_validation`, and your board's SoC version:

    {compiling} -o {case}-pto.cpp
    python3 $FLOW/scripts/generate_testcase.py --input {case}-pto.cpp --soc-version {soc}
    npu_validation/{case}/run.sh

The run fails if the device's outputs are not a legal result, which confirms the finding. To see where:

    ptofuzz compare {case}.pto{choice} --inputs . --outputs npu_validation/{case}

## Files

{arguments}

| File | Holds |
|---|---|
| `vN.bin` | The Nth argument before the run. The flow writes an output over it |
| `input_vN.bin` | A copy of that, for each output |
| `golden_vN.bin` | The output that is expected |
| `undefined_vN.bin` | A byte for each element: 1 where any value is legal |
| `bounds_vN.npz` | The `index` of each inexact element, and its `low` and `high`. All others are exact |
| `ptofuzz.json` | The sizes, the scalars and the number of blocks |
| `{case}_golden.py` | Writes those files again, and puts their launch into `main.cpp` and `launch.cpp` |
| `{case}_compare.py` | Holds the outputs to them, with NumPy alone |

With a launcher of your own, pass what `ptofuzz.json` says, write each output over its `vN.bin`, and run
`python3 {case}_compare.py`.
"""

"""The launches that one kernel is held to, with an account of those that were left out."""

from collections.abc import Sequence
from typing import NamedTuple

from numpy.random import Generator

from ptoir.cores import placement
from ptoir.ir import Function
from ptoir.launch import Buffer, Launch, block_queries, parameters
from reference.inputs.bindings import InputError, Suggestion, bind
from reference.inputs.runs import Chooser
from reference.inputs.sizes import likely_sizes
from reference.inputs.teams import Widening, steered_ops, widenings
from reference.interpreter.buffers import Contents
from reference.interpreter.cells import PresetCells
from reference.interpreter.errors import Deadlock, Exhausted, OutOfBuffer, Undefined
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.results import Expectation
from reference.tally import defines_an_output, writes_only_undefined

_UNDEFINED = "A launch that was asked for is not run, since its behaviour is undefined."
_TOO_LONG = "A launch that was asked for is not run, since it passes a limit of the reference."
_UNREACHED = "Some ops are not run, since each launch found to reach them is undefined or too long."
_ALONE = "Only {}=1 is run, since each launch that was tried with more is undefined or never lets them meet."
_GAVE_UP = "No output of @{} is compared, since the reference can bound none on the inputs that it tried."
_MISREAD = "Some launches are not run, since {} would read a matrix tile with the wrong pitch in them."


class Launches(NamedTuple):
    expectations: Sequence[Expectation]
    left_out: Sequence[str]
    """Sentences on the launches that are missing."""
    refusal: str = ""
    """Why the kernel has no launch at all."""


class _Search(NamedTuple):
    expectations: list[Expectation]
    left_out: list[str]
    fault: Undefined | None


def launches_of(
    program: Program, kernel: Function, suggestions: Sequence[Suggestion], fixed: Suggestion, rng: Generator
) -> Launches:
    """Return a launch for each suggestion, or else those of a search. Raises InputError on a short array.

    Launches in which an op's result is open are a last resort, for what no other launch can show.
    """
    program.doubted.clear()
    program.misreads.clear()
    found, left_out, fault = _search(program, kernel, suggestions, fixed, rng)
    if program.doubted and (left_out or not found):
        tolerant = Program(program.module, external=program.external, is_tolerant=True)
        again = _search(tolerant, kernel, suggestions, fixed, rng)
        if defines_an_output(again.expectations) or not found:
            # Suggestions give the same launches again, while a search may now miss the sound ones.
            found, left_out = [*(() if suggestions else found), *again.expectations], again.left_out
    if not found and isinstance(fault, OutOfBuffer):
        raise InputError(f"an array is too small: {fault}")
    if not found:
        refusal = f"every run of @{kernel.name} is undefined: {fault}"
        return Launches((), [f"@{kernel.name} is not run, since no launch of it is defined."], refusal)
    # With no output to compare, the launches are still checked for traps, stray writes and races.
    is_unexplained = writes_only_undefined(found) and not any(each.unchecked for each in found)
    if is_unexplained and not any(_is_own_doing(program, kernel, each.launch) for each in found):
        left_out.append(_GAVE_UP.format(kernel.name))
    return Launches(found, [*left_out, *map(_MISREAD.format, sorted(program.misreads))])


def _search(
    program: Program, kernel: Function, suggestions: Sequence[Suggestion], fixed: Suggestion, rng: Generator
) -> _Search:
    args = parameters(program.module, kernel)
    found: list[Expectation] = []
    left_out: list[str] = []
    fault = None
    for suggestion in suggestions:
        runs = Chooser(program, kernel, bind(args, suggestion, fixed), rng).one()
        found += runs.expectations
        if not runs.expectations:
            fault = runs.fault
            left_out.append(_TOO_LONG if isinstance(runs.fault, Exhausted) else _UNDEFINED)
            if isinstance(runs.fault, Exhausted):
                break
    if found and not writes_only_undefined(found):
        return _Search(found, left_out, None)
    if suggestions and not placement(program.module, kernel).is_one_core:
        # A search on several cores takes seconds, and what an edit has broken between them no input mends.
        return _Search(found, left_out, fault)
    searched = Chooser(program, kernel, bind(args, {}, fixed), rng).several()
    found = searched.expectations or found
    for sizes in likely_sizes(kernel):
        if not sizes.keys() <= fixed.keys():
            found = Chooser(program, kernel, bind(args, sizes, fixed), rng).one().expectations + found
    for widening in (each for each in widenings(program.module, kernel) if each.name not in fixed):
        wider = _wider(program, kernel, widening, fixed, rng)
        if widening.is_owed and found and not wider:
            left_out.append(_ALONE.format(widening.name))
        found = found + wider
    if set(searched.reached).difference(*(each.executed for each in found)):
        left_out.append(_UNREACHED)
    return _Search(found, left_out, searched.fault)


def _wider(
    program: Program, kernel: Function, widening: Widening, fixed: Suggestion, rng: Generator
) -> list[Expectation]:
    """Return the first of these launches in which the cores do meet, if the kernel has ops for that."""
    args = parameters(program.module, kernel)
    meetings = {op for op in steered_ops(program.module, kernel) if op.name in widening.meetings}
    for count in widening.counts:
        runs = Chooser(program, kernel, bind(args, {widening.name: count}, fixed), rng).one()
        if any(not meetings or not meetings.isdisjoint(each.executed) for each in runs.expectations):
            return runs.expectations
        if not isinstance(runs.fault, Deadlock):
            break  # More of them can only help one that waits for a peer.
    return []


def _is_own_doing(program: Program, kernel: Function, launch: Launch) -> bool:
    """Return whether a launch would define an output if the kernel had set all the tile memory it reads."""
    preset = Program(program.module, external=program.external, is_tolerant=True, tile_cells=PresetCells)
    args = [Contents(arg) if isinstance(arg, Buffer) else arg for arg in launch.args]
    run = Run(preset, kernel, [*args, *(launch.block[query.name] for query in block_queries(program.module))])
    return not run.fault and defines_an_output([run.expectation()])

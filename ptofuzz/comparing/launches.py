"""The launch that a user's files describe, run on the reference. No input that matters is made up."""

from collections.abc import Mapping, Set
from functools import partial
from typing import NamedTuple

from ptofuzz.board.inputs import is_same
from ptofuzz.board.raw_files import unlike
from ptofuzz.board.reading import Inputs, Outputs
from ptofuzz.board.spans import refuse_wider, view_spans
from ptofuzz.programs.arrays import from_arrays
from ptofuzz.support.errors import UsageError
from ptoir.ir import Function, Module
from ptoir.launch import BLOCKS, Argument, Buffer, launch_args
from ptoir.query import op_names
from reference.explain import Outcome, Problem, run_launch

_OF_THE_BLOCK = ("get_block_idx", "get_block_num")
_OF_ROOM = frozenset({"tmp-form", "ring-room"})
"""The rules that only fear for an op's room, on no firm ground. They leave what it computes clear."""


class Launched(NamedTuple):
    outcome: Outcome
    given: Mapping[str, Argument]
    lost: Set[str]
    """The buffers that the kernel writes, and whose files may no longer hold what went in."""
    doubt: Problem | None
    """The first breach of such a rule, past which the launch was run."""


def launched(inputs: Inputs, outputs: Outputs) -> Launched:
    """Raises UsageError if the result depends on something that the inputs lack."""
    module, kernel = inputs.module, inputs.kernel
    given = from_arrays(module, kernel, inputs.arrays)
    _require_blocks(module, kernel, given)
    sizes = {name: each.size for name, each in (given | outputs.buffers).items() if isinstance(each, Buffer)}
    run = partial(run_launch, module, kernel, sizes=sizes, external=not inputs.said.is_our_reading)
    outcome, lost, doubt = run(given), set[str](), None
    if outcome.problem and outcome.problem.rule in _OF_ROOM:
        further = run(given, waived=_OF_ROOM)
        # Any other fault but that of a buffer's length may come of that breach.
        if not (further.problem and further.problem.is_kernels_fault and not further.problem.argument):
            doubt, outcome, run = outcome.problem, further, partial(run, waived=_OF_ROOM)
    # To learn whether such a buffer reaches an output would take many runs, and it nearly always does.
    if absent := [name for name in outcome.missing if name in outcome.consulted and name not in sizes]:
        raise inputs.missing(absent[0])
    if outcome.expectation:
        written = (
            kernel.args[index].name for index, each in outcome.expectation.buffers.items() if each.ranges
        )
        lost = _exposed(inputs, outputs).intersection(written)
    if lost:
        given = {name: each for name, each in given.items() if name not in lost}
        outcome = run(given)
    for name in outcome.needed:
        raise _overwritten(name, inputs) if name in lost else inputs.missing(name)
    if outcome.problem:
        _require_length(outcome.problem, inputs, outputs)
    return Launched(outcome, given, lost, doubt)


def require_types(launch: Launched, inputs: Inputs, outputs: Outputs) -> None:
    """Raise if a raw file of no declared length has wider elements, which only the launch's reach shows."""
    for arg in launch_args(inputs.kernel):
        reached = launch.outcome.reached.get(arg.name)
        for origins, buffers in ((inputs.origins, launch.given), (outputs.origins, outputs.buffers)):
            file, buffer = origins.get(arg.name, ""), buffers.get(arg.name)
            is_raw = file.lower().endswith(".bin") and arg.name not in inputs.said.sizes
            if reached and is_raw and isinstance(buffer, Buffer):
                refuse_wider(file, arg, buffer, "the kernel uses", reached)


def _exposed(inputs: Inputs, outputs: Outputs) -> set[str]:
    """Return the buffers whose inputs the device's results may have replaced."""
    is_one_file = is_same(inputs.source, outputs.source) and str(inputs.source) in inputs.origins.values()
    return {*(outputs.buffers if is_one_file else inputs.overwritten)}


def _require_blocks(module: Module, kernel: Function, given: Mapping[str, Argument]) -> None:
    """One block in place of several would leave the others' outputs unjudged, or call them strays."""
    asked = [name for name in _OF_THE_BLOCK if f"pto.{name}" in op_names(module)]
    if BLOCKS not in given and not given.keys() >= {*asked}:
        raise UsageError(
            f"@{kernel.name} asks for its block, and nothing says how many blocks ran: give --arg {BLOCKS}=N"
        )


def _require_length(problem: Problem, inputs: Inputs, outputs: Outputs) -> None:
    """Passing the end of a buffer is the kernel's fault only if the buffer is known to be whole."""
    name, held, needed = problem.argument, problem.given_bytes, problem.needed_bytes
    if name is None or held is None or needed is None:
        return
    span = view_spans(inputs.module, inputs.kernel).get(name)
    if span and held >= span:
        return
    arg = next(each for each in launch_args(inputs.kernel) if each.name == name)
    if name in inputs.origins:
        raise inputs.too_short(name, needed // arg.pointer.element.size)
    raise unlike(outputs.origins[name], arg, held, "the kernel needs", needed)


def _overwritten(name: str, inputs: Inputs) -> UsageError:
    return UsageError(
        f"the result depends on what %{name} held before the launch, but {inputs.origins[name]} may hold the "
        "device's output by now. Give --inputs a copy that was made before the board ran"
    )

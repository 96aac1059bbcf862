"""From a kernel and a device's files to a `Comparison`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ptofuzz.board.blocks import block_notes, over_blocks, with_block_arg
from ptofuzz.board.names import numbered_args
from ptofuzz.board.reading import Inputs, Outputs, Source, read_inputs, read_outputs
from ptofuzz.checking.evaluating import chosen_kernel
from ptofuzz.comparing import gaps
from ptofuzz.comparing.blaming import Blaming
from ptofuzz.comparing.goldens import golden_notes, golden_verdict, goldens_of
from ptofuzz.comparing.launches import Launched, launched, require_types
from ptofuzz.comparing.outputs import Observed, in_common, size_of
from ptofuzz.comparing.results import Comparison, ConcernedOp, Explanation
from ptofuzz.execute.defaults import with_saturation
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import read_case
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.locate.quoting import Quoter
from ptoir.errors import SourceError
from ptoir.ir import Function
from ptoir.launch import Buffer
from ptoir.types import Arch
from reference.explain import Origin, Problem

_MOST_ORIGINS = 4
"""Of the causes of undefined outputs that are told."""


class Request(NamedTuple):
    source: Path | str
    """The kernel's file, or its text."""
    inputs: Source
    outputs: Source
    numbers: Mapping[str, Any]
    skipped: Sequence[str]
    """The arguments whose outputs are not to be judged."""
    function: str | None
    arch: Arch | None


def compare_launch(request: Request, target: Target) -> Comparison:
    file = str(request.source) if isinstance(request.source, Path) else "<text>"
    try:
        case = read_case(request.source, target.choose_arch(request.arch), {})
    except SourceError as error:
        raise UsageError(error.located(file)) from None
    harness = Harness(target)
    module = with_saturation(case.module, lambda: harness.capabilities.saturation)
    kernel = chosen_kernel(module, request.function)
    skipped = {_name_of(kernel, each) for each in request.skipped}
    inputs = over_blocks(read_inputs(module, kernel, request.inputs, request.numbers, request.outputs))
    module, kernel = inputs.module, inputs.kernel
    case = replace(case, module=with_block_arg(case.module, kernel.name, kernel.block_arg))
    outputs = read_outputs(module, kernel, request.outputs, inputs)
    goldens = goldens_of(inputs, request.outputs)
    launch = launched(inputs, outputs)
    scalars = {
        name: f"{number} ({inputs.origins[name]})"
        for name, number in launch.given.items()
        if not isinstance(number, Buffer)
    }
    if kernel.block_arg is not None:
        scalars[kernel.args[kernel.block_arg].name] = "each block's own number"
    begun = Comparison(file, kernel.name, None, scalars=scalars, unchecked=gaps.of_inputs(inputs, launch))
    quoter = Quoter(module, case.text or "", Listing(""))
    if problem := launch.outcome.problem:
        return _without_result(begun, problem, quoter)

    device, golden = (_observed(each, launch, skipped) for each in (outputs, goldens))
    if device.wrong:
        require_types(launch, inputs, outputs)
    absent = gaps.absent_outputs(device, outputs, skipped)
    pitches = _pitches(inputs)
    verdicts = device.verdicts(outputs.origins, pitches)
    legal = False if device.wrong else True if any(each.compared for each in verdicts) else None
    blaming = Blaming(harness, case, device)
    found = _in_doubt(launch.doubt, quoter, device) if launch.doubt else blaming.explanation()
    found = _with_undefined(found, blaming, launch.outcome.origins, device, golden)
    unchecked = (
        *begun.unchecked,
        *block_notes(inputs, has_strays=any(each.stray for each in verdicts)),
        *outputs.notes,
        *goldens.notes,
        *absent,
        *gaps.of_outputs(device, verdicts, launch, outputs),
        *found.unchecked,
    )
    of_golden = golden_verdict(golden, device, goldens.origins, pitches)
    return replace(
        begun,
        legal=legal,
        blame=found.blame,
        reason=found.reason or gaps.nothing_compared(verdicts, absent) * (legal is None),
        ops=found.ops,
        reproduced=found.reproduced,
        outputs=verdicts,
        golden=of_golden,
        warning=gaps.warning(verdicts, has_absent=bool(absent)) if legal else "",
        notes=[*golden_notes(of_golden, verdicts), *found.notes],
        unchecked=[*dict.fromkeys(unchecked)],
    )


def _name_of(kernel: Function, key: str) -> str:
    """Return the name of the argument that a user means by a name or by `vN`."""
    names = {number: arg.name for number, arg in numbered_args(kernel).items()}
    names |= {arg.name: arg.name for arg in kernel.args}
    if (name := names.get(key.removeprefix("%"))) is None:
        known = ", ".join(arg.name for arg in kernel.args)
        raise UsageError(f"@{kernel.name} has no argument '{key}' to skip; it has {known}")
    return name


def _observed(outputs: Outputs, launch: Launched, skipped: set[str]) -> Observed:
    expectation, module = launch.outcome.expectation, outputs.inputs.module
    assert expectation is not None
    names = {index: outputs.inputs.kernel.args[index].name for index in expectation.buffers}
    buffers = {
        index: outputs.buffers[name]
        for index, name in names.items()
        if name in outputs.buffers.keys() - skipped
    }
    return Observed(
        module, expectation, buffers, {index for index in names if names[index] not in launch.given}
    )


def _pitches(inputs: Inputs) -> dict[str, int]:
    """Return the length of the rows of each array that has rows."""
    shapes = {name: np.shape(array) for name, array in inputs.arrays.items()}
    return {name: shape[-1] for name, shape in shapes.items() if len(shape) > 1 and shape[-1] > 1}


def _without_result(begun: Comparison, problem: Problem, quoter: Quoter) -> Comparison:
    ops = _concerned(problem, quoter)
    if not problem.is_kernels_fault:
        return replace(begun, reason=f"The reference cannot give this launch a result: {problem}.", ops=ops)
    rule = f" It breaks the rule {problem.rule}." * bool(problem.rule)
    reason = f"This launch has no defined result: {problem}.{rule}"
    return replace(begun, blame="kernel", reason=reason, ops=ops)


def _in_doubt(doubt: Problem, quoter: Quoter, device: Observed) -> Explanation:
    """No compiler answers for a kernel that breaks a rule, and the rule is too unsure to blame the kernel."""
    breach = f"The kernel breaks the rule {doubt.rule}, which a device may or may not mind: {doubt}."
    if device.wrong:
        reason = f"{breach} Mend that first: until then, the compiler cannot be judged."
        return Explanation(None, reason, _concerned(doubt, quoter))
    return Explanation(unchecked=[f"{breach} It did no harm to these outputs, but may on other inputs."])


def _concerned(problem: Problem, quoter: Quoter) -> list[ConcernedOp]:
    return [ConcernedOp.at(quoter.spot(problem.op, None), "The first op concerned")] if problem.op else []


def _with_undefined(
    found: Explanation, blaming: Blaming, origins: Sequence[Origin], device: Observed, golden: Observed
) -> Explanation:
    """If nothing is illegal, the kernel answers for undefined outputs, unless the golden agrees on them."""
    differing = device.differing(golden)
    ours = [
        (origin, elements)
        for origin in origins
        if origin.kind != "scratch"
        if (elements := {index: each for index, each in origin.elements.items() if index in device.buffers})
    ]
    notes = [f"{size_of(elements):,} elements are undefined: {origin.message}." for origin, elements in ours]
    for place, (origin, elements) in enumerate(() if device.wrong else ours):
        unlike = size_of(in_common(elements, differing))
        if origin.is_kernels_fault and (unlike or not elements.keys() <= golden.buffers.keys()):
            reason = f"{notes.pop(place)} Any value is legal there, and it may change from run to run."
            reason += f" The golden differs in {unlike:,} of them." * bool(unlike)
            ops = blaming.concerned(origin.op, "The first op concerned")
            found = replace(found, blame="kernel", reason=reason, ops=ops)
            break
    return replace(found, notes=[*notes[:_MOST_ORIGINS], *found.notes])

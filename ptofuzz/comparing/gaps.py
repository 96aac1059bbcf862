"""What a comparison could not check, in sentences, so that no pass says more than was seen."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from ptofuzz.board.reading import Inputs, Outputs
from ptofuzz.checking.results import LOW_SHARE
from ptofuzz.checking.wording import percent
from ptofuzz.comparing.launches import Launched
from ptofuzz.comparing.outputs import Observed
from ptofuzz.comparing.results import OutputVerdict
from ptofuzz.support.errors import UsageError
from ptoir.launch import RANK_STRIDE, Buffer
from reference.tally import defines_an_output

_SUSPICION = "Some expected values rest on the ISA's documents alone, so a difference may be our error."


def of_inputs(inputs: Inputs, launch: Launched) -> list[str]:
    assumed = launch.outcome.assumed
    doubted = sorted(inputs.overwritten & launch.outcome.consulted) if launch.outcome.problem else []
    return [
        *inputs.notes,
        *(
            f"{inputs.origins[name]} was read as an input, but may hold the device's output."
            for name in doubted
        ),
        *(f"{name} was not given, and is taken to be {assumed[name]}." for name in assumed),
    ]


def absent_outputs(device: Observed, outputs: Outputs, skipped: Set[str]) -> list[str]:
    """Name the outputs that are not judged. Raises UsageError if that could make a wrong launch pass."""
    sentences = []
    for index, buffer in device.expectation.buffers.items():
        name, alone = (
            outputs.inputs.kernel.args[index].name,
            replace(device.expectation, buffers={index: buffer}),
        )
        if index in device.buffers or not defines_an_output([alone]):
            continue
        if name in skipped:
            cause = "it is skipped"
        elif name in outputs.not_copied:
            cause = "the host code does not read it back"
        elif device.wrong:
            cause = "the outputs lack it"
        else:
            raise UsageError(f"{outputs.missing(name)}. If it is no output of yours, pass --skip {name}")
        sentences.append(f"The kernel writes %{name}, which was not judged, since {cause}.")
    return sentences


def of_outputs(
    device: Observed, verdicts: Sequence[OutputVerdict], launch: Launched, outputs: Outputs
) -> Iterator[str]:
    expectation, inputs = device.expectation, outputs.inputs
    indices = {arg.name: index for index, arg in enumerate(inputs.kernel.args)}
    for each in verdicts:
        name, index = each.argument, indices[each.argument]
        after, expected, ranks = device.buffers[index], expectation.buffers[index], expectation.launch.ranks
        size = (after.size - (ranks - 1) * RANK_STRIDE) * ranks // expected.element.size
        if index in device.unknown and (kept := size - each.written - expected.scratch):
            cause = "may have been overwritten" if name in launch.lost else "was not given"
            yield f"{kept:,} elements of %{name} should keep their values, but its input {cause}."
        if isinstance(before := launch.given.get(name), Buffer) and before.has_bytes_of(after):
            yield (
                f"%{name} equals its input: the board has not run there, the device left it alone, "
                "or the inputs were saved after the run."
            )
        if name in launch.lost and each.wrong and not any(data.any() for _, data in after.segments):
            yield f"%{name} is all zeros, as it may have been before the launch: has the board run there?"
        if each.undefined:
            yield f"{each.undefined:,} elements of %{name} are undefined, so any value passes there."
        if each.loose:
            yield f"{each.loose:,} elements of %{name} have bounds so wide that a wrong value may pass."
    yield from expectation.unchecked
    yield from [_SUSPICION] * (expectation.is_suspicion and bool(device.wrong))


def warning(verdicts: Sequence[OutputVerdict], *, has_absent: bool) -> str:
    """Say why a legal result means little, if it does."""
    shares = {each.argument: each.compared / each.written for each in verdicts if each.written}
    low = ", ".join(f"{percent(share)} of %{name}" for name, share in shares.items() if share < LOW_SHARE)
    lacks = [f"only {low} is defined closely enough to compare"] * bool(low)
    lacks += ["not all that the kernel writes was judged"] * has_absent
    return f"this pass means little: {', and '.join(lacks)}" if lacks else ""


def nothing_compared(verdicts: Sequence[OutputVerdict], absent: Sequence[str]) -> str:
    if not verdicts:
        return " ".join(absent) or "On these inputs the kernel writes none of the outputs that were given."
    return "None of the outputs is defined closely enough to compare."

"""A golden script's outputs, which are held to the reference like a device's."""

from collections.abc import Iterator, Mapping, Sequence

from ptofuzz.board.reading import Inputs, Outputs, Source, read_goldens
from ptofuzz.comparing.outputs import Observed, size_of
from ptofuzz.comparing.results import GoldenVerdict, OutputVerdict
from ptofuzz.support.errors import UsageError


def goldens_of(inputs: Inputs, outputs: Source) -> Outputs:
    """Goldens that do not fit the kernel must not keep the device's outputs from being judged."""
    try:
        return read_goldens(inputs.module, inputs.kernel, [*filter(None, (outputs, inputs.source))], inputs)
    except UsageError as error:
        note = f"The golden does not fit the kernel, and was not judged: {error}"
        return Outputs(inputs, None, notes=(note if note.endswith("?") else f"{note}.",))


def golden_verdict(
    golden: Observed, device: Observed, sources: Mapping[str, str], pitches: Mapping[str, int]
) -> GoldenVerdict | None:
    if not golden.buffers:
        return None
    verdicts = golden.verdicts(sources, pitches)
    legal = False if golden.wrong else True if any(each.compared for each in verdicts) else None
    return GoldenVerdict(legal, verdicts, size_of(device.differing(golden)))


def golden_notes(golden: GoldenVerdict | None, device: Sequence[OutputVerdict]) -> Iterator[str]:
    """Yield what follows for a test that holds the device to this golden."""
    if golden is None:
        return
    right = {each.argument for each in device if each.compared and not each.wrong}
    names = ", ".join(f"%{each.argument}" for each in golden.outputs if each.wrong and each.argument in right)
    if names:
        yield f"For {names} the device is right, and the golden script is wrong or computes something else."
    elif golden.legal is False and not golden.differing:
        yield "The golden has the device's very bytes, so it is wrong in the same way."
    elif golden.legal and golden.differing and not any(each.wrong for each in device):
        yield (
            f"The device and the golden differ in {golden.differing:,} elements, and both are legal. "
            "A test that fails on this asks for more than the kernel defines."
        )

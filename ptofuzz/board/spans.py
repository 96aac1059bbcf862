"""How long a kernel's text says that a buffer is, and whether a longer file holds a wider type."""

from pathlib import Path

import numpy as np

from ptofuzz.board.raw_files import broken, unlike
from ptoir.ir import Function, Module, Value
from ptoir.launch import Buffer, Bytes
from ptoir.query import literals
from ptoir.types import Scalar
from reference.numerics.formats import decode, dtype_of, integer_range

_SAMPLE_BYTES = 1 << 16
_ORDINARY = 1e12
_FEWEST = 8
"""Fewer elements than this may look wider by chance, as the i32 pair 5, 0 does."""


def view_spans(module: Module, kernel: Function) -> dict[str, int]:
    """Return the bytes that an argument's views span, for those that only views of a fixed shape reach."""
    known = literals(kernel)
    spans: dict[Value, list[int | None]] = {arg: [] for arg in kernel.args}
    for op in kernel.body.walk():
        for arg in spans.keys() & op.operands:
            shape, strides = op.all("shape"), op.all("strides")
            is_fixed = op.name == "pto.make_tensor_view" and known.keys() >= {*shape, *strides}
            steps = ((known[size] - 1) * known[stride] for size, stride in zip(shape, strides, strict=False))
            spans[arg].append(int(1 + sum(steps)) * arg.pointer.element.size if is_fixed else None)
    return {
        arg.name: max(filter(None, each))
        for arg, each in spans.items()
        if each and all(span is not None and span > 0 for span in each)
    }


def check_length(file: Path, arg: Value, buffer: Buffer, span: int | None) -> list[str]:
    """Hold a file whose size nothing declares to the kernel's views, and return a note if it is longer."""
    element = arg.pointer.element
    if buffer.size % element.size or not buffer.size:
        if span:
            raise unlike(file, arg, buffer.size, "the kernel's view of it spans", span)
        raise broken(file, arg, buffer.size)
    if not span or buffer.size <= span:
        return []
    refuse_wider(file, arg, buffer, "the kernel's view of it spans", span)
    sizes = unlike(file, arg, buffer.size, "the kernel's view of it spans", span, f"It is read as {element}")
    return [f"{sizes}."]


def refuse_wider(file: object, arg: Value, buffer: Buffer, user: str, used: int) -> None:
    """Raise if a raw file has one number of a wider type for each element of the `used` bytes."""
    element = arg.pointer.element
    if wider := _wider_type(buffer.segments[0].data, element, used):
        advice = f"It reads as {wider}: save it as {element}, or cut it to {used} bytes if it is that already"
        raise unlike(file, arg, buffer.size, user, used, advice)


@np.errstate(invalid="ignore")
def _wider_type(data: Bytes, element: Scalar, span: int) -> str | None:
    """Return the type of a file that has as many elements as its view, but wider ones, such as NumPy's own.

    The length alone does not tell, since the flow makes some files twice as long as they need be.
    """
    width, rest = divmod(data.size * element.size, span)
    is_wider = not rest and width > element.size and width in (4, 8)
    if not is_wider or span < _FEWEST * element.size or not (sample := data[:_SAMPLE_BYTES]).any():
        return None
    if not element.is_float:
        least, greatest = integer_range(element) if element.kind != "coded" else (0, 255)
        wide = sample.view(f"i{width}")
        return f"int{width * 8}" if least <= wide.min() and wide.max() <= greatest else None
    own = decode(sample.view(dtype_of(element)), element)
    is_noise = not _is_ordinary(own) or not own[:: width // element.size].any()
    return f"float{width * 8}" if is_noise and _is_ordinary(sample.view(f"f{width}")) else None


def _is_ordinary(numbers: np.ndarray) -> bool:
    sizes = np.abs(numbers[numbers != 0])
    return bool(((sizes > 1 / _ORDINARY) & (sizes < _ORDINARY)).all())

"""The bytes that an operand may name, as ranges that err on the wide side."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from compiler.flow import Flow
from compiler.passes.lower_rings import DIRECTION_OF_ENTRY
from compiler.rings import CONSUMER_LOCS, local_bytes
from compiler.scales import lies_beside_operand, side_of
from compiler.storage import (
    box,
    byte_size,
    dense_pitch,
    footprint,
    pitch_axis,
    round_up,
    slot_of,
    slot_stride,
)
from compiler.windows import view_of
from ptoir.ir import Op, Value
from ptoir.rings import Direction, consumer_buffer, has_global_entries
from ptoir.types import Pointer, Scalar, Tile, View

ANYWHERE = (-(1 << 64), 1 << 64)


class Span(NamedTuple):
    memory: str | Value
    """A space, or a pointer argument of a kernel: those never overlap."""
    start: int
    end: int


class Spans:
    def __init__(self, flow: Flow, is_called: bool) -> None:
        self.flow = flow
        # A caller may pass one pointer twice, and an integer may be any address.
        self._pointers_alias = is_called or any(
            op.name in ("pto.castptr", "pto.inttoptr")
            and isinstance(op.result.type, Pointer)
            and op.result.type.space == "gm"
            and not isinstance(op["src"].type, View)
            for op in flow.ops
        )
        self._found: dict[Value, tuple[Span, ...]] = {}
        self._takers: dict[Value, list[Op]] = {}
        """The pops and allocs that may move each root to a slot of a ring."""
        for entry, ops in flow.rebound.items():
            for root in flow.roots(entry):
                if not isinstance(root.type, Pointer):
                    self._takers.setdefault(root, []).extend(ops)

    @cached_property
    def shared(self) -> tuple[Span, ...]:
        """All that another core can reach. On a5 a move may write its peer's tiles."""
        pointers = (value for op in self.flow.ops for value in op.operands if isinstance(value.type, Pointer))
        in_gm = (span for pointer in pointers if pointer.pointer.space == "gm" for span in self.of(pointer))
        locs = CONSUMER_LOCS.values() if self.flow.arch == "a5" else ()
        return (*dict.fromkeys(in_gm), *(Span(loc, *ANYWHERE) for loc in locs))

    def of_slots(self, init: Op, direction: Direction) -> tuple[Span, ...]:
        """Where the popped entries of a ring lie. Which slot one has is known only at run time."""
        if has_global_entries(init):
            area = init["gm"]
            return self.shared if isinstance(area.type, Scalar) else tuple(self._wholes(area))
        # A lowered op may go against its ring's direction, for which there is no buffer.
        buffer = consumer_buffer(init, direction)
        start = self.flow.constant(buffer) if buffer else None
        bounds = ANYWHERE if start is None else (start, start + local_bytes(init))
        return (Span(CONSUMER_LOCS[direction], *bounds),)

    def of(self, value: Value) -> tuple[Span, ...]:
        if value not in self._found:
            origins = self.flow.origins(value) if value in self.flow.incoming else (value,)
            self._found[value] = tuple(span for origin in origins for span in self._of_origin(origin))
        return self._found[value]

    def _of_origin(self, value: Value) -> Iterator[Span]:
        op = self.flow.definitions.get(value)
        if lies_beside_operand(value):
            yield Span(f"{side_of(value.tile)} scales", *ANYWHERE)
        elif op is not None and op.name == "pto.alloc_tile":
            yield from self._whole(value)
        elif op is not None and (part := self._part(op)) and self._stays(value):
            yield part
        else:
            yield from self._wholes(value)

    def _stays(self, value: Value) -> bool:
        return not self._takers or self._takers.keys().isdisjoint(self.flow.roots(value))

    def _wholes(self, value: Value) -> Iterator[Span]:
        return (span for root in self.flow.roots(value) for span in self._whole(root))

    def _whole(self, root: Value) -> Iterator[Span]:
        for op in self._takers.get(root, ()):
            yield from self.of_slots(self.flow.definitions[op["ring"]], op.attrs[DIRECTION_OF_ENTRY])
        if isinstance(root.type, Pointer):
            is_apart = root.type.space == "gm" and not self._pointers_alias
            yield Span(root if is_apart else root.type.space, *ANYWHERE)
            return
        for start in self.flow.constants(self.flow.definitions[root].all("addr")):
            bounds = ANYWHERE if start is None else (start, start + footprint(root))
            yield Span(slot_of(root).loc, *bounds)

    def _part(self, op: Op) -> Span | None:
        if op.name in ("pto.subset", "pto.subview"):
            return self._lines(op)
        if op.name == "pto.multi_tile_get":
            return self._slot(op)
        return self._window(op) if op.name == "pto.partition_view" else None

    def _slot(self, op: Op) -> Span | None:
        base, *spares = self.flow.constants(self.flow.definitions[op["src"]].all("addr"))
        if base is None or spares or (slot := self.flow.constant(op["slot"])) is None:
            return None
        start = base + slot * slot_stride(op.result.tile)
        return Span(op.result.tile.loc, start, start + byte_size(op.result.tile))

    def _lines(self, op: Op) -> Span | None:
        """The whole lines of an allocation that a sub-tile crosses."""
        alloc = self.flow.definitions.get(op["src"])
        if alloc is None or alloc.name != "pto.alloc_tile" or len(alloc.all("addr")) != 1:
            return None
        parent: Tile = alloc.result.tile
        across = 1 - pitch_axis(parent)
        base, first = self.flow.constants((alloc["addr"], op[("row", "col")[across]]))
        if base is None or first is None:
            return None
        line = dense_pitch(parent) * parent.element.size
        count = round_up(op.result.tile.shape[across], box(parent)[across])
        return Span(parent.loc, base + first * line, base + (first + count) * line)

    def _window(self, op: Op) -> Span | None:
        """From the first element of a constant window to its last."""
        view = view_of(self.flow, op.result)
        type: View = op.result.view
        if view is None or self._pointers_alias or view["src"] not in self.flow.function.args:
            return None
        first = last = 0
        for axis in zip(op.all("offsets"), op.all("sizes"), view.all("strides"), strict=True):
            offset, size, stride = self.flow.constants(axis)
            if offset is None or size is None or stride is None or stride < 0:
                return None
            first += offset * stride
            last += (offset + size - 1) * stride
        return Span(view["src"], first * type.element.bits // 8, -(-(last + 1) * type.element.bits // 8))

"""Which values may name the same bytes."""

from collections import defaultdict
from typing import NamedTuple

from ptofuzz.programs.edit.editor import Editor, with_attrs
from ptofuzz.programs.edit.flow import ALLOCATIONS, Flow
from ptoir.ir import Function, Op, Value
from ptoir.op_table import USAGE
from ptoir.query import PLACING
from ptoir.types import I64, EventArray, LocalArray, MultiTile, Pointer, Struct, Tile, Vector
from reference.geometry.rings import RESERVATION_ALIGNMENT
from reference.geometry.slots import slot_type, spanned_bytes
from reference.geometry.tiles import PLANNING_ALIGNMENT

ANYWHERE = 1 << 62


class Place(NamedTuple):
    space: str
    owner: Value | None = None
    """The argument or tile that has these bytes to itself, if one is known to."""
    start: int = 0
    end: int = ANYWHERE

    def overlaps(self, other: "Place") -> bool:
        if self.space != other.space or (self.owner and other.owner and self.owner is not other.owner):
            return False
        return self.start < other.end and other.start < self.end

    def holds(self, other: "Place") -> bool:
        return self.start <= other.start and other.end <= self.end


def place_of(flow: Flow, value: Value) -> Place:
    """The bytes of the whole tile or buffer that a value is a view of."""
    root = flow.root(value)
    origin = flow.definition.get(root)
    if origin and origin.name in ALLOCATIONS:
        match flow.numbers(origin, "addr"):
            case ():
                return Place(slot_type(root).loc, root)
            case (int(start),):
                return Place(slot_type(root).loc, None, start, start + spanned_bytes(root))
    if origin and _is_entry(flow, root, origin):
        return Place("ring" if isinstance(root.type, Tile) else "gm", root)
    if isinstance(root.type, EventArray | LocalArray | Struct | Vector):
        return Place("stack", root if origin and not origin.regions else None)
    space = slot_type(root).loc if isinstance(root.type, Tile | MultiTile) else "gm"
    if isinstance(root.type, Pointer):
        space = root.type.space
    return Place(space, root if root in flow.function.args else None)


def _is_entry(flow: Flow, value: Value, origin: Op) -> bool:
    """Whether a tile or a view names a slot of a ring."""
    binders = (op for op in flow.users[value] if op.get("dst") is value)
    return any(USAGE[op.name].effect == "receives" for op in (origin, *binders))


def with_addresses_completed(function: Function) -> Function:
    """If some tiles have an `addr`, give the others one above them."""
    placing = (op for op in function.body.walk() if op.name in PLACING)
    if len({_is_placed(op) for op in placing}) < 2:
        return function
    return with_addresses(function)


def _is_placed(op: Op) -> bool:
    return "addr" in op.roles or op.attrs.get("auto") is False


def with_addresses(function: Function) -> Function:
    give_addresses(editor := Editor(Flow(function)))
    return editor.finish()


def reserved_bytes(function: Function, loc: str) -> int:
    """Return how much of a space a function sets aside for rings."""
    sizes = (op.attrs["size"] for op in function.body.walk() if op.attrs.get("location") == loc)
    return sum(size + -size % RESERVATION_ALIGNMENT for size in sizes)


def aligned(address: int, loc: str) -> int:
    return address + -address % PLANNING_ALIGNMENT[loc]


def give_addresses(editor: Editor) -> None:
    """Give each tile and each reservation that has no address bytes that no other has."""
    flow = editor.flow
    tops: dict[str, int] = defaultdict(int)
    for op in sorted(flow.named(*ALLOCATIONS, "pto.reserve_buffer"), key=lambda op: not _is_placed(op)):
        if op.name == "pto.reserve_buffer":
            loc, top = op.attrs["location"], tops[op.attrs["location"]]
            base = op.attrs.get("base", 0) if _is_placed(op) else top + -top % RESERVATION_ALIGNMENT
            editor.replace(op, with_attrs(op, auto=False, base=base))
            tops[loc] = max(top, base + op.attrs["size"])
            continue
        tile = slot_type(op.result)
        if "addr" not in op.roles:
            start = aligned(tops[tile.loc], tile.loc)
            editor.update(op, addr=editor.constant(start, I64))
            tops[tile.loc] = start + spanned_bytes(op.result)
        elif (end := place_of(flow, op.result).end) != ANYWHERE:
            tops[tile.loc] = max(tops[tile.loc], end)

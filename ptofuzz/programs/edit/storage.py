"""Which values may name the same bytes."""

from collections import defaultdict
from typing import NamedTuple

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import ALLOCATIONS, Flow
from ptoir.ir import Function, Value
from ptoir.types import I64, EventArray, LocalArray, MultiTile, Pointer, Struct, Tile, Vector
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
    if isinstance(root.type, EventArray | LocalArray | Struct | Vector):
        return Place("stack", root if origin and not origin.regions else None)
    space = slot_type(root).loc if isinstance(root.type, Tile | MultiTile) else "gm"
    if isinstance(root.type, Pointer):
        space = root.type.space
    return Place(space, root if root in flow.function.args else None)


def with_addresses_completed(function: Function) -> Function:
    """If some tiles have an `addr`, give the others one above them."""
    placing = (op for op in function.body.walk() if op.name in (*ALLOCATIONS, "pto.tassign"))
    if len({"addr" in op.roles for op in placing}) < 2:
        return function
    return with_addresses(function)


def with_addresses(function: Function) -> Function:
    give_addresses(editor := Editor(Flow(function)))
    return editor.finish()


def aligned(address: int, loc: str) -> int:
    return address + -address % PLANNING_ALIGNMENT[loc]


def give_addresses(editor: Editor) -> None:
    """Give each tile that has no `addr` bytes that no other has."""
    flow = editor.flow
    tops: dict[str, int] = defaultdict(int)
    for op in sorted(flow.named(*ALLOCATIONS), key=lambda op: "addr" not in op.roles):
        tile = slot_type(op.result)
        if "addr" not in op.roles:
            start = aligned(tops[tile.loc], tile.loc)
            editor.update(op, addr=editor.constant(start, I64))
            tops[tile.loc] = start + spanned_bytes(op.result)
        elif (end := place_of(flow, op.result).end) != ANYWHERE:
            tops[tile.loc] = max(tops[tile.loc], end)

"""The rule that a left, right or acc tile is read with the pitch that it was written with (ruling 15)."""

from collections.abc import Iterator
from functools import cached_property

from ptoir.ir import Block, Op, Value
from ptoir.types import Tile
from reference.geometry.pitches import Access, Extents, accesses, inner_axis
from reference.geometry.tiles import box, byte_size
from reference.rules.cube import PRODUCTS
from reference.rules.facts import Facts
from reference.rules.rule import AXES, DATA_OPS, Breach, differ, exceeds, function_rule, pto, types_of
from reference.rules.tiles import VALID_ROLES

_SUB_TILES = pto("subset subview")
_READERS = frozenset((*pto("tstore tmov textract tinsert"), *pto("tpush tpush_to_aiv"), *PRODUCTS))


class _MatrixTiles:
    """What the text of one function says of its matrix tiles, and of the ops that write them."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._accesses: dict[Op, list[Access]] = {}

    def accesses(self, op: Op) -> list[Access]:
        if op not in self._accesses:
            row, col = self.facts.offsets(op) if op.name == "pto.textract" else (0, 0)
            self._accesses[op] = accesses(
                op, self.facts.arch, lambda role: self._valid(op[role]), (row or 0, col or 0)
            )
        return self._accesses[op]

    def _valid(self, value: Value) -> Extents:
        """The valid shape, where a `?` takes its constant from `alloc_tile` if no op can change it."""
        stated, alloc = value.tile.valid, self.facts.made_by(value, "pto.alloc_tile")
        if None not in stated or alloc is None:
            return stated
        if not all(use.name in DATA_OPS or use.name in _SUB_TILES for use in self.facts.uses[value]):
            return stated
        rows, cols = (
            self.facts.constant(alloc.get(role)) if size is None else size
            for size, role in zip(stated, VALID_ROLES, strict=True)
        )
        return rows, cols

    def root(self, value: Value) -> Op | None:
        """The `alloc_tile` of a tile or sub-tile."""
        maker = self.facts.definitions.get(value)
        if maker is not None and maker.name in _SUB_TILES:
            return self.root(maker["src"])
        return self.facts.made_by(value, "pto.alloc_tile")

    @cached_property
    def _spans(self) -> dict[Op, tuple[int, int, Block]]:
        """For each op: its number in the text, the number after its last nested op, and its block."""
        numbers = {op: number for number, op in enumerate(self.facts.ops)}
        blocks = [self.facts.function.body, *(block for op in self.facts.ops for block in op.regions)]
        return {
            op: (numbers[op], numbers[op] + 1 + sum(len(list(each.walk())) for each in op.regions), block)
            for block in blocks
            for op in block.ops
        }

    def candidates(self, reader: Op, root: Op) -> Iterator[Op]:
        """The ops whose data a read may meet: the last write that is sure to run, and those that may follow.

        It yields nothing if no write comes before the read.
        """
        ops, at = self.facts.ops, self._spans[reader][0]
        end, is_written = len(ops), False
        for number in range(at - 1, -1, -1):
            if self._may_write(ops[number], root):
                is_written = True
                yield ops[number]
                spans = (self._spans[op] for op in self._spans[ops[number]][2].ops)
                if holder := next((span for span in spans if span[0] <= at < span[1]), None):
                    end = holder[1]
                    break
        if is_written:
            yield from (op for op in ops[at + 1 : end] if self._may_write(op, root))

    def _may_write(self, op: Op, root: Op) -> bool:
        target = op.get("dst") if op.name in DATA_OPS else None
        if target is None or not isinstance(target.type, Tile) or target.type.loc != root.result.tile.loc:
            return op.name == "func.call"
        other = self.root(target)
        if other is None or other is root:
            return True
        if "addr" not in root.roles and "addr" not in other.roles:
            return False
        start, other_start = (self.facts.constant(each.get("addr")) for each in (root, other))
        if start is None or other_start is None:
            return True
        return -byte_size(other.result.tile) < other_start - start < byte_size(root.result.tile)

    def _are_one_tile(self, first: Op, second: Op) -> bool:
        """Whether two `alloc_tile` ops name the same elements, as level3 code does from op to op."""
        tile, other = first.result.tile, second.result.tile
        start, other_start = (self.facts.constant(each.get("addr")) for each in (first, second))
        is_alike = (tile.shape, tile.element.size) == (other.shape, other.element.size)
        return first is second or (is_alike and start is not None and start == other_start)

    def other_pitch(self, writer: Op, value: Value, root: Op, pitch: int) -> int | None:
        """The pitch with which an op writes several lines of `value`, if it is known not to be `pitch`."""
        write = next((each for each in self.accesses(writer) if each.is_write), None)
        owner = write and self.root(writer["dst"])
        if not write or not owner or not self._are_one_tile(root, owner):
            return None
        takes_all = value is root.result and self._valid(value) == value.tile.shape
        if writer["dst"] not in (value, owner.result) and not takes_all:
            return None
        written = write.pitch(owner.result.tile)
        return written if differ(written, pitch) and _crosses_lines(write, writer["dst"].tile) else None


def _crosses_lines(access: Access, tile: Tile) -> bool:
    """Whether an access is known to reach a second line of boxes, without which its pitch has no effect."""
    outer = 1 - inner_axis(tile)
    return exceeds(access.extent[outer], box(tile)[outer])


def _misread(tiles: _MatrixTiles, reader: Op, read: Access) -> str | None:
    value = reader[read.role]
    root = tiles.root(value)
    pitch = root and read.pitch(root.result.tile)
    if not root or not pitch or not _crosses_lines(read, value.tile):
        return None
    message = None
    for writer in tiles.candidates(reader, root):
        written = tiles.other_pitch(writer, value, root, pitch)
        if written is None:
            return None
        message = message or (
            f"it steps through {read.role} by {pitch} {AXES[inner_axis(value.tile)]}, "
            f"but {writer.name} lays it out by {written}: {types_of(reader, read.role)}"
        )
    return message


@function_rule("matrix-pitch", "ruling", "A left, right or acc tile is read as it was laid out")
def matrix_pitch(facts: Facts) -> Breach | None:
    tiles = _MatrixTiles(facts)
    for op in facts.ops:
        for access in tiles.accesses(op) if op.name in _READERS else ():
            if not access.is_write and (message := _misread(tiles, op, access)):
                return f"{op.name}: {message}", op
    return None

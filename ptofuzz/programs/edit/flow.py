"""Where the values of a function come from and where they go."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.ir import Block, Function, Op, Value
from ptoir.op_table import ops_that, ops_tied_by
from ptoir.op_table.columns import WRITTEN_ROLES
from ptoir.types import Scalar, Tile

Number = int | Value
"""An integer operand: its number if it is a constant."""

_DERIVED = ops_that("views")
TILE_VIEWS = tuple(name for name in _DERIVED if OPS[name].result == "tile")
SUB_TILES = tuple(name for name in ops_tied_by("part") if name in TILE_VIEWS)
ALLOCATIONS = ("pto.alloc_tile", "pto.alloc_multi_tile")
CHOOSERS = ("pto.multi_tile_get", *ops_that("chooses", "rebinds"))
"""The ops whose result names bytes that may be known only at run time."""
TRANSFERS = ops_tied_by("window")
ACC_EXITS = tuple(name for name, spec in OPS.items() if "reluPreMode" in spec.attrs)
"""The ops on tiles that can take data out of the accumulator, and convert it on the way."""
LOOPS = ops_that("loops")
TERMINATORS = ops_that("ends", "jumps")
SYNC = ops_that("synchronizes")
UPDATES = ops_that("updates")


def is_data(op: Op) -> bool:
    return OPS[op.name].family in DATA_FAMILIES


def is_tile(value: Value) -> bool:
    return isinstance(value.type, Tile)


def inputs(op: Op) -> list[Value]:
    """The operands whose contents an op reads."""
    pairs = zip(op.operands, op.roles, strict=True)
    return list(dict.fromkeys(value for value, role in pairs if role not in WRITTEN_ROLES))


def results_in_memory(op: Op) -> list[Value]:
    """The operands that an op writes for others to read, which leaves out its scratch space."""
    pairs = zip(op.operands, op.roles, strict=True)
    return [
        value for value, role in pairs if role in WRITTEN_ROLES and role not in ("tmp", "scratch", "executed")
    ]


def transfer_roles(op: Op) -> tuple[str, str]:
    """Return the roles of the tile and of the window in a `tload` or `tstore`."""
    return ("dst", "src") if op.name == "pto.tload" else ("src", "dst")


def transfer_tile(op: Op) -> Value:
    return op[transfer_roles(op)[0]]


class Flow:
    """An index of one function: where each op stands, and what defines and uses each value."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.ops: list[Op] = []
        self.block: dict[Op, Block] = {}
        self.parent: dict[Op, Op | None] = {}
        self.definition: dict[Value, Op] = {}
        self.owner: dict[Value, Op] = {}
        """The op whose region has this argument."""
        self.users: dict[Value, list[Op]] = defaultdict(list)
        self._visit(function.body, None)
        self.order = {op: index for index, op in enumerate(self.ops)}
        self.literals = {op.result: op.attrs["value"] for op in self.named("arith.constant")}

    def _visit(self, block: Block, parent: Op | None) -> None:
        for op in block.ops:
            self.ops.append(op)
            self.block[op], self.parent[op] = block, parent
            self.definition.update(dict.fromkeys(op.results, op))
            for operand in op.operands:
                self.users[operand].append(op)
            for region in op.regions:
                self.owner.update(dict.fromkeys(region.args, op))
                self._visit(region, op)

    @property
    def values(self) -> list[Value]:
        return [*self.function.args, *self.definition, *self.owner]

    @property
    def tiles(self) -> list[Tile]:
        return [value.tile for value in self.values if is_tile(value)]

    @property
    def variables(self) -> list[Value]:
        """The scalars that are used and are no constants."""
        scalars = (value for value in self.values if isinstance(value.type, Scalar))
        return [value for value in scalars if self.users[value] and value not in self.literals]

    def named(self, *names: str) -> list[Op]:
        return [op for op in self.ops if op.name in names]

    def number(self, value: Value) -> Number:
        return int(self.literals[value]) if value in self.literals else value

    def numbers(self, op: Op, *roles: str) -> tuple[Number, ...]:
        return tuple(self.number(value) for role in roles if role in op.roles for value in op.all(role))

    def enclosing(self, op: Op) -> Iterator[Op]:
        """The ops that hold this one, innermost first."""
        while parent := self.parent[op]:
            yield (op := parent)

    def following(self, op: Op) -> Op:
        """The next op of its block; after the last op of a section, the next after the section."""
        ops = self.block[op].ops
        return ops[ops.index(op) + 1] if op is not ops[-1] else self.following(next(self.enclosing(op)))

    def always_precedes(self, first: Op, second: Op) -> bool:
        blocks = [self.block[op] for op in (second, *self.enclosing(second))]
        return self.order[first] < self.order[second] and self.block[first] in blocks

    def visible(self, writers: Sequence[Op], reader: Op, covers: Callable[[Op], bool]) -> list[Op]:
        """Return the writers whose data a read may see: the last that covers it, and those after that."""
        covering = [op for op in writers if self.always_precedes(op, reader) and covers(op)]
        start = self.order[covering[-1]] if covering else 0
        # A later write comes round again, in a loop that does not itself fill the tile first.
        loops = {op for op in self.enclosing(reader) if op.name in LOOPS and self.order[op] >= start}
        since = range(start, self.order[reader])
        return [op for op in writers if self.order[op] in since or loops.intersection(self.enclosing(op))]

    def lineage(self, value: Value) -> list[Value]:
        """A tile, window or pointer, then what it is a view of, and so on."""
        op = self.definition.get(value)
        return [value, *self.lineage(op["src"])] if op and op.name in _DERIVED else [value]

    def root(self, value: Value) -> Value:
        return self.lineage(value)[-1]

    def valid_shape(self, tile: Value, at: Op) -> tuple[Number, ...] | None:
        """The valid rows and columns of a tile just before an op, if the text shows them."""
        setters = [op for op in self.users[tile] if op.name == "pto.set_validshape"]
        earlier = [op for op in setters if self.always_precedes(op, at)]
        source = earlier[-1] if earlier else self.definition.get(tile)
        if source and source.name in ("pto.multi_tile_get", "pto.tassign") and None in tile.tile.valid:
            source = self.definition.get(source["src"])
        found: list[Number] = []
        for extent, role in zip(tile.tile.valid, ("valid_row", "valid_col"), strict=True):
            if extent is not None:
                found.append(extent)
            elif source and role in source.roles:
                found.append(self.number(source[role]))
            else:
                return None
        return tuple(found)

"""Where the values of a function come from, through branches, loops and aliases."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ptoir.blocks import BRANCHES, ENTRY, jumps, labelled
from ptoir.cores import SECTIONS, Kind
from ptoir.dialect import DATA_FAMILIES, OPS, TILE_SELECT
from ptoir.ir import Block, Function, Module, Op, Value
from ptoir.types import Extent

DATA_OPS = frozenset(name for name, spec in OPS.items() if spec.family in DATA_FAMILIES)

ALLOCATIONS = ("pto.alloc_tile", "pto.alloc_multi_tile")

COPIES = ("pto.comm.tput", "pto.comm.tget")
STAGES = ("tmp", "scratch")
"""The roles of the tiles that a copy between ranks passes its data through."""

ALIASES = frozenset(
    f"pto.{name}"
    for name in ("make_tensor_view", "partition_view", "addptr", "subset", "subview", "treshape", "bitcast")
) | {"pto.multi_tile_get"}


def _edges(op: Op) -> Iterator[tuple[Iterable[Value], Iterable[Value]]]:
    """Pairs of the values that an op with regions defines and those that may flow into them."""
    if op.name == "scf.if":
        for arm in op.regions:
            yield op.results, arm.ops[-1].operands
    elif op.name == "scf.for":
        (body,) = op.regions
        for sources in (op.all("init"), body.ops[-1].operands):
            yield body.args[1:], sources
            yield op.results, sources
    elif op.name == "scf.while":
        before, after = op.regions
        yield before.args, op.operands
        yield before.args, after.ops[-1].operands
        yield after.args, before.ops[-1].all("values")
        yield op.results, before.ops[-1].all("values")
    elif op.name == "scf.execute_region":
        blocks = {ENTRY: op.regions[0], **dict(labelled(op.regions[0]))}
        for last in (block.ops[-1] for block in blocks.values()):
            if last.name in BRANCHES:
                yield from ((blocks[label].args, values) for label, values in jumps(last))
            else:
                yield op.results, last.operands


class Flow:
    def __init__(self, function: Function, module: Module) -> None:
        self.function = function
        self.module = module
        self.arch = module.arch
        self.ops = tuple(function.body.walk())
        self.definitions = {result: op for op in self.ops for result in op.results}
        self.incoming: dict[Value, list[Value]] = {}
        """For each value that control flow merges, those that it may be a copy of."""
        self._roots: dict[Value, tuple[Value, ...]] = {}
        self._integers: dict[Value, int] = {}
        for op in self.ops:
            if op.name == "arith.constant" and not op.result.scalar.is_float:
                self._integers[op.result] = op.attrs["value"]
            elif op.name == "pto.reserve_buffer" and "base" in op.attrs:
                self._integers[op.result] = op.attrs["base"]
            elif op.name == TILE_SELECT:
                self.incoming[op.result] = [op["lhs"], op["rhs"]]
            elif op.regions:
                for targets, sources in _edges(op):
                    for target, source in zip(targets, sources, strict=True):
                        self.incoming.setdefault(target, []).append(source)

    @cached_property
    def used(self) -> set[Value]:
        return {value for op in self.ops for value in op.operands}

    @cached_property
    def users(self) -> dict[Value, list[Op]]:
        found: dict[Value, list[Op]] = {}
        for op in self.ops:
            for value in op.operands:
                found.setdefault(value, []).append(op)
        return found

    @cached_property
    def rebound(self) -> dict[Value, list[Op]]:
        """The tiles and views that a lowered pop or alloc moves to a slot of a ring, with those ops."""
        found: dict[Value, list[Op]] = {}
        for op in self.ops:
            if op.name in ("pto.tpop", "pto.talloc"):
                found.setdefault(op["dst"], []).append(op)
        return found

    @cached_property
    def resized(self) -> list[Value]:
        """The tiles whose valid shape an op changes. A copy between ranks leaves that of its last piece."""
        stages = (op[role] for op in self.ops if op.name in COPIES for role in STAGES if role in op.roles)
        targets = (op["src"] for op in self.ops if op.name == "pto.set_validshape")
        return [*targets, *(tile for tile in stages if None in tile.tile.valid)]

    @cached_property
    def guards(self) -> dict[Op, Kind | None]:
        """The kind of core that the nearest section, or else the function, puts each op on."""
        found: dict[Op, Kind | None] = dict.fromkeys(self.ops, self.function.kernel_kind)
        for section in (op for op in self.ops if op.name in SECTIONS):
            found |= dict.fromkeys(section.regions[0].walk(), SECTIONS[section.name])
        return found

    @cached_property
    def blocks(self) -> dict[Op, Block]:
        """The innermost block of each op."""
        blocks = (self.function.body, *(region for op in self.ops for region in op.regions))
        return {op: block for block in blocks for op in block.ops}

    @cached_property
    def positions(self) -> dict[Op, int]:
        """The index of each op in `ops`."""
        return {op: position for position, op in enumerate(self.ops)}

    def constant(self, value: Value) -> Extent:
        """The number behind an integer `arith.constant`, or the base of a reservation."""
        return self._integers.get(value)

    def constants(self, values: Iterable[Value]) -> tuple[Extent, ...]:
        return tuple(map(self._integers.get, values))

    def _sources(self, value: Value, through: frozenset[str]) -> Sequence[Value]:
        op = self.definitions.get(value)
        return (op["src"],) if op is not None and op.name in through else self.incoming.get(value, ())

    def ancestors(self, value: Value, through: frozenset[str] = ALIASES) -> list[Value]:
        """A value and all that it derives from, by merges and as the `src` of the named ops."""
        found = [value]
        seen = {value}
        for current in found:
            for source in self._sources(current, through):
                if source not in seen:
                    seen.add(source)
                    found.append(source)
        return found

    def origins(self, value: Value, through: frozenset[str] = frozenset()) -> tuple[Value, ...]:
        """The ancestors that derive from nothing; by default, the values that a merged one may be."""
        return tuple(each for each in self.ancestors(value, through) if not self._sources(each, through))

    def roots(self, value: Value) -> tuple[Value, ...]:
        """The allocations, pointer arguments and cast pointers whose memory a value may name."""
        if value not in self._roots:
            self._roots[value] = self.origins(value, ALIASES)
        return self._roots[value]

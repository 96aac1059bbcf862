"""Order the ops that may touch the same bytes, with a full barrier before the later one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from compiler.flow import DATA_OPS, Flow
from compiler.storage import byte_size
from ptoir.dialect import OPS
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.rewrite import map_functions
from ptoir.types import Arch, Pointer, Scalar, Tile

_EVERYWHERE = (0, 1 << 64)
_WRITTEN = ("dst", "tmp")
_MOVES = ("pto.tmov", "pto.textract", "pto.tinsert")
_SELF_ORDERED = {"a3": ("S",), "a5": ("S", "V")}


class Access(NamedTuple):
    pipe: str
    memory: str | Value
    """A tile space, or a pointer argument: different arguments never overlap."""
    start: int
    end: int
    writes: bool


Pending = frozenset[Access]


def pipe_of(op: Op, arch: Arch) -> str:
    """The pipe that runs an op of a data family."""
    source = op.get("src")
    loc = source.type.loc if source is not None and isinstance(source.type, Tile) else None
    if op.name in ("pto.load_scalar", "pto.store_scalar"):
        return "S"
    if op.name == "pto.tci":
        return "V" if arch == "a3" and "tmp" in op.roles else "S"
    if op.name == "pto.mte_l0c_gm" or loc == "acc":
        return "FIX"
    if OPS[op.name].family == "cube":
        return "M"
    if op.name == "pto.tstore":
        return "MTE3"
    target = op["dst"].tile.loc
    if op.name in _MOVES and target != "vec":
        return "MTE3" if loc == "vec" else "FIX" if target == "scaling" else "MTE1"
    return "MTE2" if op.name == "pto.tload" or target == "mat" else "V"


class _Synchronizer:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._accesses = {op: tuple(self._of(op)) for op in flow.ops if op.name in DATA_OPS}

    def _extent(self, root: Value) -> tuple[str | Value, int, int]:
        if isinstance(root.type, Pointer):
            return root if root.type.space == "gm" else root.type.space, *_EVERYWHERE
        addresses = self._flow.definitions[root].all("addr")
        start = self._flow.constant(addresses[0]) if len(addresses) == 1 else None
        if start is None:
            return root.tile.loc, *_EVERYWHERE
        return root.tile.loc, start, start + byte_size(root.tile)

    def _of(self, op: Op) -> Iterator[Access]:
        pipe = pipe_of(op, self._flow.arch)
        for role, value in zip(op.roles, op.operands, strict=True):
            if not isinstance(value.type, Scalar):
                for root in self._flow.roots(value):
                    yield Access(pipe, *self._extent(root), role in _WRITTEN)

    def _conflict(self, a: Access, b: Access) -> bool:
        return (
            a.memory == b.memory
            and (a.writes or b.writes)
            and a.start < b.end
            and b.start < a.end
            and not (a.pipe == b.pipe and a.pipe in _SELF_ORDERED[self._flow.arch])
        )

    def _regions(self, op: Op, pending: Pending) -> tuple[Op, Pending]:
        entry = pending
        if op.name in ("scf.for", "scf.while"):
            entry = pending.union(
                *(self._accesses.get(inner, ()) for body in op.regions for inner in body.walk())
            )
        regions, exits = zip(*(self.block(region, entry) for region in op.regions), strict=True)
        # A loop may not run, and a section is absent on the other kind of core.
        return replace(op, regions=regions), pending.union(*exits)

    def block(self, block: Block, pending: Pending) -> tuple[Block, Pending]:
        """The block with its barriers, and the accesses that no barrier has followed at its end."""
        ops = []
        for op in block.ops:
            accesses = self._accesses.get(op, ())
            leaves = op.name in ("func.call", "func.return") and pending
            if leaves or any(self._conflict(new, old) for new in accesses for old in pending):
                ops.append(make_op("pto.barrier", attrs={"pipe": "PIPE_ALL"}))
                pending = frozenset()
            elif op.name == "pto.barrier" and op.attrs["pipe"] == "PIPE_ALL":
                pending = frozenset()
            elif op.regions:
                op, pending = self._regions(op, pending)
            if accesses:
                pending = pending.union(accesses)
            ops.append(op)
        return Block(tuple(ops), block.args), pending


def insert_sync(module: Module) -> Module:
    def synchronize(function: Function) -> Function:
        body, _ = _Synchronizer(Flow(function, module.arch)).block(function.body, frozenset())
        return replace(function, body=body)

    return map_functions(module, synchronize)

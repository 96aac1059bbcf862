"""Which cores the launch of a kernel has, from the IR alone. A lane is one of a block's two vector cores."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.ir import Block, Function, Module, Op
from ptoir.pairs import CROSS_SYNC, Pair, pair_of
from ptoir.rings import DIRECTION, QUANT_SETTERS, STEP
from ptoir.types import Pointer, Tile

Kind = Literal["cube", "vector"]
KINDS: tuple[Kind, ...] = ("cube", "vector")
SECTIONS: dict[str, Kind] = {f"pto.section.{kind}": kind for kind in KINDS}

_KIND_OF_OP: dict[str, Kind] = {
    **{
        name: "cube" if (direction == "c2v") == (STEP[name] in ("alloc", "push")) else "vector"
        for name, direction in DIRECTION.items()
    },
    **dict.fromkeys(("pto.aic_initialize_pipe", *QUANT_SETTERS), "cube"),
    "pto.aiv_initialize_pipe": "vector",
}
_KIND_OF_WORD: dict[str, Kind] = {
    **dict.fromkeys(("PIPE_V", "TVEC", "TVECWAIT_EVENT", "TMOV_M2V"), "vector"),
    **dict.fromkeys(("PIPE_M", "PIPE_MTE1", "PIPE_FIX", "TMATMUL", "TSTORE_ACC"), "cube"),
    **dict.fromkeys(("TMOV_M2L", "TMOV_M2S", "TMOV_M2B", "TMOV_V2M"), "cube"),
}
"""The pipes that only one kind of core has, and the types of op that stand for those."""
_PIPE_ATTRS = ("pipe", "src_pipe", "dst_pipe", "op_type", "src_op", "dst_op")


class Core(NamedTuple):
    rank: int
    block: int
    kind: Kind
    lane: int
    """0 on the cube."""


class Placement(NamedTuple):
    """What runs for each block of a kernel's launch."""

    kinds: tuple[Kind, ...]
    """The kinds of core that have code, the cube first."""
    is_unplaced: bool
    """Whether it has ops of both kinds, some on no core. It then runs as one core that has every pipe."""
    has_both_lanes: bool
    """Otherwise one lane runs, if any: the one that the launch names."""
    pair: Pair | None
    """If there is one, the lanes start at its vector function. Otherwise every core starts at the kernel."""

    @property
    def is_one_core(self) -> bool:
        return not self.has_both_lanes

    def cores(self, blocks: int = 1, ranks: int = 1) -> tuple[Core, ...]:
        """Return the cores of a launch, in order. An unplaced kernel's one core counts as a lane."""
        kinds = KINDS[1:] if self.is_unplaced else self.kinds
        return tuple(
            Core(rank, block, kind, lane)
            for rank in range(ranks)
            for block in range(blocks)
            for kind in kinds
            for lane in range(2 if kind == "vector" and self.has_both_lanes else 1)
        )


@lru_cache(maxsize=64)
def placement(module: Module, kernel: Function) -> Placement:
    """Return where a kernel runs. One with no op of either kind, and no guard, runs on a lane."""
    pair = pair_of(module, kernel) if len(module.functions) > 1 else None
    stated: set[Kind | None] = {function.kernel_kind for function in pair or (kernel,)}
    loose: set[Kind | None] = set()
    meets = False
    for function in pair or (kernel,):
        for op, guard in guarded_ops(module, function):
            stated.add(guard)
            meets = meets or op.name in CROSS_SYNC
            if guard is None:
                loose.add(kind_of(op))
    kinds = tuple(kind for kind in KINDS if kind in stated or kind in loose) or KINDS[1:]
    is_unplaced = kinds == KINDS and any(loose)
    has_both_lanes = "vector" in kinds and not is_unplaced and (kinds == KINDS or meets)
    return Placement(kinds, is_unplaced, has_both_lanes, pair)


def guarded_ops(module: Module, function: Function) -> Iterator[tuple[Op, Kind | None]]:
    """Yield the ops of a function and of its callees, each with the outermost guard round it, if any.

    A guard is a `kernel_kind` or a section. A callee's ops come once for each guard that it is called under.
    """
    by_name = {each.name: each for each in module.functions}
    pending: list[tuple[Block, Kind | None]] = [(function.body, function.kernel_kind)]
    seen = set(pending)
    while pending:
        block, guard = pending.pop()
        for op in block.ops:
            yield op, guard
            for region in op.regions:
                pending.append((region, guard or SECTIONS.get(op.name)))
            callee = by_name.get(op.attrs["callee"]) if op.name == "func.call" else None
            if callee and (called := (callee.body, guard or callee.kernel_kind)) not in seen:
                seen.add(called)
                pending.append(called)


def kind_of(op: Op) -> Kind | None:
    """Return the kind of core that an op needs, or None if either will do. A move runs at its source."""
    if op.name in _KIND_OF_OP:
        return _KIND_OF_OP[op.name]
    family = OPS[op.name].family
    if family in DATA_FAMILIES:
        for value in op.operands:
            if isinstance(value.type, Tile):
                return "vector" if value.type.loc == "vec" else "cube"
            if isinstance(value.type, Pointer) and value.type.space != "gm":
                return "vector" if value.type.space == "vec" else "cube"
    elif family in ("control", "cores") and op.attrs:
        words = (op.attrs.get(key) for key in _PIPE_ATTRS)
        return next((_KIND_OF_WORD[word] for word in words if word in _KIND_OF_WORD), None)
    return None

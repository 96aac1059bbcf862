"""A cube function and a vector function that are launched together, though nothing calls both."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from ptoir.rings import rings
from ptoir.types import Scalar

if TYPE_CHECKING:
    from ptoir.ir import Function, Module

CROSS_SETS = ("pto.sync.set", "pto.set_cross_block", "pto.set_intra_block")
CROSS_WAITS = ("pto.sync.wait", "pto.wait_cross_block", "pto.wait_intra_block")
CROSS_SYNC = frozenset({*CROSS_SETS, *CROSS_WAITS, "pto.syncall"})
"""The ops by which the cores of one rank meet, rings apart."""


class Pair(NamedTuple):
    """One kernel, which has the name and the arguments of its cube function."""

    cube: Function
    vector: Function

    @property
    def vector_args(self) -> tuple[int | Literal["lane"] | None, ...]:
        """What each argument of the vector function is given: the cube's at that position, or its lane.

        Where the signatures differ otherwise, arguments go by name. None is one that the cube lacks.
        """
        ours, theirs = ([arg.type for arg in function.args] for function in (self.vector, self.cube))
        if ours == theirs:
            return tuple(range(len(ours)))
        last = ours[-1] if ours else None
        if ours[:-1] == theirs and isinstance(last, Scalar) and last.kind in ("signless", "index"):
            return *range(len(theirs)), "lane"
        positions = {(arg.name, arg.type): index for index, arg in enumerate(self.cube.args)}
        return tuple(positions.get((arg.name, arg.type)) for arg in self.vector.args)


@lru_cache(maxsize=64)
def pairs(module: Module) -> tuple[Pair, ...]:
    """Return the pairs of public functions. One that is tied to several others is in none.

    Reservations and rings tie first, then the names NAME_aic and NAME_aiv, and last cross-core flags.
    """
    public = [each for each in module.functions if not each.is_private and not each.is_declaration]
    cubes, vectors = ([each for each in public if each.kernel_kind == kind] for kind in ("cube", "vector"))
    free = [Pair(cube, vector) for cube in cubes for vector in vectors]
    found: list[Pair] = []
    for ties in (_by_rings, _by_names, _by_flags):
        tied = list(ties(module, free)) if free else []
        taken = [function for pair in tied for function in pair]
        found += (pair for pair in tied if taken.count(pair.cube) == taken.count(pair.vector) == 1)
        free = [pair for pair in free if pair.cube not in taken and pair.vector not in taken]
    return tuple(found)


def pair_of(module: Module, function: Function) -> Pair | None:
    return next((pair for pair in pairs(module) if function in pair), None)


def _by_rings(module: Module, candidates: Iterable[Pair]) -> Iterator[Pair]:
    ties = {frozenset(end.function.name for end in ends) for ends in rings(module)}
    for function in module.functions:
        imports = (op for op in function.body.walk() if op.name == "pto.import_reserved_buffer")
        ties |= {frozenset({function.name, op.attrs["peer_func"]}) for op in imports}
    return (pair for pair in candidates if frozenset({pair.cube.name, pair.vector.name}) in ties)


def _by_names(_: Module, candidates: Iterable[Pair]) -> Iterator[Pair]:
    named = (pair for pair in candidates if pair.cube.name.endswith("_aic"))
    return (pair for pair in named if pair.vector.name == pair.cube.name.removesuffix("_aic") + "_aiv")


def _by_flags(_: Module, candidates: Iterable[Pair]) -> Iterator[Pair]:
    def meets(function: Function) -> bool:
        return any(
            op.name in CROSS_SYNC and op.attrs.get("core_type", "mix") == "mix" for op in function.body.walk()
        )

    return (pair for pair in candidates if all(map(meets, pair)))

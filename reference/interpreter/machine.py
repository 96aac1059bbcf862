"""The state of one run, and the shape of the code that gives an op its meaning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ptoir.ir import Block, Op, Value
from reference.arithmetic.values import Values
from reference.interpreter.cells import Cells
from reference.interpreter.errors import (
    ELEMENTS_PER_WORK,
    Exhausted,
    Footprint,
    OutOfOps,
    Undefined,
    UndefinedOperand,
    Unsettled,
)
from reference.interpreter.handles import BoxName, TileRef
from reference.interpreter.program import Program

if TYPE_CHECKING:
    from reference.interpreter.cores.team import Member

Number = int | float
Handler = Callable[["Machine", Op], None]
Path = tuple[Op, int]
"""A way through an op: the arm of a branch, the trips of a loop, or whether a tile is wholly valid."""


class DataOp(NamedTuple):
    """An op on tiles, in two halves, so that a search for arguments can leave out the costly one."""

    check: Handler
    """Raises Undefined if the operands' shapes or places break a rule."""
    apply: Handler


class Machine:
    """One core."""

    member: Member
    """Its place among the cores of a launch that has a team."""

    def __init__(
        self,
        program: Program,
        handlers: Mapping[str, Handler],
        *,
        is_dry: bool,
        work_limit: int | None = None,
    ) -> None:
        self.program = program
        self.arch = program.module.arch
        self.external = program.external
        self.is_dry = is_dry
        """A dry run computes scalars and checks tile ops, but moves no tile data."""
        self.limits = program.limits
        self.work_limit = self.limits.work if work_limit is None else work_limit
        self._handlers = handlers

        self.env: dict[Value, Any] = {}
        """A scalar is a number, or None if it is undefined."""
        self.intervals: dict[Value, Values] = {}
        """The element that a scalar was read from, whose bounds outlast its being undefined."""
        self.arenas: dict[str, Cells] = {}
        self.storage: dict[Op, Cells] = {}
        """Of each `alloc_tile` without an address."""
        self.placements: defaultdict[Cells, dict[int, BoxName]] = defaultdict(dict)
        """The box of a left, right or acc tile that was last put at each address."""
        self.shortfalls: dict[Cells, int] = {}
        """How much shorter than its tile's the lines of the last such write were."""
        self.scales: defaultdict[str, dict[Cells, Cells]] = defaultdict(dict)
        """For left and for right: the scale memory beside the cells of each factor."""
        self.call_depth = 0
        self.returned: dict[Value, Any] | None = None
        """What the values of finished calls were last, if a search is to steer by them."""
        self.block: dict[str, int] = {}
        """As in a launch."""

        self.op: Op | None = None
        self.work = self.elements = 0
        self.footprint = Footprint(self.limits)
        self.checks_passed = 0
        """Tells a search which of two undefined runs got further."""
        self.visits: defaultdict[Block, int] = defaultdict(int)
        self.paths: set[Path] = set()
        self.has_negative_bound = False
        self.is_suspicion = False
        self.is_result_open = False
        """Whether nothing is known of what the current op writes."""
        self.unchecked: dict[str, None] = {}
        """Sentences on what an open question leaves unchecked, in the order of their first cause."""

    def run(self, block: Block, args: Sequence[Any] = ()) -> list[Any]:
        """Run a block, and give the operands of its last op: what a terminator hands on."""
        env, handlers = self.env, self._handlers
        constants, steps, work, handed_on = self.program.schedules[block]
        if args:
            env.update(zip(block.args, args, strict=True))
        if constants:
            env.update(constants)
        self.spend(work)
        self.visits[block] += 1
        for op in steps:
            self.op = op
            handlers[op.name](self, op)
        return [env[value] for value in handed_on] if handed_on else []

    def join(self, launch: Machine, member: Member, block: dict[str, int]) -> None:
        """Become one core of a team, and keep the records of the whole launch in the machine given."""
        self.member, self.block, self.returned = member, block, {}
        self.footprint, self.unchecked = launch.footprint, launch.unchecked
        self.visits, self.paths = launch.visits, launch.paths

    def take_over(self, last: Machine) -> None:
        """Go on from the counts of the core that ran last, so that the limits hold for a whole launch."""
        self.work, self.elements, self.checks_passed = last.work, last.elements, last.checks_passed

    def gather(self, cores: Sequence[Machine]) -> None:
        """Take on what a team's cores did. Where they differ, the later one counts."""
        for core in cores:
            self.env |= (core.returned or {}) | core.env
            self.has_negative_bound |= core.has_negative_bound
            self.is_suspicion |= core.is_suspicion
        self.op = cores[-1].op
        self.take_over(cores[-1])

    @property
    def executed(self) -> frozenset[Op]:
        return frozenset().union(*[block.ops for block in self.visits])

    @property
    def cost(self) -> int:
        """The work, with that on elements, which a dry run is spared."""
        return self.work + self.elements // ELEMENTS_PER_WORK

    def spend(self, work: int, elements: int = 0) -> None:
        self.work += work
        self.elements += elements
        if self.work > self.work_limit:
            raise OutOfOps(f"the run passes the limit of {self.limits.ops:,} executed ops, and may never end")
        if self.elements > self.limits.elements:
            raise Exhausted(
                f"the run passes the limit of {self.limits.elements:,} elements in executed tile ops"
            )

    def require(self, holds: bool, reason: str, *details: object, miss: int = 1) -> None:
        """`reason` is a format string, filled in only if the run turns out undefined."""
        if not holds:
            raise Undefined(reason.format(*details), miss=miss)
        self.checks_passed += 1

    def require_settled(self, holds: bool, reason: str, *details: object, miss: int = 1) -> None:
        """Like `require`, where a breach is beyond the sources or the model, and not known to be wrong."""
        if not holds:
            raise Unsettled(reason.format(*details), miss=miss)
        self.checks_passed += 1

    def require_defined(self, holds: bool, what: str) -> None:
        """Like `require`, for elements that steer an op."""
        if not holds:
            raise UndefinedOperand(f"{what} is undefined")
        self.checks_passed += 1

    def require_range(self, number: int, low: int, high: int, reason: str, *details: object) -> None:
        if not low <= number <= high:
            raise Undefined(reason.format(*details), miss=max(low - number, number - high))
        self.checks_passed += 1

    def leave_open(self, cause: str, reason: str, *, miss: int = 1) -> None:
        """Let the current op's result be undefined, or give up the run if other inputs may avoid that.

        `cause` ends a sentence on what went unchecked, so unlike `reason` it holds no number.
        """
        assert self.op is not None
        if not self.program.is_tolerant and self.op not in self.program.open_ops:
            self.program.doubted.add(self.op)
            raise Unsettled(reason, miss=miss)
        if not self.is_result_open:
            self.unchecked[f"A result of {self.op.name} is not compared, since {cause}."] = None
        self.is_result_open = True
        self.checks_passed += 1

    def arena(self, space: str, size: int) -> Cells:
        """A tile space, which holds at least `size` bytes."""
        if space not in self.arenas:
            self.arenas[space] = self.program.tile_cells()
        self.arenas[space].reserve(size)
        return self.arenas[space]

    def tile(self, op: Op, role: str) -> TileRef:
        tile: TileRef = self.env[op.operands[op.roles.index(role)]]
        return tile

    def integer(self, value: Value) -> int:
        """A scalar that steers control or an address, and so has to be defined."""
        number: int | None = self.env[value]
        if number is None:
            raise UndefinedOperand(f"%{value.name} is undefined")
        return number

    def integers(self, op: Op, role: str) -> tuple[int, ...]:
        start = op.roles.index(role)
        values = op.operands[start : start + op.roles.count(role)]
        numbers = tuple(map(self.env.__getitem__, values))
        return tuple(map(self.integer, values)) if None in numbers else numbers

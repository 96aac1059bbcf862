"""Order the ops that may touch the same bytes: with flags between pipes, and barriers within one.

Each core has pipes and flags of its own, so a function that both kinds of core run is ordered once for each.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product

from compiler.events import FLAG_CALLS, flag_pipes
from compiler.flow import DATA_OPS, Flow
from compiler.passes.insert_sync.crossing import CROSSINGS, crossing_accesses
from compiler.passes.insert_sync.pipes import ALL, NEED_BARRIERS, SPELLINGS, Pipe, other_pipe_of, pipe_of
from compiler.passes.insert_sync.schedule import BARRIERS, Schedule
from compiler.passes.insert_sync.spans import Spans
from compiler.passes.insert_sync.stepped import Path, path_of, reach_of
from compiler.passes.insert_sync.steps import Access, Event, Step
from ptoir.blocks import BRANCHES
from ptoir.cores import KINDS, SECTIONS, Kind, guarded_ops, placement
from ptoir.dialect import BOX_EXPONENTS, EVENTS
from ptoir.ir import Block, Function, Module, Op, make_op
from ptoir.rewrite import map_functions, replace_ops
from ptoir.types import Arch, Pointer, Scalar, Tile, Vector, View

_WRITTEN = ("dst", "dst_indices", "scratch", "tmp", "count", "group_exp", "group_max", "group_scale")
_ORDERED = DATA_OPS | CROSSINGS
_REMAINDERS = ("pto.trem", "pto.trems")


@cache
def _flag_attributes(event: Event) -> dict[str, str]:
    (source, waiter), number = event
    return {"src_pipe": SPELLINGS[source], "dst_pipe": SPELLINGS[waiter], "event_id": EVENTS[number]}


def _flag(verb: str, event: Event) -> Op:
    return Op(f"pto.{verb}_flag", attrs=_flag_attributes(event))


def _barrier(pipe: str) -> Op:
    return make_op("pto.barrier", attrs={"pipe": pipe})


def _only_on(core: Kind, ops: Sequence[Op]) -> list[Op]:
    return [make_op(f"pto.section.{core}", regions=[Block(tuple(ops))])] if ops else []


def _own_events(flow: Flow) -> frozenset[Event]:
    """Those that the program uses itself. A run-time id may be any of its two pipes."""
    flags = {(*flag_pipes(op), op.attrs.get("event_id")) for op in flow.ops if op.name in FLAG_CALLS}
    return frozenset(
        ((Pipe(SPELLINGS.index(source)), Pipe(SPELLINGS.index(waiter))), number)
        for source, waiter, own in flags
        for number, event in enumerate(EVENTS)
        if own in (event, None) and ALL not in (source, waiter)
    )


_ALL_EVENTS = frozenset(product(BARRIERS[ALL], range(len(EVENTS))))


def _moves_data(function: Function) -> bool:
    if function.is_declaration:
        return any(isinstance(arg.type, Pointer | Tile | View) for arg in function.args)
    return any(op.name in _ORDERED or op.name in ("func.call", *FLAG_CALLS) for op in function.body.walk())


def _cores_to_order(function: Function, module: Module) -> tuple[Kind | None, ...]:
    """Return the kinds of core that each run their own part of a function, or None if one runs all of it."""
    if all(op.name not in SECTIONS for op in function.body.walk()):
        return (None,)
    if function.kernel_kind:
        return (function.kernel_kind,)
    first, kinds = function.body.ops[0], set[Kind]()
    for kernel in module.kernels:
        where = placement(module, kernel)
        if any(op is first for start in where.pair or (kernel,) for op, _ in guarded_ops(module, start)):
            if where.is_unplaced:
                return (None,)
            kinds.update(where.kinds)
    return KINDS if len(kinds) == len(KINDS) else (None,)


def _writes_source(op: Op, arch: Arch) -> bool:
    """a3 quantizes in steps within `src`, and a5's MX ops may clear its padding."""
    return op.name in (("pto.tquant",) if arch == "a3" else ("pto.tquant.mx", BOX_EXPONENTS))


class Synchronizer:
    """Of one function, from its innermost blocks outwards."""

    schedule_type = Schedule
    spans_type = Spans

    def __init__(self, function: Function, module: Module, is_called: bool) -> None:
        self.flow = Flow(function, module)
        self._spans = self.spans_type(self.flow, is_called)
        self._module = module
        self._is_called = is_called
        self._taken = _own_events(self.flow)
        self._around: dict[Op, list[Op]] = {}
        self._core: Kind | None = None
        """The kind of core that is being ordered, in a function with sections that it must skip."""

    def run(self) -> Function:
        function = self.flow.function
        for core in _cores_to_order(function, self._module):
            self._core = core
            self._insert(self._schedule(self._steps(function.body)))
        self._core = None
        if self._is_called and _moves_data(function):
            self._surround(function.body.ops[-1], [_barrier(ALL)])
        return replace_ops(function, self._around)

    def pipe(self, op: Op) -> Pipe:
        return pipe_of(op)

    def _path(self, op: Op) -> Path:
        if path := path_of(op, self.flow.arch):
            return path
        pipe = self.pipe(op)
        # An op whose pipe is in doubt is ordered on both.
        return Path((pipe,) if (other := other_pipe_of(op, pipe)) is None else (pipe, other))

    def accesses(self, op: Op) -> Iterable[Access]:
        if op.name in CROSSINGS:
            return crossing_accesses(self.flow, self._spans, op)
        # a3 divides integers as floats, which it converts where they lie.
        writes_all = op.name in _REMAINDERS and self.flow.arch == "a3" and not op["dst"].tile.element.is_float
        written = (*_WRITTEN, "src") if _writes_source(op, self.flow.arch) else _WRITTEN
        return [
            Access(each, *span, writes_all or role in written)
            for each in self._path(op).pipes
            for role, value in zip(op.roles, op.operands, strict=True)
            if not isinstance(value.type, Scalar | Vector)
            for reached in reach_of(self.flow, op, value)
            for span in self._spans.of(reached)
        ]

    def branch(self, op: Op) -> Step:
        """An scf.if, an scf.execute_region, or a section, which the other kind of core skips."""
        arms = [self._schedule(self._steps(region)) for region in op.regions]
        for arm in arms:
            self._insert(arm)
        events = frozenset(event for arm in arms for event in arm.events)
        return Step(op, tuple(dict.fromkeys(access for arm in arms for access in arm.summary())), events)

    def loop(self, op: Op) -> Step:
        regions = [self._steps(region) for region in op.regions]
        # An scf.while is left between its two regions.
        exit = len(regions[0]) if op.name == "scf.while" else 0
        body = self._schedule([step for steps in regions for step in steps])
        body.close_loop()
        self._insert(body)
        primes = [_flag("set", pair.event) for pair in body.raised_after(0)]
        self._surround(op, primes, [_flag("wait", pair.event) for pair in body.raised_after(exit)])
        return Step(op, tuple(dict.fromkeys(body.summary(exit))), body.events)

    def jump(self, op: Op) -> Step:
        """A branch, with the blocks that it dominates. A full barrier ends each, so each stands alone."""
        events: frozenset[Event] = frozenset()
        self._surround(op, [_barrier(ALL)])
        for region in op.regions:
            schedule = self._schedule(self._steps(region))
            self._insert(schedule)
            events |= schedule.events
            if region.ops[-1].name not in BRANCHES:
                self._surround(region.ops[-1], [_barrier(ALL)])
        return Step(op, events=events, orders=BARRIERS[ALL])

    def _steps(self, block: Block) -> list[Step]:
        steps = []
        for op in block.ops:
            if op.name in CROSSINGS:
                steps.append(Step(op, tuple(self.accesses(op))))
            elif self._core and SECTIONS.get(op.name, self._core) != self._core:
                continue
            elif op.name in DATA_OPS:
                steps.append(Step(op, tuple(self.accesses(op)), self._path(op).events))
            elif op.name in BRANCHES:
                steps.append(self.jump(op))
            elif op.regions:
                steps.append(self.loop(op) if op.name in ("scf.for", "scf.while") else self.branch(op))
            elif op.name == "pto.barrier":
                steps.append(Step(op, orders=BARRIERS[op.attrs["pipe"]]))
            elif op.name == "pto.fence.barrier_all":
                steps.append(Step(op, orders=BARRIERS[ALL]))
            elif op.name == "func.call" and _moves_data(self._module.function(op.attrs["callee"])):
                # The callee has every id to itself, which leaves none to order it with its caller.
                self._surround(op, [_barrier(ALL)])
                steps.append(Step(op, events=_ALL_EVENTS, orders=BARRIERS[ALL]))
        return steps

    def _schedule(self, steps: Sequence[Step]) -> Schedule:
        return self.schedule_type(steps, NEED_BARRIERS[self.flow.arch], self._taken)

    def _surround(self, op: Op, before: Sequence[Op], after: Sequence[Op] = ()) -> None:
        if self._core and self.flow.guards[op] is None:
            before, after = _only_on(self._core, before), _only_on(self._core, after)
        self._around[op] = [*before, *self._around.get(op, (op,)), *after]

    def _insert(self, schedule: Schedule) -> None:
        for place, step in schedule.steps.items():
            before = [_flag("wait", pair.event) for pair in schedule.waits[place]]
            if before := before + [_barrier(pipe) for pipe in schedule.barriers[place]]:
                self._surround(step.op, before)
        for pair in schedule.pairs:
            self._surround(schedule.steps[pair.producer].op, (), [_flag("set", pair.event)])


def insert_sync(module: Module, synchronizer: type[Synchronizer] = Synchronizer) -> Module:
    called = {op.attrs["callee"] for op in module.walk() if op.name == "func.call"}
    return map_functions(module, lambda f: synchronizer(f, module, f.name in called).run())

"""What passes offer: changes that may make a program simpler. Only the search decides whether they do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.dead_code import has_effect, needed_by, sliced, without_unused_arguments
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.ends import ends_of, with_changed
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.meetings import BETWEEN_CORES
from ptofuzz.programs.edit.storage import with_addresses_completed
from ptofuzz.programs.edit.tidy import with_constants_first
from ptofuzz.programs.edit.well_formed import calls_agree, is_well_formed
from ptofuzz.reduce.observe import Watch, observe_scalars
from ptoir.ir import Function, Module, Op, Position, Value
from ptoir.query import is_called
from ptoir.rewrite import map_functions, rewrite
from ptoir.rings import RESERVATIONS

Feeds = Mapping[str, Watch]
"""For each new argument, the value of the old program that it should take over."""
Keep = Callable[[Op], bool]
Key = tuple[str, Position | None]
"""Finds the same move again after other parts of the program have changed."""


class FeedingEditor(Editor):
    """An editor that notes what each new argument is to hold."""

    def __init__(self, flow: Flow) -> None:
        super().__init__(flow)
        self.feeds: dict[str, Watch] = {}

    def argument_for(self, value: Value, before: Op) -> Value:
        """Add an argument that takes over the number which a scalar has before an op."""
        argument = self.argument(value.type, "x")
        self.feeds[argument.name] = Watch(self.flow, value, before)
        return argument


Edit = Callable[[FeedingEditor], bool | None]
"""Records its changes in the editor, or returns False if it cannot be made."""


@dataclass(frozen=True)
class Draft:
    module: Module
    feeds: Feeds = field(default_factory=dict)


@dataclass(frozen=True)
class Move:
    words: str
    """What it changes, for a reader."""
    build: Callable[[], Draft | None]
    place: Position | None = None

    @property
    def key(self) -> Key:
        return self.words, self.place


def numbered(module: Module) -> Module:
    """Give a position of its own to each op that has none. Edits keep it, so it tells ops apart."""
    lines = count(1 + max((op.position.line for op in module.walk() if op.position), default=0))

    def number(op: Op) -> list[Op]:
        return [op if op.position else replace(op, position=Position(next(lines), 1))]

    return map_functions(module, lambda function: rewrite(function, number))


class Reducible:
    """One function of the program being reduced. An edit of it loses the code that it leaves dead."""

    def __init__(self, harness: Harness, case: Case, function: Function) -> None:
        self.module = case.module
        self.flow = Flow(function)
        self.is_end = ends_of(case.module, function) is not None
        """Whether it is one of two functions that share their arguments, and whose meetings must stay."""
        self._harness, self._case = harness, case

    def within(self, module: Module) -> "Reducible":
        """Return the function of this one's name in a changed program."""
        function = module.function(self.flow.function.name)
        return Reducible(self._harness, replace(self._case, module=module), function)

    @cached_property
    def scalars(self) -> Mapping[Value, int | float]:
        """The last number that each scalar had in the failing run, as far as that is known."""
        return observe_scalars(self._harness, self._case, self.flow)

    @cached_property
    def idle(self) -> frozenset[Position | None]:
        """The ops that no effect depends on. One of them may be the trigger, so they stay until dropped."""
        needed = needed_by(self.flow, filter(has_effect, self.flow.ops))
        return frozenset(op.position for op in self.flow.ops if op not in needed and is_unused(self.flow, op))

    def move(self, words: str, change: Callable[[], Function]) -> Move:
        return Move(words, lambda: self.draft(change()))

    def edit(self, words: str, change: Edit, at: Op | None = None, keep: Keep | None = None) -> Move:
        """Return the move that makes an edit, and drafts what is left of the function."""

        def build() -> Draft | None:
            if change(editor := FeedingEditor(self.flow)) is False:
                return None
            return self.draft(editor.finish(), keep, editor.feeds)

        return Move(words, build, at.position if at else None)

    def swap(self, words: str, op: Op, new: Op) -> Move:
        """Return the move that puts one op in the place of another."""
        return self.edit(words, lambda editor: editor.replace(op, replace(new, position=op.position)), op)

    def drop(self, words: str, ops: Sequence[Op], at: Op | None = None) -> Move:
        return self.edit(words, lambda editor: editor.remove(*ops), at)

    def draft(self, function: Function, keep: Keep | None = None, feeds: Feeds | None = None) -> Draft | None:
        """The program with this function, cut down to what the ops to `keep` need."""
        old, has_callers = self.flow.function, is_called(self.flow.function, self.module) and not self.is_end
        if not is_well_formed(function) or (has_callers and _signature(function) != _signature(old)):
            return None
        if not calls_agree(function, self.module):
            return None
        flow = Flow(function)
        meetings = flow.named(*BETWEEN_CORES.difference(RESERVATIONS)) if self.is_end else []
        function = sliced(flow, (*filter(keep or self.is_kept, flow.ops), *meetings))
        function = with_constants_first(with_addresses_completed(function))
        if not has_callers and not self.is_end:
            function = without_unused_arguments(function)
        module = with_changed(self.module, old, function, trims=True)
        return Draft(module, feeds or {}) if module else None

    def is_kept(self, op: Op) -> bool:
        return has_effect(op) or op.position in self.idle


def _signature(function: Function) -> object:
    return [arg.type for arg in function.args], function.result_types


def is_unused(flow: Flow, op: Op) -> bool:
    return not any(flow.users[result] for result in op.results)


Pass = Callable[[Reducible], Iterator[Move]]


def short(op: Op) -> str:
    return op.name.removeprefix("pto.")

"""A block as a row of steps. A whole branch or loop is one step, so no flag pair crosses its border."""

from typing import NamedTuple

from compiler.passes.insert_sync.pipes import Pipe
from ptoir.ir import Op, Value

Route = tuple[Pipe, Pipe]
"""From the pipe that works to the pipe that waits."""
Event = tuple[Route, int]


class Access(NamedTuple):
    pipe: Pipe
    memory: str | Value
    start: int
    end: int
    writes: bool
    follows: frozenset[Pipe] = frozenset()
    """The pipes that it waits for within its step."""
    precedes: frozenset[Pipe] = frozenset()
    """The pipes that wait for it within its step."""


class Step(NamedTuple):
    op: Op
    accesses: tuple[Access, ...] = ()
    events: frozenset[Event] = frozenset()
    """Those that it may raise, and has lowered again at its end."""
    orders: tuple[Route, ...] = ()
    """The order that it is sure to give, as a barrier does."""

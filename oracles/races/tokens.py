"""Buffer tokens: get_buf and rls_buf serve the pipes that ask for one id in the order of the program."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from compiler.trace import Event, GetBuf, ReleaseBuf


@dataclass(slots=True)
class Turn:
    """A get_buf with its rls_buf."""

    get: int
    """The position of the get_buf."""
    before: "Turn | None"
    is_nested: bool
    """Whether an earlier turn of the token was still open when this one was issued."""
    after: "Turn | None" = None
    clock: list[int] = field(default_factory=list)
    """Empty until it is released. Once it is over, it includes the clocks of all earlier turns."""
    is_over: bool = False
    """Whether it and all earlier turns are released."""

    def release(self, clock: list[int]) -> None:
        self.clock = clock
        turn: Turn | None = self
        while turn and turn.clock and (turn.before is None or turn.before.is_over):
            if turn.before:
                turn.clock = list(map(max, turn.clock, turn.before.clock))
            turn.is_over = True
            turn = turn.after


def turns_of(events: Iterable[tuple[int, Event]]) -> dict[int, Turn]:
    """Return the turn of each get_buf and rls_buf, by position. A release that ends no turn has none."""
    turns: dict[int, Turn] = {}
    latest: dict[int, Turn] = {}
    open_turns: defaultdict[int, dict[int, Turn]] = defaultdict(dict)
    for position, event in events:
        if type(event) is GetBuf:
            turn = Turn(position, latest.get(event.token), bool(open_turns[event.token]))
            if turn.before:
                turn.before.after = turn
            turns[position] = latest[event.token] = open_turns[event.token][event.pipe] = turn
        elif type(event) is ReleaseBuf and event.pipe in open_turns[event.token]:
            turns[position] = open_turns[event.token].pop(event.pipe)
    return turns

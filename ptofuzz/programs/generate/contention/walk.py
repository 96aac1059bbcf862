"""A random walk of steps over a pool of tiles, through loops and branches that may hand tiles on."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ptofuzz.programs.generate import scalars
from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.contention import nesting
from ptofuzz.programs.generate.contention.buffers import Buffers
from ptofuzz.programs.generate.contention.pool import Name, Pool
from ptofuzz.programs.generate.contention.turns import Turns
from ptofuzz.programs.generate.recipes import control
from ptofuzz.programs.generate.weights import contention as weights
from ptoir.dialect import TILE_SELECT
from ptoir.ir import Value
from ptoir.types import Tile

_ATTEMPTS = 8
_LONGEST_REGION = 5


class Walk:
    """A step is a method, named in a table of weights, that returns whether the pool let it write its op."""

    def __init__(self, b: Builder, steps: Mapping[str, int], depth: int) -> None:
        self.b, self.steps, self.depth_left = b, dict(steps), depth
        self.buffers, self.pool = Buffers(b), Pool(b, self.drain)
        self._multis: list[Turns] = []

    def drain(self, name: Name) -> None:
        self.buffers.store(self.pool.read(name), is_final=True)

    def fill(self, name: Name) -> None:
        """Give a tile its first contents."""
        self.buffers.load(self.pool.write(name))

    def run(self, length: int | None = None) -> None:
        self.play(self.b.choices.pick(weights.WALK_LENGTHS) if length is None else length)
        self.finish()

    def finish(self) -> None:
        self.pool.close()
        self.buffers.declare()

    def play(self, length: int) -> None:
        """Take so many steps, some of them inside regions."""
        b = self.b
        while length > 0:
            if self.depth_left and b.chance("walk-into-region"):
                inner = b.choices.between(1, min(length, _LONGEST_REGION))
                self.region(inner)
                length -= inner
            else:
                self.step()
                length -= 1
            self.pool.settle()

    def step(self) -> None:
        for _ in range(_ATTEMPTS):
            if getattr(self, self.b.choices.weighted(self.steps))():
                return

    def region(self, length: int) -> None:
        self.pool.before_region()
        kind = self.b.choices.pick(weights.REGIONS)
        if kind == "if-else":
            first = self.b.choices.between(length // 2, length)
            self.branch(partial(self.play, first), partial(self.play, max(length - first, 1)))
        else:
            self.around(partial(self.play, length), kind)

    def around(self, body: Callable[[], None], kind: str) -> None:
        """Put the body into a loop, or into one arm of a branch."""

        def trip(carried: Sequence[Value]) -> Sequence[Value]:
            body()
            return carried

        if kind in ("for", "while"):
            self._loop(trip, (), is_while=kind == "while")
        else:
            self.branch(*[body, lambda: None][:: -1 if self.b.chance("only-else") else 1])

    def branch(self, *arms: Callable[[], Sequence[Value] | None]) -> Sequence[Value]:
        pool, before, after = self.pool, self.pool.defined, list[int]()

        def entered(arm: Callable[[], Sequence[Value] | None]) -> Sequence[Value] | None:
            pool.defined = before
            yielded = self._inside(arm)
            after.append(pool.defined)
            return yielded

        results = control.branch(self.b, nesting.condition(self.b), *(partial(entered, arm) for arm in arms))
        pool.defined = after[0] & after[1]
        return results

    def _inside(self, write: Callable[[], Sequence[Value] | None]) -> Sequence[Value]:
        depth = self.depth_left
        self.depth_left = max(depth - 1, 0)
        with self.pool.block():
            yielded = write() or ()
        self.depth_left = depth
        return yielded

    def _loop(self, body: nesting.Body, inits: Sequence[Value], *, is_while: bool) -> Sequence[Value]:
        b, defined = self.b, self.pool.defined
        # Two trips show what one leaves to the next, but slots take longer to come round again.
        most = 2 if b.loops else max([3, *(turns.count + 1 for turns in self._multis)])

        def trip(carried: Sequence[Value]) -> Sequence[Value]:
            return self._inside(lambda: body(carried))

        def head() -> None:
            if self.steps and b.chance("step-before-test"):
                self._inside(self.step)

        if is_while and nesting.may_write_while(b):
            results = nesting.while_loop(b, head, trip, inits, most)
        else:
            results = nesting.for_loop(b, trip, inits, most)
        self.pool.defined &= defined
        return results

    def _handable(self) -> list[Name]:
        return [name for name in self.pool.handable(lambda _: True) if self.pool.is_defined(name)]

    def _twins(self) -> list[Name]:
        """Return two names of one type that may be handed on, or none."""
        names = self._handable()
        pairs = [
            [one, other] for one in names for other in names if one is not other and one.tile == other.tile
        ]
        return self.b.choices.pick(pairs) if pairs else []

    def select(self) -> bool:
        if not self.b.syntax.has("tile-select") or not (twins := self._twins()):
            return False
        lhs, rhs, condition = twins[0].value, twins[1].value, nesting.condition(self.b)
        self.pool.merge(
            self.b.define(TILE_SELECT, lhs.type, "chosen", condition=condition, lhs=lhs, rhs=rhs), twins
        )
        return True

    def choose(self) -> bool:
        """Let a branch yield one of two tiles: from outside, or one that its arm allocates."""
        if not (twins := self._twins()):
            return False
        yielded: list[Name] = []
        self.pool.before_region()

        def arm(twin: Name) -> list[Value]:
            self.play(self.b.choices.below(2))
            yielded.append(self._own_or(twin))
            return [yielded[-1].value]

        (result,) = self.branch(*(partial(arm, twin) for twin in twins))
        self._handed(result, yielded)
        return True

    def carry(self) -> bool:
        """Let a loop carry a tile. It yields that again, or else another, or two change places."""
        b, pool = self.b, self.pool
        if not (names := self._handable()) or len(b.loops) > 1:
            return False
        twins = self._twins() or [b.choices.pick(names)]
        is_changing = b.uses("changing-carries")
        inits = twins if b.chance("two-carries") else twins[:1]
        possible = [list(twins) if is_changing else [init] for init in inits]
        pool.before_region()

        def trip(carried: Sequence[Value]) -> Sequence[Value]:
            names = [pool.merge(value, its) for value, its in zip(carried, possible, strict=True)]
            self.play(b.choices.between(2, 3))
            if len(inits) == 2:
                return carried[::-1] if is_changing else carried
            following = self._own_or(twins[-1] if is_changing else names[0])
            possible[0].append(following)
            return [following.value]

        # ptoas 0.27 lets no other block use the result of an `scf.while`.
        is_while = b.syntax.has("subview") and b.uses("while-carries")
        results = self._loop(trip, [each.value for each in inits], is_while=is_while)
        # ptoas 0.60 loses sight of a tile that an `scf.while` gives back, as of one that a loop changes.
        for result, its in zip(results, possible, strict=True) if is_changing or not is_while else ():
            self._handed(result, its)
        return True

    def start_in_loop(self) -> bool:
        """Fill a tile from outside a loop in the first trip alone, after other steps, and read it in each."""
        b, pool = self.b, self.pool
        like = [name.tile for name in pool.names if name.is_whole]
        if not like or len(b.loops) > 1 or not pool.make_room(like[0]):
            return False
        name = pool.allocate(like[0])
        pool.before_region()
        pool.hide(name)

        def trip(carried: Sequence[Value]) -> Sequence[Value]:
            assert b.scope.counter
            self.play(b.choices.between(1, 2))
            is_first = scalars.compare(b, "eq", b.scope.counter, 0, "first")
            control.branch(b, is_first, partial(self._inside, partial(self.fill, name)), lambda: None)
            self.drain(name)
            return carried

        self._loop(trip, (), is_while=b.uses("while-carries"))
        return True

    def _own_or(self, name: Name) -> Name:
        """Return the name, or at times a new tile of its type, which outlives the region."""
        if not self.b.uses("tiles-from-regions") or self.b.uses("addresses"):
            return name
        own = self.pool.allocate(name.tile)
        self.fill(own)
        self.pool.owners[-1].remove(own)
        return own

    def _handed(self, value: Value, names: Sequence[Name]) -> None:
        name = self.pool.merge(value, names)
        self.pool.defined |= name.bits
        self.pool.unread |= name.bits
        if name not in self.pool.owners[-1]:
            self.pool.owners[-1].append(name)

    def add_slots(self, tile: Tile, count: int) -> None:
        """Allocate a multi-tile, fill its slots, and let the walk take them."""
        self._multis.append(turns := Turns(self.b, self.pool, tile, count))
        for number in range(count):
            self.fill(name := turns.constant(number))
            self.pool.owners[-1].append(name)
        self.steps |= weights.SLOT_STEPS

    def take_slot(self) -> bool:
        """Name a slot. That is no op on data, so the walk goes on to another step."""
        self.pool.add(self.b.choices.pick(self._multis).any())
        return False

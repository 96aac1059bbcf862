"""A pool whose tiles come and go, and together overflow their space, so that a planner must reuse it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from ptofuzz.programs.generate import tiles
from ptofuzz.programs.generate.builder import Builder, whole
from ptofuzz.programs.generate.contention.pool import Fits, Name, Pool
from ptoir.ir import Value
from ptoir.types import INDEX, MultiTile, Tile
from reference.geometry.tiles import USABLE, byte_size


class Turnover(Pool):
    """A tile takes room from its allocation to the end of the op, in the same block, that holds its last use.

    Most writes go to a new tile, and many reads are a tile's last. So a planner that ends a life too soon
    has a newcomer to give the bytes to, and little else to give it.
    """

    def __init__(
        self, b: Builder, drain: Callable[[Name], None], types: Sequence[Tile], share: float
    ) -> None:
        """New tiles have one of the `types`, and those alive at one time take up to `share` of a space."""
        super().__init__(b, drain)
        self._types, self._share = types, share
        self._held: dict[Name, tuple[str, int]] = {}
        """The allocations that take room, with their space and size."""
        self._depths: dict[Name, int] = {}
        self._lasting = 0
        """The bits of tiles that were handed on, which a planner may keep for the whole function."""
        self._protected: Sequence[Name] = ()
        self.spent: Counter[str] = Counter()

    def _room(self, loc: str) -> float:
        taken = sum(size for its, size in self._held.values() if its == loc)
        return self._share * USABLE[self.b.arch][loc] - taken

    def allocate(self, tile: Tile, pieces: int = 1) -> Name:
        self.make_room(tile)
        return self._hold(tiles.declare(self.b, tile, whole(tile.shape), 0), byte_size(tile))

    def _newcomer(self, tile: Tile) -> Name:
        """Allocate a tile that is written at once, at times as either slot of a multi-tile."""
        b, size = self.b, 2 * byte_size(tile)
        if self._room(tile.loc) < size or not b.syntax.has("multi-tiles") or not b.uses("slots-in-turnover"):
            return self.allocate(tile)
        multi = b.define("pto.alloc_multi_tile", MultiTile(tile, 2), "slots")
        turn = b.argument(INDEX, (1, 0, 1), "turn")
        return self._hold(b.define("pto.multi_tile_get", tile, "slot", src=multi, slot=turn), size)

    def _hold(self, value: Value, size: int) -> Name:
        name, tile = self.own(Name(value, self.new_bits())), value.tile
        self._held[name], self._depths[name] = (tile.loc, size), len(self.owners)
        self.spent[tile.loc] += size
        return name

    def make_room(self, tile: Tile) -> bool:
        """Retire tiles of this block until the tile fits, and return whether it does."""
        while self._room(tile.loc) < byte_size(tile):
            own = [name for name in self.owners[-1] if name in self.names and name not in self._protected]
            if not (found := [name for name in own if name.tile.loc == tile.loc and self.is_defined(name)]):
                return False
            self._retire(
                self.b.choices.pick([name for name in found if not name.bits & self.unread] or found)
            )
        return True

    def _retire(self, name: Name) -> None:
        self.hide(name)
        self.drain(name)
        self._release(self._protected)

    def _release(self, kept: Sequence[Name] = ()) -> None:
        needed = self._lasting
        for name in (*self.names, *kept):
            needed |= name.bits
        ended = [
            name for name in self._held if self._depths[name] >= len(self.owners) and not name.bits & needed
        ]
        for name in ended:
            del self._held[name]

    def settle(self) -> None:
        self._release()
        tile = self.b.choices.pick(self._types)
        if self._room(tile.loc) >= 2 * byte_size(tile) and self.b.chance("allocated-early"):
            self.allocate(tile)

    def before_region(self) -> None:
        if self.b.chance("room-for-region"):
            self.make_room(self.b.choices.pick(self._types))

    def target(self, fits: Fits, sources: Sequence[Name] = ()) -> Name | None:
        waiting = [name for name in self.names if fits(name.tile) and not self.is_defined(name)]
        if waiting and self.b.chance("early-tile-written"):
            return waiting[0]
        old = super().target(fits, sources)
        types = [tile for tile in self._types if fits(tile)]
        if not types or (old and not self.b.chance("new-target")):
            return old
        outer, self._protected = self._protected, [*self._protected, *sources]
        has_room = self.make_room(tile := self.b.choices.pick(types))
        self._protected = outer
        return self._newcomer(tile) if has_room else super().target(fits, sources)

    def read(self, name: Name) -> Value:
        if self.b.chance("last-read"):
            self.hide(name)
        return super().read(name)

    def write(self, name: Name) -> Value:
        if name not in self.names:  # An op in place has just read it.
            self.add(name)
        return super().write(name)

    def keep(self, names: Sequence[Name]) -> None:
        """Count on no room from these tiles, whether or not steps still use them."""
        for name in names:
            self._lasting |= name.bits

    def handable(self, fits: Fits) -> list[Name]:
        """Return allocations of this block: ptoas 0.60 loses sight of others that get a second name."""
        return [name for name in super().handable(fits) if name in self._held and name in self.owners[-1]]

    def merge(self, value: Value, names: Sequence[Name]) -> Name:
        merged = super().merge(value, names)
        self.keep([merged])
        self._take_over(merged, names)
        return merged

    def alias(self, name: Name, source: Name) -> None:
        self._take_over(self.add(name), [source])

    def _take_over(self, name: Name, earlier: Sequence[Name]) -> None:
        """Leave only the new name in use, so that nothing else tells a planner that the bytes are alive."""
        for each in earlier:
            self.hide(each)
        self.owners[:] = [[each for each in block if each not in earlier] for block in self.owners]
        self.owners[-1].append(name)
        self.unread |= name.bits

    def has_overflowed(self, percents: Mapping[str, int]) -> bool:
        return any(
            100 * self.spent[loc] >= percent * USABLE[self.b.arch][loc] for loc, percent in percents.items()
        )

"""The names that tiles have in a scene, and which of their bytes hold data."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ptofuzz.programs.generate import tiles
from ptofuzz.programs.generate.builder import Builder
from ptoir.ir import Value
from ptoir.types import Tile

Fits = Callable[[Tile], bool]


@dataclass(frozen=True, eq=False)
class Name:
    """A value that stands for a tile."""

    value: Value
    bits: int
    """A bit for each piece of memory that it may touch."""
    is_certain: bool = True
    """Whether it touches all of those in every run."""
    is_whole: bool = True
    """Whether it is an allocation, or one of several. Two such names have all bytes in common or none."""

    @property
    def tile(self) -> Tile:
        return self.value.tile

    def may_replace(self, source: "Name") -> bool:
        """Whether an elementwise op may write it while it reads `source`."""
        return self is source or not self.bits & source.bits or (self.is_whole and source.is_whole)


class Pool:
    """The names in scope. Steps take their operands from it."""

    def __init__(self, b: Builder, drain: Callable[[Name], None]) -> None:
        """`drain` brings the contents of a tile to an output."""
        self.b, self._drain = b, drain
        self.names: list[Name] = []
        self.owners: list[list[Name]] = [[]]
        """For each open block, the names that are drained when it ends."""
        self.defined = self.unread = 0
        self._bits = 0

    def new_bits(self, count: int = 1) -> int:
        """Return the lowest of so many bits that stand for nothing yet."""
        self._bits += count
        return 1 << self._bits - count

    def allocate(self, tile: Tile, pieces: int = 1) -> Name:
        """Allocate a tile that steps may use, with a bit for each of so many pieces."""
        value = tiles.allocate(self.b, tile).value
        return self.own(Name(value, self.new_bits(pieces) * ((1 << pieces) - 1)))

    def make_room(self, tile: Tile) -> bool:
        """See to it that another tile of that type fits, and return whether it does."""
        return True

    def own(self, name: Name) -> Name:
        self.owners[-1].append(name)
        return self.add(name)

    def add(self, name: Name) -> Name:
        self.names.append(name)
        return name

    def hide(self, name: Name) -> None:
        """Let no later step use a name."""
        self.names = [each for each in self.names if each is not name]

    def is_defined(self, name: Name) -> bool:
        return not name.bits & ~self.defined

    def readable(self, fits: Fits) -> list[Name]:
        return [name for name in self.names if fits(name.tile) and self.is_defined(name)]

    def pick(self, names: Sequence[Name]) -> Name:
        """Pick a name to read, mostly one whose contents no op has read yet."""
        unread = [name for name in names if name.bits & self.unread]
        return self.b.choices.pick(unread if unread and self.b.chance("unread-name") else names)

    def target(self, fits: Fits, sources: Sequence[Name] = ()) -> Name | None:
        """Pick a name for an op to write while it reads `sources`."""
        found = [name for name in self.names if fits(name.tile) and all(map(name.may_replace, sources))]
        spent = [name for name in found if name in sources or not name.bits & self.unread]
        return (
            self.b.choices.pick(spent if spent and self.b.chance("spent-name") else found) if found else None
        )

    def read(self, name: Name) -> Value:
        self.unread &= ~name.bits
        return name.value

    def write(self, name: Name) -> Value:
        self.unread |= name.bits
        self.defined |= name.bits * name.is_certain
        return name.value

    def handable(self, fits: Fits) -> list[Name]:
        """Return the names that a select, a branch or a loop may hand on."""
        return [name for name in self.names if name.is_whole and fits(name.tile)]

    def merge(self, value: Value, names: Sequence[Name]) -> Name:
        """Add the name of a value that is one of those."""
        bits = 0
        for name in names:
            bits |= name.bits
        return self.add(Name(value, bits, all(name.is_certain and name.bits == bits for name in names)))

    def alias(self, name: Name, source: Name) -> None:
        """Add a second name for the bytes of `source`."""
        self.add(name)

    def settle(self) -> None:
        """Called after each step or region."""

    def before_region(self) -> None:
        """Called before a loop or a branch is opened."""

    @contextmanager
    def block(self) -> Iterator[None]:
        """Open a region's block, whose names end with it. The caller decides what stays defined."""
        outer = list(self.names)
        self.owners.append([])
        yield
        self.close()
        self.owners.pop()
        self.names = [name for name in outer if name in self.names]

    def close(self) -> None:
        for name in list(self.owners[-1]):
            self.drain(name)

    def drain(self, name: Name) -> None:
        if name.bits & self.unread and self.is_defined(name):
            self._drain(name)

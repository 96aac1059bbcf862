"""The steps of a walk on the vector core."""

from dataclasses import replace

from ptofuzz.programs.generate import scalars, tiles
from ptofuzz.programs.generate.contention.pool import Fits, Name
from ptofuzz.programs.generate.contention.walk import Walk
from ptofuzz.programs.generate.weights import contention as weights
from ptofuzz.programs.tile_types import extents, fitted, whole
from ptoir.ir import Value
from ptoir.types import F32, I32, Tile
from reference.geometry.tiles import layout


def _any(_tile: Tile) -> bool:
    return True


def _is_for_ops(tile: Tile) -> bool:
    return layout(tile) == "ND" and tile.element.is_float


def _alike(first: Tile) -> Fits:
    return lambda tile: _is_for_ops(tile) and (tile.element, tile.valid) == (first.element, first.valid)


class VectorWalk(Walk):
    """No step makes numbers grow by more than a little, so any order of them can be compared."""

    def fill(self, name: Name) -> None:
        if _is_for_ops(name.tile) and self.b.chance("filled-by-vector-op"):
            self.write_from(name)
        else:
            super().fill(name)

    def _source(self, fits: Fits, *, must_be_whole: bool = False) -> Name | None:
        found = [name for name in self.pool.readable(fits) if name.is_whole or not must_be_whole]
        return self.pool.pick(found) if found else None

    def load(self) -> bool:
        if target := self.pool.target(_any):
            self.buffers.load(self.pool.write(target))
        return bool(target)

    def store(self) -> bool:
        if source := self._source(_any):
            self.buffers.store(self.pool.read(source))
        return bool(source)

    def compute(self) -> bool:
        count = self.b.choices.pick(weights.VECTOR_SOURCES)
        first = self._source(_is_for_ops) if count else None
        fits = _alike(first.tile) if first else _is_for_ops
        sources = [
            name for name in (first, first and count > 1 and self._source(fits)) if isinstance(name, Name)
        ]
        if target := self.pool.target(fits, sources):
            self.write_from(target, *sources)
        return bool(target)

    def write_from(self, target: Name, *sources: Name) -> None:
        """Write a tile on the vector pipe, from up to two others."""
        b, read = self.b, [self.pool.read(source) for source in sources]
        dst = self.pool.write(target)
        if len(read) == 2:
            b.emit(b.pick_op(("pto.tmax", "pto.tmin")), src0=read[0], src1=read[1], dst=dst)
        elif read and b.chance("negated"):
            b.emit("pto.tneg", src=read[0], dst=dst)
        elif read:
            b.emit("pto.tadds", src=read[0], scalar=self._number(target), dst=dst)
        else:
            b.emit("pto.texpands", scalar=self._number(target), dst=dst)

    def _number(self, name: Name) -> Value:
        return self.b.constant(self.b.choices.below(4) + 0.5, name.tile.element)

    def _whole_pair(self) -> tuple[Name, Name] | None:
        """Return a source and a target of one type, which are no part of another tile."""
        source = self._source(_is_for_ops, must_be_whole=True)
        target = source and self.pool.target(source.tile.__eq__, [source])
        return (source, target) if source and target and target.is_whole else None

    def copy(self) -> bool:
        if pair := self._whole_pair():
            self.b.emit("pto.tmov", src=self.pool.read(pair[0]), dst=self.pool.write(pair[1]))
        return bool(pair)

    def gather(self) -> bool:
        """Copy by a gather, beside which ptoas keeps flags that it otherwise drops as redundant."""
        pair = self._whole_pair()
        if not pair or pair[0].bits & pair[1].bits or pair[0].tile.valid != pair[0].tile.shape:
            return False
        src, dst = self.pool.read(pair[0]), self.pool.write(pair[1])
        self.b.emit("pto.tgather", (), {"maskPattern": "P1111"}, src=src, dst=dst)
        return True

    def through_column(self) -> bool:
        """Spread each row's maximum over a tile, which first serves as the reduction's `tmp`."""
        pair = self._whole_pair()
        if not pair or pair[0].bits & pair[1].bits:
            return False
        (source, target), b = pair, self.b
        column = fitted(whole("vec", source.tile.element, (source.tile.valid[0] or 0, 1), "DN"))
        maxima = tiles.allocate(b, column).value
        b.emit("pto.trowmax", src=self.pool.read(source), tmp=target.value, dst=maxima)
        b.emit("pto.trowexpand", src=maxima, dst=self.pool.write(target))
        return True

    def get_element(self) -> bool:
        if source := self._source(_is_for_ops, must_be_whole=True):
            b = self.b
            scalars.store(
                b,
                b.define(
                    "pto.tgetval", source.tile.element, "x", src=self.pool.read(source), offset=b.constant(1)
                ),
            )
        return bool(source)

    def set_element(self) -> bool:
        if name := self._source(_is_for_ops, must_be_whole=True):
            self.b.emit(
                "pto.tsetval", offset=self.b.constant(1), value=self._number(name), dst=self.pool.write(name)
            )
        return bool(name)

    def rename(self) -> bool:
        """Give a tile another shape or element type, as a second name for the same bytes."""
        found = [
            name for name in self.pool.handable(_is_for_ops) if name.is_certain and self.pool.is_defined(name)
        ]
        if not found:
            return False
        name = self.b.choices.pick(found)
        tile = name.tile
        if self.b.chance("renamed-by-cut") and name.value in self._allocated():
            return self._cut(name)
        if tile.element == F32 and self.b.chance("renamed-by-bitcast"):
            op, other = "pto.bitcast", replace(tile, element=I32)
        elif tile.valid == tile.shape and tile.shape[0] > 1 and not self.b.chance("transposing-reshape"):
            op, other = "pto.treshape", whole("vec", tile.element, (1, tile.shape[0] * tile.shape[1]))
        else:
            op, other = (
                "pto.treshape",
                replace(tile, shape=tile.shape[::-1], valid=tile.valid[::-1], blayout="col_major"),
            )
        self.pool.alias(
            Name(self.b.define(op, other, "alias", src=name.value), name.bits, is_whole=False), name
        )
        return True

    def _allocated(self) -> set[Value]:
        """Return the tiles of which ptoas 0.60 can work out a sub-tile's address."""
        ops = (op for scope in self.b.scopes for op in scope.ops)
        return {op.result for op in ops if op.name in ("pto.alloc_tile", "pto.multi_tile_get")}

    def _cut(self, name: Name) -> bool:
        """Name a tile's valid region by a sub-tile."""
        b, tile = self.b, name.tile
        if not b.syntax.has("subview"):
            return False
        part, zero = fitted(replace(tile, shape=(1, 1))), b.constant(0)
        rows, cols = (b.constant(size) for size in extents(tile))
        value = b.define(
            "pto.subview",
            part,
            "part",
            {"sizes": part.shape},
            src=name.value,
            row=zero,
            col=zero,
            valid_row=rows,
            valid_col=cols,
        )
        self.pool.alias(Name(value, name.bits, is_whole=False), name)
        return True

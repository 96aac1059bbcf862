"""The `tmp` operand of each op, in a form that suits pto-isa and every ptoas."""

from collections.abc import Callable
from dataclasses import replace

from ptofuzz.programs.generate import tiles
from ptofuzz.programs.generate.builder import Builder, Live, Size
from ptofuzz.programs.generate.sizes import round_up
from ptoir.ir import Value
from ptoir.op_table import NEEDS_TMP
from ptoir.types import F32, UI8, UI32, Scalar, Tile
from reference.geometry.tiles import BLOCK


def _whole(element: Scalar, rows: int, cols: int) -> Tile:
    shape = rows, round_up(cols, BLOCK // element.size)
    return Tile("vec", element, shape, shape)


def _three_rows(served: Tile) -> Tile:
    return replace(served, shape=(max(served.shape[0], 3), served.shape[1]))


def _wrapped(served: Tile) -> Tile:
    """Only f32 is narrowed a whole tile at a time."""
    rows, cols = served.shape if served.element == F32 else (1, 64)
    return _whole(F32, rows, round_up(cols, 64))


def _remainders(served: Tile) -> Tile:
    return _whole(served.element, 2, served.shape[1] + round_up(served.shape[1], 64) // 32)


_FORMS: dict[str, Callable[[Tile], Tile]] = {
    f"pto.{name}": form
    for names, form in (
        ("tcolargmax tcolargmin", _three_rows),
        ("trem trems", _remainders),
        ("ttrans", lambda served: _whole(served.element, round_up(served.shape[0], 32), served.shape[1])),
        ("tcvt", _wrapped),
        ("tprelu", lambda served: _whole(UI8, *served.shape)),
        ("tci", lambda served: _whole(F32, 1, round_up(served.shape[1], 512))),
        ("tsel", lambda served: _whole(UI32, 1, 16)),
    )
    for name in names.split()
}


def scratch_type(name: str, served: Tile) -> Tile:
    """Return a tmp's type, from that of the op's first source, a gather's indices or a merge's result."""
    return _FORMS[name](served) if name in _FORMS else served


def needed(b: Builder, name: str, served: Live) -> Value:
    tile = scratch_type(name, served.value.tile)
    rows, cols = (
        size if shown is None else Size.of(shown)
        for size, shown in zip(served.valid, tile.valid, strict=True)
    )
    return tiles.allocate(b, tile, (rows, cols)).value


def like(b: Builder, tile: Tile) -> Value:
    """Allocate a tmp of that type, all valid if the type has a `?`."""
    return tiles.allocate(b, replace(tile, valid=tile.shape) if None in tile.valid else tile).value


def optional(b: Builder, name: str, served: Live) -> Value | None:
    if (not b.syntax.has("implicit-tmp") and name in NEEDS_TMP) or b.chance("explicit-tmp"):
        return needed(b, name, served)
    # ptoas 0.60 makes no tmp at level3 or of a run-time size, and a refusal spoils a shared call.
    # Beside ballast, there is no room for one.
    is_asked_for = not b.toggles.isdisjoint(("addresses", "contention")) or None in served.value.tile.valid
    return needed(b, name, served) if is_asked_for and not b.chance("tmp-left-to-be-refused") else None

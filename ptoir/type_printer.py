"""The two short spellings of a tile's type: the compact form, and an alias of the long one."""

import re

from ptoir.types import PADS, MultiTile, Tile, Type

_LONG_TILE = re.compile(r"!pto\.tile_buf<loc=(\w+), dtype=([^,]+), rows=(\d+), cols=(\d+),[^>]*>")


def compact_type(found: Type) -> str:
    if isinstance(found, MultiTile):
        return f"!pto.multi_tile_buf<{_compact(found.slot)}, count={found.count}>"
    return _compact(found) if isinstance(found, Tile) else str(found)


def _compact(tile: Tile) -> str:
    plain = Tile(tile.loc, tile.element, tile.shape, tile.shape)
    settings = {
        "valid": "x".join("?" if extent is None else str(extent) for extent in tile.valid),
        "blayout": tile.blayout,
        "slayout": tile.slayout,
        "fractal": tile.fractal,
        "pad": PADS.index(tile.pad),
        "compact": tile.compact,
    }
    unusual = "".join(
        f", {key}={settings[key]}" for key in settings if getattr(tile, key) != getattr(plain, key)
    )
    return f"!pto.tile_buf<{tile.loc}, {tile.shape[0]}x{tile.shape[1]}x{tile.element}{unusual}>"


def with_aliases(text: str) -> str:
    """Return a printed module with each long tile type defined once above it, as in `!vec_8x8xf32`."""
    names: dict[str, str] = {}

    def name(found: re.Match[str]) -> str:
        loc, element, rows, cols = found.groups()
        stem = f"!{loc}_{rows}x{cols}x{element.rpartition('.')[2]}"
        is_taken = stem in names.values()
        return names.setdefault(found[0], f"{stem}_{len(names)}" if is_taken else stem)

    body = _LONG_TILE.sub(name, text)
    return "".join(f"{alias} = {long}\n" for long, alias in names.items()) + body

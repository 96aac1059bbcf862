"""What stands between the angle brackets of a `!pto` type."""

import re
from collections.abc import Collection
from functools import lru_cache

from ptoir.errors import ParseError, Unsupported
from ptoir.types import (
    BLAYOUTS,
    LOCS,
    PADS,
    POINTER_SPELLINGS,
    SCALARS,
    SLAYOUTS,
    EventArray,
    Extent,
    LocalArray,
    MultiTile,
    Pointer,
    RingHandle,
    Scalar,
    Struct,
    Tile,
    Type,
    Vector,
    View,
)

SCALARS_BY_SPELLING = {str(scalar): scalar for scalar in SCALARS.values()}
_SPACES = {"gm": "gm"} | {loc: loc for loc in LOCS} | {short: loc for loc, short in POINTER_SPELLINGS.items()}
_LAYOUT_DEFAULTS = {"blayout": "row_major", "slayout": "none_box", "fractal": "512", "pad": "0"}
_LONG_KEYS = ("loc", "dtype", "rows", "cols", "v_row", "v_col", *_LAYOUT_DEFAULTS)


def scalar_named(spelling: str) -> Scalar:
    if spelling in SCALARS_BY_SPELLING:
        return SCALARS_BY_SPELLING[spelling]
    if re.fullmatch(r"[su]?i\d+|f\d+E\w+|tf32|f80|f128|(!pto\.|vector<|memref<|tensor<).*", spelling):
        raise Unsupported(f"the type {spelling} is not supported")
    raise ParseError(f"expected an element type, not '{spelling}'")


def builtin_type(spelling: str) -> Type:
    if vector := re.fullmatch(r"vector<([0-9])x(i16)>", spelling):
        return Vector(int(vector[1]), scalar_named(vector[2]))
    return scalar_named(spelling)


@lru_cache(maxsize=4096)
def dialect_type(name: str, body: str) -> Type:
    """Memoized, because a kernel repeats a few long types many times."""
    body = re.sub(r"//.*|\s", "", body)
    if "..." in body or "…" in body:
        raise ParseError(f"'...' stands in for part of this !{name} type; write the type out in full")
    if name == "pto.ptr":
        element, _, space = body.partition(",")
        space = space.removeprefix("#pto.address_space<").removesuffix(">") or "gm"
        return Pointer(scalar_named(element), _SPACES[_one_of("the address space", space, _SPACES)])
    if name in ("pto.tensor_view", "pto.partition_tensor_view"):
        return View(*_shaped(body), is_partition=name != "pto.tensor_view")
    if name == "pto.local_array":
        extents, scalar = _shaped(body)
        if not extents or not all(extents):
            raise ParseError("a local array has static sizes above 0, as in !pto.local_array<8xi32>")
        return LocalArray(tuple(filter(None, extents)), scalar)
    if name == "pto.multi_tile_buf":
        return _multi_tile(body)
    if name == "pto.eventid_array":
        return EventArray(_number(body))
    if name == "pto.pipe" and not body:
        return RingHandle()
    if name == "pto.struct":
        return _struct(body)
    if name == "pto.tile_buf":
        fields = body.split(",")
        return _long_tile(fields) if fields[0].startswith("loc=") else _compact_tile(fields)
    return scalar_named(f"!{name}")


def _one_of(what: str, word: str, words: Collection[str]) -> str:
    if word not in words:
        raise ParseError(f"{what} must be one of {', '.join(words)}, not '{word}'")
    return word


def _number(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,19}", text) or abs(int(text)) >> 63:
        raise ParseError(f"expected a number in this type, not '{text}'")
    return int(text)


def _extent(text: str) -> Extent:
    return None if text in ("?", "-1") else _number(text)


def _shaped(text: str) -> tuple[tuple[Extent, ...], Scalar]:
    element = re.sub(r"^((\?|[0-9]+)x)*", "", text)
    return tuple(map(_extent, text.removesuffix(element).split("x")[:-1])), scalar_named(element)


def _settings(fields: list[str], keys: Collection[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for key, _, value in (field.partition("=") for field in fields):
        if _one_of("a key of this tile type", key, keys) in settings:
            raise ParseError(f"this tile type gives {key} twice")
        settings[key] = value
    return settings


def _multi_tile(body: str) -> MultiTile:
    slot, has_count, count = body.rpartition(",count=")
    if not has_count:
        raise ParseError("a multi_tile_buf ends in its count, as in <vec, 8x32xf32, count=2>")
    whole = re.fullmatch(r"!pto\.tile_buf<(.*)>", slot)
    fields = (whole[1] if whole else slot).split(",")
    is_long = whole and fields[0].startswith("loc=")
    return MultiTile(_long_tile(fields) if is_long else _compact_tile(fields), _number(count))


def _struct(body: str) -> Struct:
    texts, depth = [""], 0
    for piece in re.split("([<>,])", body):
        depth += {"<": 1, ">": -1}.get(piece, 0)
        if piece == "," and not depth:
            texts.append("")
        else:
            texts[-1] += piece
    inner = [re.fullmatch(r"!pto\.struct<(.*)>", text) for text in texts]
    return Struct(
        tuple(
            _struct(found[1]) if found else scalar_named(text)
            for text, found in zip(texts, inner, strict=True)
        )
    )


def _long_tile(fields: list[str]) -> Tile:
    given = _settings(fields, (*_LONG_KEYS, "compact"))
    if missing := [key for key in _LONG_KEYS if key not in given]:
        raise ParseError(f"this tile type lacks {', '.join(missing)}")
    shape = _number(given["rows"]), _number(given["cols"])
    valid = _extent(given["v_row"]), _extent(given["v_col"])
    return _tile(given["loc"], scalar_named(given["dtype"]), shape, valid, given)


def _compact_tile(fields: list[str]) -> Tile:
    shape, element = _shaped(fields[1]) if len(fields) > 1 else ((), None)
    given = _LAYOUT_DEFAULTS | _settings(fields[2:], ("valid", *_LAYOUT_DEFAULTS, "compact"))
    valid = tuple(map(_extent, given["valid"].split("x"))) if "valid" in given else shape
    match shape, valid:
        case (int(rows), int(cols)), (valid_rows, valid_cols) if element:
            return _tile(fields[0], element, (rows, cols), (valid_rows, valid_cols), given)
    raise ParseError("a tile type has two static axes, as in !pto.tile_buf<vec, 8x32xf32, valid=8x?>")


def _tile(
    loc: str, element: Scalar, shape: tuple[int, int], valid: tuple[Extent, Extent], given: dict[str, str]
) -> Tile:
    return Tile(
        _one_of("loc", loc, LOCS),
        element,
        shape,
        valid,
        _one_of("blayout", given["blayout"], BLAYOUTS),
        _one_of("slayout", given["slayout"], SLAYOUTS),
        _number(given["fractal"]),
        PADS[int(_one_of("pad", given["pad"], ("0", "1", "2", "3")))],
        int(_one_of("compact", given.get("compact", "0"), ("0", "1", "2"))),
    )

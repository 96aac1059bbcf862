"""The changes that make a variant. They know types and spellings, and nothing of what any op allows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Change, Site
from ptofuzz.programs.tile_types import extents
from ptofuzz.programs.variants.retypings import ELEMENTS, RETYPINGS, Retyping, to_element, to_setting
from ptoir.dialect import OPS
from ptoir.ir import Value
from ptoir.literals import has_literals
from ptoir.types import (
    BF16,
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    INDEX,
    LOCS,
    UI64,
    MultiTile,
    Pointer,
    Scalar,
    Tile,
    View,
    element_of,
)

_INTEGERS = (I32, I64, I16, I8, I1, INDEX)
_NUMBERS = (-1, 0, 1, 3, 17, 100, 4096)
_FLAGS = ("descending", "isBinary", "exhausted", "interleave", "scalar_first")
_COUNTS = ("byte", "upperOrLower", "rounds", "offset", "buf_id", "buf_mode")


def _of_type(site: Site, kind: type) -> list[Value]:
    return [value for value in dict.fromkeys(site.op.operands) if isinstance(value.type, kind)]


def _swap(site: Site, old: Value, new: Value) -> None:
    site.op = replace(site.op, operands=tuple(new if value is old else value for value in site.op.operands))


def _retype_one(retyping: Callable[[Site, Tile], Retyping], old: Value, site: Site) -> None:
    _swap(site, old, site.allocate(retyping(site, old.tile)(old.tile), extents(old.tile)))


def _retype_all(retyping: Callable[[Site, Tile], Retyping], like: Tile, site: Site) -> None:
    """Change the tiles together, so that a check of their agreement does not hide the checks behind it."""
    change = retyping(site, like)
    for old in _of_type(site, Tile):
        _swap(site, old, site.allocate(change(old.tile), extents(old.tile)))
    results = (Value(change(each.type)) if isinstance(each.type, Tile) else each for each in site.op.results)
    site.op = replace(site.op, results=tuple(results))


def _with_element(site: Site, old: Value, element: Scalar) -> Value:
    match old.type:
        case Tile() as tile:
            return site.allocate(tile_types.with_element(tile, element), extents(tile))
        case View(shape, _, True):
            return site.window([size or 16 for size in shape], element)
        case Pointer(_, space):
            return site.pointer(element, space)
        case Scalar():
            return site.constant(1, element) if has_literals(element) else site.argument(element)
    return old


def _change_elements(like: Value, site: Site) -> None:
    """Change the element type of an operand, and of all that share it."""
    old_element = element_of(like.type)
    element = site.other_than(old_element, ELEMENTS)
    for old in dict.fromkeys(site.op.operands):
        if element_of(old.type) == old_element:
            _swap(site, old, _with_element(site, old, element))


def _change_element(old: Value, site: Site) -> None:
    options = (*_INTEGERS, *tile_types.ELEMENTS) if isinstance(old.type, Scalar) else ELEMENTS
    _swap(site, old, _with_element(site, old, site.other_than(element_of(old.type), options)))


def _change_arithmetic(site: Site) -> None:
    """Compute in another type, most often a single bit, and on arguments, which no compiler can fold."""
    op = site.op
    old = site.pick((op.operands[-1], op.result)).scalar
    new = site.other_than(old, (F32, F16, BF16, F64) if old.is_float else (I1, I1, *_INTEGERS))
    types = [new if value.type == old else value.type for value in (*op.operands, op.result)]
    site.op = replace(op, operands=tuple(map(site.argument, types[:-1])), results=(Value(types[-1]),))


def _change_number(old: Value, site: Site) -> None:
    number, scalar = site.facts.constant(old), old.scalar
    options = [each for each in (*_NUMBERS, site.nearby(number or 1)) if each.bit_length() < scalar.bits]
    is_literal = has_literals(scalar) and site.choices.chance(85)
    _swap(site, old, site.constant(site.pick(options), scalar) if is_literal else site.argument(scalar))


def _change_window(old: Value, site: Site) -> None:
    shape = [size or 16 for size in old.view.shape]
    axis = site.choices.below(len(shape))
    resized = [*shape[:axis], site.nearby(shape[axis]), *shape[axis + 1 :]]
    shape = site.pick((shape, resized, resized, [1, *shape][-5:], [2, *shape][-5:], shape[-1:]))
    is_column_major = len(shape) > 1 and site.choices.chance(30)
    pitch = 2 * shape[-1 - is_column_major] * site.choices.chance(25)
    _swap(site, old, site.window(shape, old.view.element, "DN" if is_column_major else "ND", pitch))


def _share_a_tile(site: Site) -> None:
    old, new, *_ = site.choices.shuffled(_of_type(site, Tile))
    _swap(site, old, new)


def _exchange_tiles(site: Site) -> None:
    pair = site.choices.shuffled(_of_type(site, Tile))[:2]
    other = dict(zip(pair, reversed(pair), strict=True))
    site.op = replace(site.op, operands=tuple(other.get(value, value) for value in site.op.operands))


def _rename(site: Site) -> None:
    """Give the operands to another op that has such roles."""
    roles = set(site.op.roles)
    names = [
        name
        for name, spec in OPS.items()
        if spec.is_ins_outs and {each.role for each in spec.operands if not each.arity} <= roles
        if roles <= {each.role for each in spec.operands}
    ]
    site.op = replace(site.op, name=site.pick(names), attrs={})
    site.put()


def _toggle_operand(role: str, kind: str, site: Site) -> None:
    if role in site.op.roles:
        site.put(**{role: None})
    elif kind == "tile" and (tiles := _of_type(site, Tile)):
        like = site.pick(tiles).tile
        table = tile_types.whole("scaling", UI64, (1, 16 * -(-like.shape[1] // 16)))
        site.put(**{role: site.allocate(table if role == "fp" else like, extents(like))})
    elif kind == "window":
        site.put(**{role: site.window((16, 16), element_of(site.op.operands[0].type))})
    elif kind in ("i64", "index") and role != "addr":
        site.put(**{role: site.constant(1, I64 if kind == "i64" else INDEX)})


def _gather_by_comparison(site: Site) -> None:
    src = site.tile("src")
    positions = tile_types.with_element(src, I32)
    site.put(
        indices=None,
        scalar=site.scalar(src.element),
        tmp=site.allocate(src),
        dst=site.allocate(positions),
        count=site.allocate(positions),
    )


def _box_the_exponents(site: Site) -> None:
    site.put(boxed_exp=site.allocate(site.tile("group_exp")))
    site.set(storeMode="nz", quantScaleAlg=None)


_LEAPS = {"pto.tgather": _gather_by_comparison, "pto.tquant.mx": _box_the_exponents}
"""The ways to the forms that the generator never writes, and that no single change gives."""


def _shorten_list(role: str, site: Site) -> None:
    site.put(**{role: site.op.all(role)[1:]})


def _change_attribute(key: str, site: Site) -> None:
    options = OPS[site.op.name].attrs[key] or ((True, False) if key in _FLAGS else (-1, 0, 1, 2, 3, 7, 32))
    site.set(**{key: site.other_than(site.op.attrs.get(key), (*options, None))})


def _change_result(site: Site) -> None:
    old = site.op.result.type
    element = site.other_than(element_of(old), ELEMENTS)
    new = element if isinstance(old, Scalar) else old
    if isinstance(old, Tile):
        new = site.pick(RETYPINGS)(site, old)(old)
    elif isinstance(old, MultiTile):
        slot = site.pick((*RETYPINGS, to_setting))(site, old.slot)(old.slot)
        new = site.pick((replace(old, slot=slot), replace(old, count=site.nearby(old.count))))
    elif isinstance(old, View):
        new = site.pick(
            (replace(old, element=element), replace(old, shape=(3, *old.shape[site.pick((0, 1)) :])))
        )
    elif isinstance(old, Pointer):
        new = site.pick((replace(old, element=element), replace(old, space=site.pick(LOCS))))
    site.op = replace(site.op, results=(Value(new),))


def changes_of(site: Site) -> Iterator[Change]:
    """Yield the changes that an op can take, each of which makes its own choices.

    They come in the order in which they pay: those of which each op has a check of its own come first.
    """
    op, spec = site.op, OPS[site.op.name]
    if spec.family == "scalar":
        yield _change_arithmetic
        return
    tiles = _of_type(site, Tile)
    windows = [each for each in _of_type(site, View) if each.view.is_partition]
    data = [*tiles, *windows]
    if data:
        yield partial(_change_elements, site.pick(data[:2]))
    if op.name in _LEAPS:
        yield _LEAPS[op.name]
    if len(op.results) == 1:
        yield from [_change_result] * 3
    for role, kind, arity in spec.operands:
        if arity:
            yield partial(_toggle_operand, role, kind) if arity == "?" else partial(_shorten_list, role)
    for key, words in spec.attrs.items():
        if words or key in (*_FLAGS, *_COUNTS):
            yield partial(_change_attribute, key)
    for window in windows:
        yield from (partial(_change_window, window), partial(_change_element, window))
    for retyping in RETYPINGS:
        yield from (partial(_retype_one, retyping, tile) for tile in tiles)
        if tiles[1:]:
            like = site.pick(tiles)
            is_element = retyping is to_element
            yield partial(_change_elements, like) if is_element else partial(_retype_all, retyping, like.tile)
    for value in _of_type(site, Scalar):
        yield from (partial(_change_number, value), partial(_change_element, value))
    yield from (partial(_change_element, value) for value in _of_type(site, Pointer))
    yield from (partial(_retype_one, to_setting, tile) for tile in tiles)
    if tiles[1:]:
        yield from (_share_a_tile, _exchange_tiles, *[_rename] * spec.is_ins_outs)

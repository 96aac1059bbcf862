"""Recipes for the ops on the bits of integers."""

from ptofuzz.programs.generate import data, operands, scalars, scratch, tiles, transfers
from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.estimates import Estimate, whole_range
from ptofuzz.programs.generate.recipes.elementwise import elements_of, scalar_type
from ptoir.dialect import OPS
from ptoir.op_table import RECIPE_OPS

_IN_PLACE = ("pto.tand", "pto.tor", "pto.tnot")


def bitwise(b: Builder) -> None:
    name = b.pick_op(RECIPE_OPS["bitwise"])
    taken = [each.role for each in OPS[name].operands]
    first = operands.source(b, elements_of(b, name))
    element, sources, result = first.element, [first], whole_range(first.element)
    if "src1" in taken:
        sources.append(operands.partner(b, first, first.valid))
    roles = ("src0", "src1") if "src1" in taken else ("src",)
    given = {role: tiles.read(b, tile) for role, tile in zip(roles, sources, strict=True)}
    if "scalar" in taken:
        given["scalar"] = scalars.within(b, scalar_type(b, element), operands.pick_range(b, element), element)
    apart = () if name in _IN_PLACE else sources
    dst = operands.destination(b, element, first.valid, result, apart=apart, in_place=sources)
    tmp = scratch.optional(b, name, dst) if "tmp" in taken else None
    b.emit(name, **given, tmp=tmp, dst=tiles.write(b, dst, result))


def shift(b: Builder) -> None:
    name = b.pick_op(RECIPE_OPS["shift"])
    tile = operands.source(b, elements_of(b, name))
    element, sources, result = tile.element, [tile], whole_range(tile.element)
    counts = Estimate(0, b.choices.pick((3, element.bits - 1)), is_integral=True)
    if name.endswith("s"):
        given = {"src": tiles.read(b, tile), "scalar": scalars.within(b, scalar_type(b, element), counts)}
    else:
        sources.append(transfers.load(b, tiles.new_vec(b, element, tile.valid), data.uniform(counts)))
        given = {"src0": tiles.read(b, tile), "src1": tiles.read(b, sources[1])}
    dst = operands.destination(b, element, tile.valid, result, in_place=sources)
    b.emit(name, **given, dst=tiles.write(b, dst, result))

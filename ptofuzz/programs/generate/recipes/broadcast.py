"""Recipes for the ops that spread a row or a column over a tile."""

from dataclasses import replace
from functools import partial

from ptofuzz.programs.generate import data, operands, scratch, tiles, transfers
from ptofuzz.programs.generate.builder import ONE, Builder, Live, Size
from ptofuzz.programs.generate.recipes.elementwise import FORMULAS, elements_of
from ptoir.op_table import RECIPE_OPS
from reference.geometry.tiles import BLOCK


def _line(b: Builder, name: str, axis: int) -> Live:
    """A tile with one valid element along an axis."""
    elements = elements_of(b, name)
    layouts = tiles.UNBOXED if axis == 1 else tiles.UNBOXED[:1]
    found = [tile for tile in tiles.live(b, elements, layouts) if tile.valid[axis] == ONE]
    if found:
        return b.pick_tile(found)
    rows, cols = operands.pick_valid(b)
    valid = (rows, ONE) if axis == 1 else (ONE, cols)
    element = operands.pick_element(b, elements)
    return operands.fill(b, tiles.new_vec(b, element, valid, b.choices.pick(layouts)))


def expand(b: Builder) -> None:
    name = b.pick_op(("pto.trowexpand", "pto.tcolexpand"))
    is_by_row = name == "pto.trowexpand"
    line, (rows, cols) = _line(b, name, axis=int(is_by_row)), operands.pick_valid(b)
    valid = (line.valid[0], cols) if is_by_row else (rows, line.valid[1])
    src = tiles.read(b, line)
    dst = operands.destination(b, line.element, valid, line.estimate, apart=(line,))
    b.emit(name, src=src, dst=tiles.write(b, dst, line.estimate))


def _takes_tmp(b: Builder, name: str) -> bool:
    return name in RECIPE_OPS["row-arithmetic"] or (
        b.syntax.has("optional-tmp") if name == "pto.trowexpandadd" else b.arch == "a3"
    )


def by_row(b: Builder, recipe: str = "row-arithmetic") -> None:
    name = b.pick_op(RECIPE_OPS[recipe])
    formula = FORMULAS[name]
    full = operands.source(b, elements_of(b, name), formula.accepts_first)
    element, accepts = full.element, formula.accepts_second(full)
    has_tmp, is_block = _takes_tmp(b, name) and b.uses("optional-tmp"), b.chance("column-as-block")
    if is_block and not has_tmp and element in elements_of(b, "pto.trowexpand"):
        column = _block_column(b, full, accepts)
    else:
        column = operands.partner(b, full, (full.valid[0], ONE), accepts, "DN")
    result = formula.result(full, column)
    src0, src1 = tiles.read(b, full), tiles.read(b, column)
    room = 32, 256 // element.size
    tmp = scratch.like(b, replace(src0.tile, shape=room, valid=room)) if has_tmp else None
    dst = operands.destination(b, element, full.valid, result, apart=(column,), in_place=(full,))
    b.emit(name, src0=src0, src1=src1, tmp=tmp, dst=tiles.write(b, dst, result))


def _block_column(b: Builder, full: Live, accepts: operands.Accepts) -> Live:
    """The other form of a column: each row's number repeated over 32 bytes."""
    element, rows = full.element, full.valid[0]
    span = operands.pick_range(b, element, accepts)
    column = transfers.load(b, tiles.new_vec(b, element, (rows, ONE), "DN"), data.uniform(span))
    valid = rows, Size.of(BLOCK // element.size)
    block = tiles.new_exact(b, element, (rows.high, valid[1].high), valid)
    b.emit("pto.trowexpand", src=tiles.read(b, column), dst=tiles.write(b, block, span))
    return block


def by_column(b: Builder, name: str = "") -> None:
    name = name or b.pick_op(RECIPE_OPS["column-arithmetic"])
    formula = FORMULAS[name]
    full = operands.source(b, elements_of(b, name), formula.accepts_first)
    row = operands.partner(b, full, (ONE, full.valid[1]), formula.accepts_second(full))
    result = formula.result(full, row)
    src0, src1 = tiles.read(b, full), tiles.read(b, row)
    is_in_place = b.uses("in-place", "same_type") and tiles.can_write(b, full, result)
    dst = full if is_in_place else tiles.allocate(b, src0.tile, full.valid)
    b.emit(name, src0=src0, src1=src1, dst=tiles.write(b, dst, result))


other_by_row = partial(by_row, recipe="other-row-arithmetic")
tcolexpandmul = partial(by_column, name="pto.tcolexpandmul")

"""Recipes for the ops that print, and for `tprefetch`. They must not disturb the results around them."""

from ptofuzz.programs.generate import data, operands, scalars, tiles, transfers, windows
from ptofuzz.programs.generate.builder import Builder
from ptoir.dialect import OPS
from ptoir.types import F32, I32
from reference.rules.printing import PRINTABLE

_CONVERSIONS = {F32: ("%f", "%8.3f", "%e"), I32: ("%d", "%x", "%+5d")}
_TEXTS = ("", "x = ", '"quoted" ', "back\\slash ", "tab\t", "100%% ", "*/ // ", "\u03c0 ", "{0} ${x} ")
"""Texts that a compiler must escape, or must leave alone."""


def tprint(b: Builder) -> None:
    """The tile is still stored afterwards, since nothing compares what is printed."""
    tile = operands.source(b, [each for each in operands.ELEMENTS if each in PRINTABLE])
    was_unread, scratch, attrs = tile.is_unread, None, {}
    if b.syntax.has("print-format") and not b.chance("implied-default"):
        attrs["printFormat"] = b.choices.pick(OPS["pto.tprint"].attrs["printFormat"])
    if b.syntax.has("print-format") and b.chance("print-through-scratch"):
        scratch = transfers.window(
            b, tile, tile.element, None, "scratch", windows.dense(*tile.value.tile.shape)
        )
    is_window = scratch is None and b.chance("printed-window")
    b.emit(
        "pto.tprint",
        (),
        attrs,
        src=transfers.store(b, tile) if is_window else tiles.read(b, tile),
        scratch=scratch,
    )
    tile.is_unread = was_unread and not is_window


def print_scalar(b: Builder) -> None:
    of = b.choices.pick(list(_CONVERSIONS))
    text = b.choices.pick(_TEXTS) + b.choices.pick(_CONVERSIONS[of]) + "\n"
    b.emit("pto.print", (), {"format": text}, scalar=scalars.within(b, of, data.MILD))


def tprefetch(b: Builder) -> None:
    """Prefetch a window and then load it, at times into one tile, which must end with the load's data."""
    element = operands.pick_element(b)
    tile, numbers = operands.fresh(b, (element,)), data.uniform(operands.pick_range(b, element))
    window = transfers.window(b, tile, element, numbers, "in")
    b.emit(
        "pto.tprefetch",
        src=window,
        dst=(tile if b.chance("reused-destination") else tiles.new_like(b, tile)).value,
    )
    b.emit("pto.tload", src=window, dst=tiles.write(b, tile, numbers.estimate))

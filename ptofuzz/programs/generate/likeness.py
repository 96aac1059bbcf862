"""The profile that generates programs like a given one."""

from collections.abc import Collection, Iterator

from ptofuzz.programs.edit.flow import SUB_TILES
from ptofuzz.programs.edit.meetings import spans_cores
from ptofuzz.programs.generate.operands import toggles_of
from ptofuzz.programs.generate.profile import Profile
from ptofuzz.programs.generate.weights import TOGGLES
from ptofuzz.programs.traits import RUN_TIME, SCAFFOLDING, detail_traits
from ptoir.dialect import OPS
from ptoir.generations import EVERY_FORM, Syntax
from ptoir.ir import Block, Module
from ptoir.op_table import ops_that
from ptoir.pairs import CROSS_SYNC
from ptoir.query import op_names, places_own_flags
from ptoir.rings import INITS
from ptoir.types import Tile

_SHARE_IF_SHOWN, _PERCENT_IF_NOT = 85, 35
"""The share of programs with a toggle that the module shows, and the scale for one that it could show."""
_SHARE_OF_EACH_CORE = 50
_CONTROL = ops_that("loops", "branches")

_TOGGLES_OF_TRAIT = {
    "addr": ("addresses",),
    "kernel_kind": ("kernel-kind",),
    "tail": ("slack", "tails"),
    RUN_TIME + "tail": ("runtime-valid",),
    "in place": ("in-place",),
    "rank above 2": ("ranks",),
    RUN_TIME + "view": ("runtime-strides", "runtime-extents"),
    "window offset": ("offsets",),
    RUN_TIME + "window offset": ("runtime-offsets",),
    RUN_TIME + "tile offset": ("runtime-corners",),
    "strided window": ("padded-strides",),
    "DN tile": ("column-major",),
    "atomicType": ("atomics",),
    "reluPreMode": ("relu",),
    "precisionType": ("high-precision",),
}
_TOGGLE_OF_OP = {
    **{name: name for name in (*_CONTROL, "pto.addptr", "pto.load_scalar", "pto.tassign")},
    **dict.fromkeys(SUB_TILES, "subtiles"),
    **dict.fromkeys(ops_that("encloses"), "sections"),
    **dict.fromkeys(ops_that("jumps"), "blocks"),
    "pto.multi_tile_get": "slots",
    "pto.tmatmul.acc": "k-loops",
    "pto.get_buf": "buffer-ids",
    "pto.record_event": "op-events",
    "pto.set_flag_dyn": "runtime-events",
}
_OPS_OF_SPAN: dict[str, Collection[str]] = {
    "rings": INITS,
    "rings-and-handoffs": CROSS_SYNC,
    "handoffs": CROSS_SYNC,
    "several-ranks": [name for name in OPS if name.startswith("pto.comm.")],
    "blocks-alone": (),
}


def profile_like(module: Module, syntax: Syntax = EVERY_FORM) -> Profile:
    """Return a profile whose programs mostly have this module's ops, control flow, element types and traits.

    `syntax` is what the compiler reads. Ops that the generator cannot write are passed over.
    """
    shown = dict(_toggles_shown(module))
    weights = {
        name: max(100, 100 * _SHARE_IF_SHOWN // TOGGLES[name].programs) if is_shown else _PERCENT_IF_NOT
        for name, is_shown in shown.items()
        if name in TOGGLES
    }
    if shown["mixed"]:  # Its cores take turns at having the favoured ops.
        weights["cube"] = 100 * _SHARE_OF_EACH_CORE // TOGGLES["cube"].programs
    names, is_spanning = op_names(module), spans_cores(module)
    if is_spanning:
        weights |= {span: 0 for span, ops in _OPS_OF_SPAN.items() if not names.intersection(ops)}
    return Profile(
        module.arch, syntax, weights=weights, favoured=names - SCAFFOLDING, spans_cores=is_spanning
    )


def _toggles_shown(module: Module) -> Iterator[tuple[str, bool]]:
    """Yield toggles, each with whether the module looks as if it had it on. A later answer overrules."""
    names, traits = op_names(module), detail_traits(module)
    tiles = {value.type for op in module.walk() for value in op.operands if isinstance(value.type, Tile)}
    yield from ((toggle, False) for toggle in _TOGGLE_OF_OP.values())
    yield from ((toggle, True) for name, toggle in _TOGGLE_OF_OP.items() if name in names)
    yield from ((toggle, trait in traits) for trait, some in _TOGGLES_OF_TRAIT.items() for toggle in some)
    yield from ((toggle, True) for tile in tiles for toggle in sorted(toggles_of(tile.element)))
    spaces = {tile.loc for tile in tiles}
    yield "cube", bool(spaces - {"vec"})
    yield "mixed", {"pto.section.cube", "pto.section.vector"} <= names
    yield "own-flags", places_own_flags(module)
    is_deep = any(_depth(each.body) > 1 for each in module.functions)
    yield "hazards", is_deep
    yield from [("contention", True)] * is_deep
    handed_on = (value.type for op in module.walk() if op.name in _CONTROL for value in op.results)
    yield "yielded-tiles", any(isinstance(each, Tile) for each in handed_on)


def _depth(block: Block) -> int:
    """Return how deeply loops and branches nest."""
    return max(((op.name in _CONTROL) + _depth(each) for op in block.ops for each in op.regions), default=0)

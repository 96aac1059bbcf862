"""The scale tiles of MX products: how they are loaded, bound and given to the matrix unit."""

from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import Extent, Tile
from reference.geometry import windows
from reference.geometry.tiles import box, is_scale_row, is_scale_tile, layout, scaled_space
from reference.numerics.mx import GROUP
from reference.rules.facts import Facts, Transfer
from reference.rules.rule import (
    DATA_OPS,
    differ,
    is_off_grid,
    op_rule,
    pto,
    rounded_up,
    shapes_differ,
    spelled,
    types_of,
)

MX_PRODUCTS = tuple(
    name for name, spec in OPS.items() if "lhs_scale" in [each.role for each in spec.operands]
)
SCALED_ROLES = {"lhs": ("lhs_scale", 1), "rhs": ("rhs_scale", 0)}
"""For each factor, the role of its scales and its axis of K."""
K_STEP = 2 * GROUP
"""The matrix unit takes K in steps of one box of scales."""
_BIND = pto("tget_scale_addr")

Extents = tuple[Extent, Extent]


def _grouped(extents: Extents, axis: int) -> Extents:
    """Return how many scales a factor of this size has, if K runs along `axis`."""
    depth = extents[axis]
    groups = None if depth is None else -(-depth // GROUP)
    return (extents[0], groups) if axis else (groups, extents[1])


def _compact_shape(factor: Tile, axis: int) -> Extents:
    """Return the shape of the scales for a factor's whole lines, and only its valid K."""
    return _grouped((factor.shape[0], factor.valid[1]) if axis else (factor.valid[0], factor.shape[1]), axis)


@op_rule("mx-operands", "hard", "An MX product has whole steps of K, and a scale for each group", MX_PRODUCTS)
def mx_operands(op: Op, facts: Facts) -> str | None:
    if op["lhs"].tile.shape[1] % K_STEP:
        return f"the columns of lhs must be a multiple of {K_STEP}: {types_of(op, 'lhs')}"
    for role, (scale_role, axis) in SCALED_ROLES.items():
        wanted = _grouped(op[role].tile.valid, axis)
        if shapes_differ(op[scale_role].tile.valid, wanted):
            return f"{scale_role} must have {spelled(wanted)} valid scales: {types_of(op, role, scale_role)}"
    return None


@op_rule("scale-binding", "hard", "a5 binds a scaling tile to a left or right one", _BIND)
def scale_binding(op: Op, facts: Facts) -> str | None:
    if facts.arch != "a5":
        return f"{facts.arch} has no memory for scales"
    if op["src"].tile.loc not in ("left", "right") or op["dst"].tile.loc != "scaling":
        return f"src must be in left or right, and dst in scaling: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("scale-shape", "policy", "A scale tile has the shape that ptoas asks for", (*MX_PRODUCTS, *_BIND))
def scale_shape(op: Op, facts: Facts) -> str | None:
    if op.name in _BIND:
        factor, scales = op["src"].tile, op["dst"].tile
        axis = int(factor.loc == "left")
        is_refused = shapes_differ(scales.shape, _compact_shape(factor, axis)) or shapes_differ(
            scales.valid, _grouped(factor.valid, axis)
        )
        return f"ptoas wants one scale for each group: {types_of(op, 'src', 'dst')}" if is_refused else None
    for role, (scale_role, axis) in SCALED_ROLES.items():
        factor = op[role].tile
        wanted = _compact_shape(factor, axis) if "gemv" in op.name else _grouped(factor.shape, axis)
        if shapes_differ(op[scale_role].tile.shape, wanted):
            return f"ptoas wants the shape {spelled(wanted)}: {types_of(op, scale_role)}"
    if op["rhs"].tile.shape[0] % K_STEP and "gemv" not in op.name:
        return f"ptoas wants the rows of rhs to be a multiple of {K_STEP}: {types_of(op, 'rhs')}"
    return None


def _serves(scales: Tile, factor: Tile) -> bool:
    is_alike = is_scale_row(scales) == (factor.shape[0] == 1)
    return is_scale_tile(scales) and scaled_space(scales) == factor.loc and is_alike


def _binding_doubt(op: Op, facts: Facts) -> str | None:
    if not _serves(op["dst"].tile, op["src"].tile):
        return f"dst is no tile of e8m0 scales for src: {types_of(op, 'src', 'dst')}"
    uses = facts.uses.get(op["dst"])  # A run asks about stand-ins, which have no uses and no maker.
    if uses and (
        any(use.name not in DATA_OPS for use in uses) or not facts.made_by(op["dst"], "pto.alloc_tile")
    ):
        return "dst has another name, and it is open whether that follows it"
    return None


def _load_doubt(op: Op, transfer: Transfer, facts: Facts) -> str | None:
    tile, (shape, strides) = transfer.tile, transfer.window
    if not is_scale_tile(tile) or transfer.element != tile.element:
        return "only e8m0 scales are loaded in boxes of 32 bytes"
    if is_scale_row(tile):
        is_row = transfer.layout == "ND" and shape[:4] == (1,) * 4 and not differ(shape[4], tile.valid[1])
        return None if is_row else "a row of scales comes from a row of its valid length"
    if transfer.layout != layout(tile) or transfer.view is None:
        return "the view does not say that its scales lie in boxes"
    if len(op["src"].view.shape) == 2:
        partition = facts.definitions[op["src"]]
        (*_, rows, cols), (*_, pitch, step) = transfer.view
        is_whole = facts.extents(partition, "sizes") == (rows, cols) and None not in (rows, cols)
        if not is_whole or (pitch, step) != (cols, 1) or any(map(is_off_grid, (rows, cols), box(tile))):
            return (
                "ptoas reads boxes from a view of two axes, so only a whole dense one of whole boxes is clear"
            )
    if any(map(differ, (*shape[3:], *strides[3:]), (16, 2, 2, 1))) or (
        shape[2] != 1 and differ(strides[2], 32)
    ):
        return "the NPU reads dense boxes of 16x2 scales, whatever the window"
    boxed = [
        None if size is None else rounded_up(size, side)
        for size, side in zip(tile.valid, box(tile), strict=True)
    ]
    if shapes_differ(windows.fold(shape, transfer.layout), (boxed[0], boxed[1])):
        return "the window is not the boxes of the valid shape"
    return None


def is_scale_transfer(transfer: Transfer) -> bool:
    """Return whether a transfer is left to `scale-form`, since its tile or its view has boxes of scales."""
    return transfer.layout in windows.SCALE_LAYOUTS or (transfer.is_load and is_scale_tile(transfer.tile))


@op_rule(
    "scale-form",
    "open",
    "Scales are e8m0 in boxes of 32 bytes, and reach the matrix unit in a way that the sources describe",
    (*MX_PRODUCTS, *_BIND, *pto("tload tstore subset subview treshape bitcast")),
)
def scale_form(op: Op, facts: Facts) -> str | None:
    if op.name in _BIND:
        return _binding_doubt(op, facts)
    if op.results:
        is_renamed = is_scale_tile(op["src"].tile) or is_scale_tile(op.result.tile)
        return "another name for a tile of scales is not established" if is_renamed else None
    if op.name not in MX_PRODUCTS:
        transfer = facts.transfer(op)
        doubt = _load_doubt(op, transfer, facts) if transfer and is_scale_transfer(transfer) else None
        return doubt and f"{doubt}: {types_of(op, 'src', 'dst')}"
    for role, (scale_role, _) in SCALED_ROLES.items():
        if not _serves(op[scale_role].tile, op[role].tile):
            return f"{scale_role} is no tile of e8m0 scales for {role}: {types_of(op, role, scale_role)}"
    return None


def early_binding(binding: Op, facts: Facts) -> Op | None:
    """Return the move that fills a scale tile just before it is bound, which counts as coming after."""
    uses = facts.uses[binding["dst"]]
    move = uses[uses.index(binding) - 1] if uses[0] is not binding else None
    if move is None or move.name != "pto.tmov" or move["dst"] is not binding["dst"]:
        return None
    blocks = [facts.function.body, *(block for op in facts.ops for block in op.regions)]
    ops = next(block.ops for block in blocks if binding in block.ops)
    if move not in ops:
        return None
    is_defined_between = any(binding["src"] in op.results for op in ops[ops.index(move) : ops.index(binding)])
    return None if is_defined_between else move

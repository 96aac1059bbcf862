"""How `mgather` and `mscatter` walk global memory. They follow few of a window's strides, or none."""

from ptoir.ir import Op
from ptoir.types import Arch, Extent, Tile
from reference.geometry.windows import RANK, Axes, product


def table_roles(op: Op) -> tuple[str, str]:
    """Return the role of the table, and that of the tile whose elements move."""
    return ("src", "dst") if op.name == "pto.mgather" else ("dst", "src")


def goes_by_rows(op: Op) -> bool:
    """Return whether an index names a row. Without `coalesce`, ptoas's manual lets the indices decide."""
    if "coalesce" in op.attrs:
        return bool(op.attrs["coalesce"] == "row")
    indices = op["indices"].type
    return not isinstance(indices, Tile) or indices.valid != op[table_roles(op)[1]].tile.valid


def _differ(first: Extent, second: Extent) -> bool:
    return None not in (first, second) and first != second


def _is_uneven(window: Axes, axes: range, step: Extent) -> bool:
    """Whether some axes are known not to count through memory as one axis of stride `step` would."""
    shape, strides = window
    return any(
        shape[axis] not in (1, None) and _differ(strides[axis], product((step, *shape[axis + 1 : axes.stop])))
        for axis in axes
    )


def has_gaps(window: Axes) -> bool:
    return _is_uneven(window, range(RANK), 1)


def is_short(window: Axes, count: Extent) -> bool:
    size = product(window.shape)
    return size is not None and count is not None and size < count


def scratch_doubt(window: Axes, tile: Tile) -> str | None:
    """A tile passes through a scratch window whole, from the window's first element on."""
    if has_gaps(window) or is_short(window, product(tile.shape)):
        return "the scratch window does not hold the tile's whole shape without gaps"
    return None


def table_doubt(op: Op, arch: Arch, table: Axes, cols: Extent) -> str | None:
    """Return why pto-isa would reach other elements than those that the table's strides name."""
    if not goes_by_rows(op):
        return "pto-isa counts through a table as if it had no gaps" if has_gaps(table) else None
    width = table.shape[-1]
    if arch == "a5" and op[table_roles(op)[1]].tile.loc == "vec":
        is_plain = not has_gaps(table) and not _differ(width, cols)
        if is_plain and not _differ(product(table.shape[:3]), 1):
            return None
        return "a5 takes a table for one matrix without gaps, as wide as the valid columns"
    if width is not None and cols is not None and width < cols:
        return "a row of the table is shorter than the valid columns"
    if _is_uneven(table, range(4, RANK), 1) or _is_uneven(table, range(4), table.strides[3]):
        return "pto-isa follows only the stride between rows"
    return None


def index_doubt(op: Op, indices: Axes, valid: tuple[Extent, Extent]) -> str | None:
    """Return why a window is not the indices of a gather into a mat tile with this valid shape."""
    if goes_by_rows(op):
        if has_gaps(indices) or is_short(indices, valid[0]):
            return "the indices are not one for each row, side by side"
        return None
    wanted = (1, 1, 1, *valid)
    if any(map(_differ, indices.shape, wanted)) or _is_uneven(indices, range(4, RANK), 1):
        return "the indices are not a row-major matrix of the valid shape"
    return None

"""`mgather` and `mscatter`, which move the rows or elements of a table in global memory by indices."""

from ptoir.ir import Op, Value
from ptoir.types import Arch, Tile, element_of
from reference.geometry import tables
from reference.geometry.tables import goes_by_rows, table_roles
from reference.geometry.tiles import layout
from reference.geometry.windows import RANK, Axes, right_aligned
from reference.rules.dtypes import Elements, elements, listed
from reference.rules.facts import Facts
from reference.rules.rule import differ, op_rule, pto, shapes_differ, types_of

TABLE_OPS = pto("mgather mscatter")
_INDICES = elements("32")
_BOX_BYTES = 512
_ATOMICS: dict[tuple[Arch, str], Elements] = {
    ("a3", "add"): elements("i8 i16 i32 f16 bf16 f32"),
    ("a5", "add"): elements("32 f16 bf16 f32"),
    ("a5", "max"): elements("32 f32"),
    ("a5", "min"): elements("32 f32"),
}
_ACCEPTED_ATOMICS = elements("32 f16 f32")


def atomic_elements(arch: Arch, operation: str) -> Elements:
    """Return the element types for which every compiler must accept an atomic `mscatter`."""
    return _ATOMICS.get((arch, operation), frozenset()) & _ACCEPTED_ATOMICS


def _view_maker(window: Value, facts: Facts) -> Op | None:
    partition = facts.made_by(window, "pto.partition_view")
    return partition and facts.made_by(partition["src"], "pto.make_tensor_view")


def named_layout(window: Value, facts: Facts) -> str:
    """Return the word in the `layout` of a window's view, or `nd` if there is none."""
    maker = _view_maker(window, facts)
    return str(maker.attrs.get("layout", "nd")) if maker else "nd"


def known_axes(window: Value, facts: Facts) -> Axes:
    """Return a window's five axes as far as the text shows them."""
    partition, maker = facts.made_by(window, "pto.partition_view"), _view_maker(window, facts)
    shape = facts.extents(partition, "sizes") if partition else window.view.shape
    strides = facts.constants(maker, "strides") if maker else (None,) * len(shape)
    if not 1 <= len(shape) == len(strides) <= RANK:
        return Axes((None,) * RANK, (None,) * RANK)
    return right_aligned(shape, strides)


def _parts(op: Op) -> tuple[Value, Tile, Tile | None]:
    """The table, the tile whose elements move, and the indices if they are a tile."""
    table, data = table_roles(op)
    indices = op["indices"].type
    return op[table], op[data].tile, indices if isinstance(indices, Tile) else None


@op_rule("table-operands", "hard", "A gather or a scatter in gm has the operands of its mode", TABLE_OPS)
def table_operands(op: Op, facts: Facts) -> str | None:
    _, data, indices = _parts(op)
    is_gather = op.name == "pto.mgather"
    if is_gather and "coalesce" not in op.attrs:
        return "it needs the attribute coalesce"
    if "scatterConflict" in op.attrs and facts.arch == "a3":
        return "a3 has no scatterConflict"
    if (data.loc, indices and indices.loc) not in (("vec", "vec"), ("mat", None) if is_gather else ()):
        return f"indices are a vec tile for vec, and a window for mat: {types_of(op, *op.roles)}"
    if ("scratch" in op.roles) != (data.loc == "mat" and not goes_by_rows(op)):
        return "it takes a scratch window when it gathers elements into mat, and only then"
    return None


@op_rule("table-dtype", "hard", "Indices have 32 bits, and the table has the tile's type", TABLE_OPS)
def table_dtype(op: Op, facts: Facts) -> str | None:
    if element_of(op["indices"].type) not in _INDICES:
        return f"indices must hold {listed(_INDICES)}: {types_of(op, 'indices')}"
    roles = [role for role in op.roles if role != "indices"]
    # C++ has one type for iN and siN.
    if len({element_of(op[role].type).name.removeprefix("s") for role in roles}) > 1:
        return f"the element types differ: {types_of(op, *roles)}"
    return None


@op_rule("table-layout", "hard", "The table and the tiles have layouts that go together", TABLE_OPS)
def table_layout(op: Op, facts: Facts) -> str | None:
    table, data, indices = _parts(op)
    pair = named_layout(table, facts), layout(data)
    if data.loc == "mat":
        is_wrong = pair != ("nd", "NZ") or data.fractal != _BOX_BYTES
    elif facts.arch == "a3":
        is_wrong = pair not in (("nd", "ND"), ("nz", "NZ")) or bool(indices and layout(indices) != "ND")
    else:
        is_wrong = False
    return f"{facts.arch} does not pair these layouts: {types_of(op, *op.roles)}" if is_wrong else None


@op_rule("table-indices", "hard", "There is one index for each row, or for each element", TABLE_OPS)
def table_indices(op: Op, facts: Facts) -> str | None:
    table, data, indices = _parts(op)
    if indices is None or 0 in data.valid + indices.valid:
        return None
    (rows, cols), by_rows = data.valid, goes_by_rows(op)
    shapes = [(1, rows), (rows, 1)][: 1 + (facts.arch == "a5")] if by_rows else [data.valid]
    if all(shapes_differ(indices.valid, shape) for shape in shapes):
        each = "row" if by_rows else "element"
        return f"{facts.arch} finds no index for each {each}: {types_of(op, 'indices', table_roles(op)[1])}"
    if by_rows and facts.arch == "a5" and differ(table.view.shape[-1] if table.view.shape else None, cols):
        return f"on a5 the table is as wide as the valid columns: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("scatter-atomic", "hard", "The arch has the atomic operation for the type", pto("mscatter"))
def scatter_atomic(op: Op, facts: Facts) -> str | None:
    operation, element = op.attrs.get("scatterAtomicOp"), op["src"].tile.element
    if operation and element not in _ATOMICS.get((facts.arch, operation), ()):
        return f"{facts.arch} has no atomic {operation} of {element}"
    return None


@op_rule(
    "table-policy", "policy", "ptoas accepts the modes and types of a gather or scatter in gm", TABLE_OPS
)
def table_policy(op: Op, facts: Facts) -> str | None:
    _, data, indices = _parts(op)
    if "scatterAtomicOp" in op.attrs and data.element not in _ACCEPTED_ATOMICS:
        return f"ptoas has no atomic operation on {data.element}"
    if data.element.kind == "coded":
        return f"ptoas has no table of {data.element}"
    if any(element_of(op[role].type) != data.element for role in op.roles if role != "indices"):
        return "ptoas tells iN from siN"
    if "coalesce" not in op.attrs and (op.attrs or goes_by_rows(op)):
        return "ptoas wants coalesce with these indices or modes"
    if indices and goes_by_rows(op) and differ(indices.valid[layout(indices) == "DN"], 1):
        return (
            f"ptoas takes a row of indices as row_major, and a column as col_major: {types_of(op, 'indices')}"
        )
    return None


def _tile_doubt(op: Op, arch: Arch) -> str | None:
    table, data, indices = _parts(op)
    assert indices is not None
    if layout(data) != "ND" or layout(indices) not in ("ND", "DN"):
        return "it is not established for these layouts"
    if "coalesce" not in op.attrs and (None in data.valid + indices.valid or data.valid[1] == 1):
        return "the indices do not decide between rows and elements"
    if not goes_by_rows(op):
        is_mixed = arch == "a5" and indices.valid != data.valid
    elif differ(indices.valid[layout(indices) == "DN"], 1) and indices.shape[layout(indices) == "ND"] != 1:
        return "pto-isa takes the indices of rows side by side, whatever their layout"
    else:
        rows, cols = data.valid
        is_literal = indices.valid in ((1, rows), (rows, 1)) and None not in (cols, *table.view.shape[-1:])
        is_mixed = arch == "a5" and not is_literal
    return "a5's assertions compare a `?` as if it were a size" if is_mixed else None


@op_rule("table-form", "open", "pto-isa reaches the elements that the operands name", TABLE_OPS)
def table_form(op: Op, facts: Facts) -> str | None:
    table, data, indices = _parts(op)
    if named_layout(table, facts) != "nd":
        doubt: str | None = "it is established for ND tables only"
    elif indices:
        doubt = _tile_doubt(op, facts.arch)
    else:
        doubt = tables.index_doubt(op, known_axes(op["indices"], facts), data.valid)
    doubt = doubt or tables.table_doubt(op, facts.arch, known_axes(table, facts), data.valid[1])
    if not doubt and "scratch" in op.roles:
        doubt = tables.scratch_doubt(known_axes(op["scratch"], facts), data)
    return doubt and f"{doubt}: {types_of(op, *op.roles)}"

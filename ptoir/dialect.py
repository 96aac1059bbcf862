"""How every op is written: its family, operands and attributes.

This is the part of `ptoir.op_table` that the reference and the compiler may read. The parser guarantees
roles and kinds, so later stages need not check that a tile operand is a tile.
"""

from ptoir.op_table import TABLE
from ptoir.op_table.columns import DATA_FAMILIES, Family, OpSpec
from ptoir.op_table.words import (
    BOX_EXPONENTS,
    CASTS,
    COMPARE_MODES,
    DENSE_CONSTANT,
    EVENTS,
    FLOAT_BINARY,
    FLOAT_PREDICATES,
    INT_PREDICATES,
    MASK_PATTERNS,
    PIPES,
    PRE_QUANT_MODES,
    ROUND_MODES,
    SYNC_OP_TYPES,
    TILE_SELECT,
)

__all__ = [
    "APRIL_FP_OPS",
    "BOX_EXPONENTS",
    "CASTS",
    "COMPARE_MODES",
    "DATA_FAMILIES",
    "DENSE_CONSTANT",
    "EVENTS",
    "FLOAT_BINARY",
    "FLOAT_PREDICATES",
    "INT_BINARY",
    "INT_PREDICATES",
    "LATER_SCALAR_OPS",
    "MASK_PATTERNS",
    "OPS",
    "PIPES",
    "PRE_QUANT_MODES",
    "ROUND_MODES",
    "SYNC_OP_TYPES",
    "TILE_SELECT",
    "Family",
    "OpSpec",
    "outs_of",
]

OPS: dict[str, OpSpec] = {name: row.spec for name, row in TABLE.items()}
INT_BINARY = tuple(
    name.removeprefix("arith.")
    for name, spec in OPS.items()
    if spec.result == "int" and len(spec.operands) == 2
)

LATER_SCALAR_OPS = {"pto.load_scalar": "pto.load", "pto.store_scalar": "pto.store"}
"""Their names from ptoas 0.64 on."""
APRIL_FP_OPS = {
    "pto.tstore": "pto.tstore_fp",
    "pto.tmov": "pto.tmov.fp",
    "pto.textract": "pto.textract_fp",
    "pto.tinsert": "pto.tinsert_fp",
}
"""April's own names for these ops when they have an `fp` operand."""


def outs_of(name: str) -> tuple[str, ...]:
    """Return the roles that an op has in its `outs(...)`, in their order there."""
    if name == "pto.tquant":
        return "dst", "tmp"
    return "dst", "count", "executed", "dst_indices", "group_exp", "group_max", "group_scale", "boxed_exp"

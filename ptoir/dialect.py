"""How every op is written: its family, operands and attributes.

This is the part of `ptoir.op_table` that the reference and the compiler may read. The parser guarantees
roles and kinds, so later stages need not check that a tile operand is a tile.
"""

from ptoir.op_table import TABLE
from ptoir.op_table.columns import DATA_FAMILIES, Family, OpSpec
from ptoir.op_table.words import (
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
)

__all__ = [
    "APRIL_FP_OPS",
    "CASTS",
    "COMPARE_MODES",
    "DATA_FAMILIES",
    "DENSE_CONSTANT",
    "EVENTS",
    "FLOAT_BINARY",
    "FLOAT_PREDICATES",
    "INT_BINARY",
    "INT_PREDICATES",
    "MASK_PATTERNS",
    "OPS",
    "PIPES",
    "PRE_QUANT_MODES",
    "ROUND_MODES",
    "Family",
    "OpSpec",
]

OPS: dict[str, OpSpec] = {name: row.spec for name, row in TABLE.items()}
INT_BINARY = tuple(
    name.removeprefix("arith.")
    for name, spec in OPS.items()
    if spec.result == "int" and len(spec.operands) == 2
)

APRIL_FP_OPS = {
    "pto.tstore": "pto.tstore_fp",
    "pto.tmov": "pto.tmov.fp",
    "pto.textract": "pto.textract_fp",
    "pto.tinsert": "pto.tinsert_fp",
}
"""April's own names for these ops when they have an `fp` operand."""

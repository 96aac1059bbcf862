"""The rows of the casts of pointers, the queries, the structs, and the branches between blocks."""

from ptoir.op_table.columns import ALONE, ALWAYS, OWN_RECIPE, Effect, ElementTie, Row, Spelling, Usage, rows

_AXIS_QUERY = Spelling("views", "src:view|window axis:index -> index", {})

# `path` has the position of a field at each depth.
_STRUCT_GET = Spelling("array", "src:struct -> scalar", {"path": ()})
_STRUCT_SET = Spelling("array", "dst:struct value:scalar", {"path": ()})

# One region. `is_body` marks the one that stands for the blocks of a function: see `ptoir.blocks`.
_EXECUTE = Spelling("control", "-> *", {"is_body": ()})
# Regions: the blocks that `labels` names. `values` go to the first of the `targets`, `others` to the second.
_JUMP = Spelling("control", "values*:any", {"targets": (), "labels": ()})
_FORK = _JUMP._replace(operands="condition:i1 values*:any others*:any")


def _rows(names: str, spelling: Spelling, effect: Effect, form: str | None) -> list[Row]:
    elements: ElementTie = "fixed" if effect in ("views", "declares") else "one"
    return rows(names, spelling, Usage(effect, "none", "none", elements, "none"), form, ALONE, OWN_RECIPE)


ROWS = (
    _rows("pto.ptrtoint", Spelling("views", "src:ptr -> i64", {}), "views", "pointer-casts"),
    _rows("pto.inttoptr", Spelling("views", "src:int -> ptr", {}), "views", "pointer-casts"),
    _rows("pto.tile_buf_addr", Spelling("views", "src:tile -> ptr", {}), "views", "pointer-casts"),
    _rows("pto.get_tensor_view_dim", _AXIS_QUERY, "measures", ALWAYS),
    _rows("pto.get_tensor_view_stride", _AXIS_QUERY, "measures", "queries"),
    _rows("pto.get_validshape", Spelling("views", "src:tile -> *", {}), "measures", "queries"),
    _rows("pto.tile_valid_rows pto.tile_valid_cols", Spelling("views", "src:tile -> index", {}), "measures",
          "queries"),
    _rows("pto.declare_struct", Spelling("array", "-> struct", {}), "declares", "structs"),
    _rows("pto.struct_get", _STRUCT_GET, "reads", "structs"),
    _rows("pto.struct_set", _STRUCT_SET, "updates", "structs"),
    _rows("scf.execute_region", _EXECUTE, "nests", ALWAYS),
    _rows("cf.br", _JUMP, "jumps", ALWAYS),
    _rows("cf.cond_br", _FORK, "jumps", ALWAYS),
)  # fmt: skip

"""The rows of the ops that name memory, and of those that move data through it."""

from ptoir.op_table.columns import ALONE, ALWAYS, OWN_RECIPE, Siblings, Spelling, Usage, rows

RELU = {"reluPreMode": ("no_relu", "normal_relu")}
CORE_MODE = {
    "accToVecMode": ("single_mode_vec0", "single_mode_vec1", "dual_mode_split_m", "dual_mode_split_n")
}
"""Which vector cores a move from acc to vec writes to."""
PHASES = ("unspecified", "partial", "final")
_PAYLOAD = "fp?:tile quant?:i64"

_LAYOUT = {"layout": ("nd", "dn", "nz", "mx_a_zz", "mx_b_nn")}
_TENSOR = Spelling("views", "src:ptr shape*:index strides*:index -> view", _LAYOUT)
_WINDOW = Spelling("views", "src:view offsets*:index sizes*:index -> window", {})
_ADDPTR = Spelling("views", "src:ptr offset:index -> ptr", {})
_CASTPTR = Spelling("views", "src:int|ptr -> int|ptr", {})
_ALLOC = Spelling("views", "addr?:i64 valid_row?:index valid_col?:index -> tile", {})
_RESIZE = Spelling("views", "src:tile valid_row:index valid_col:index", {})
# `sizes` is a pair of ints. Where the text gives no result type, it is the one that the uses declare.
_SUBSET = Spelling("views", "src:tile row:index col:index -> tile", {"sizes": ()})
_SUBVIEW = Spelling(
    "views", "src:tile row:index col:index valid_row?:index valid_col?:index -> tile", {"sizes": ()}
)
_RENAME = Spelling("views", "src:tile -> tile", {})

_LOAD_SCALAR = Spelling("memory", "src:ptr offset:index -> scalar", {})
_STORE_SCALAR = Spelling("memory", "dst:ptr offset:index value:scalar", {})
_LOAD = Spelling("memory", "src:window dst:tile", {})
_STORE = Spelling(
    "memory",
    f"src:tile {_PAYLOAD} dst:window",
    {"atomicType": ("atomic_none", "atomic_add"), "stPhase": PHASES, **RELU},
)
_MOVE = Spelling(
    "memory", f"src:tile {_PAYLOAD} dst:tile", {**RELU, **CORE_MODE, "grpAxis": ("axis0", "axis1")}
)
_MOVE_PART = Spelling("memory", f"src:tile row:index col:index {_PAYLOAD} dst:tile", RELU | CORE_MODE)
_INSERT = _MOVE_PART._replace(attrs={**_MOVE_PART.attrs, "tinsertMode": ("split2", "split4")})
_FILL = Spelling("memory", "src:tile dst:tile", {})
# `offset` counts elements of the tile's storage, whatever its valid shape.
_GET = Spelling("memory", "src:tile offset:index -> scalar", {})
_SET = Spelling("memory", "offset:index value:scalar dst:tile", {})

_VIEWS_GM = Usage("views", "none", "none", "one", "none")
_VIEWS_PART = Usage("views", "none", "part", "one", "none")
_PADS = Usage("writes", "unit", "padded", "one", "none")

ROWS = (
    rows("pto.make_tensor_view", _TENSOR, _VIEWS_GM, ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.partition_view", _WINDOW, _VIEWS_GM, ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.addptr", _ADDPTR, _VIEWS_GM, ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.castptr", _CASTPTR, Usage("declares", "none", "none", "fixed", "none"), "micro-ops",
         ALONE, OWN_RECIPE),
    rows("pto.alloc_tile", _ALLOC, Usage("declares", "none", "none", "one", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.set_validshape", _RESIZE, Usage("resizes", "none", "none", "one", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.subset", _SUBSET, _VIEWS_PART, "subset", Siblings("sub-tile", None), OWN_RECIPE),
    rows("pto.subview", _SUBVIEW, _VIEWS_PART, "subview", Siblings("sub-tile", None), OWN_RECIPE),
    rows("pto.treshape", _RENAME, Usage("views", "none", "bytes", "one", "none"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.bitcast", _RENAME, Usage("views", "none", "bytes", "fixed", "none"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.load_scalar", _LOAD_SCALAR, Usage("reads", "several", "none", "fixed", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.store_scalar", _STORE_SCALAR, Usage("updates", "several", "none", "fixed", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tload", _LOAD, Usage("writes", "load", "window", "one", "none"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tstore", _STORE, Usage("writes", "store", "window", "one", "none"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tmov", _MOVE, Usage("writes", "route", "shape", "one", "none"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.textract", _MOVE_PART, Usage("writes", "route", "part", "one", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tinsert", _INSERT, Usage("updates", "route", "part", "one", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tfillpad", _FILL, _PADS, ALWAYS, Siblings("fillpad", None), OWN_RECIPE),
    rows("pto.tfillpad_expand", _FILL, _PADS, "fillpad-ops", Siblings("fillpad", None), OWN_RECIPE),
    rows("pto.tfillpad_inplace", _FILL, _PADS, "fillpad-ops", Siblings("fillpad", None), OWN_RECIPE),
    rows("pto.tgetval", _GET, Usage("reads", "several", "rigid", "fixed", "none"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tsetval", _SET, Usage("updates", "several", "rigid", "fixed", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
)  # fmt: skip

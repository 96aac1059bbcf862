"""`tload` and `tstore` (rulings 1, 6 and 12)."""

from collections.abc import Callable, Iterable

from ptoir.ir import Op
from ptoir.types import I32, SI32, Arch
from reference.geometry import windows
from reference.geometry.tiles import BLOCK, TileLayout, is_boxed
from reference.geometry.windows import REBOXING_LOADS, Axes, GmLayout, product
from reference.results import Grade
from reference.rules.dtypes import CODED, F8, elements, listed
from reference.rules.facts import Facts, Transfer
from reference.rules.rule import (
    OpRule,
    differ,
    exceeds,
    is_off_grid,
    op_rule,
    pto,
    shapes_differ,
    spelled,
    types_of,
)
from reference.rules.scales import is_scale_transfer

Pairs = frozenset[tuple[GmLayout, TileLayout]]
TransferTest = Callable[[Transfer, Facts], str | None]

_BOTH = pto("tload tstore")
_SAME: Pairs = frozenset({("ND", "ND"), ("DN", "DN"), ("NZ", "NZ")})
_FROM_ACC: Pairs = frozenset(
    (gm, tile) for gm in ("ND", "NZ") for tile in ("ND", "DN", "NZ", "ZN", "ZZ", "NN")
)
LOADS: dict[Arch, dict[str, Pairs]] = {
    arch: {"vec": _SAME, "mat": _SAME | reboxing} for arch, reboxing in REBOXING_LOADS.items()
}
STORES: dict[Arch, dict[str, Pairs]] = {
    "a3": {"vec": _SAME, "mat": _SAME, "acc": _FROM_ACC},
    "a5": {"vec": _SAME, "acc": _FROM_ACC},
}
_A3_ELEMENTS = elements("8 16 32 64 f16 bf16 f32")
ATOMIC_ELEMENTS = elements("i8 i16 i32 f16 bf16 f32")
_MAX_BURSTS = 4095
_MAX_PITCH = 65535
_MAX_ACC_ROWS = 8192


def _pairs(transfer: Transfer, arch: Arch) -> Pairs:
    """The layout pairs that exist for the tile's loc; none if it cannot be transferred."""
    return (LOADS if transfer.is_load else STORES)[arch].get(transfer.tile.loc, frozenset())


def _transfer_rule(
    name: str, grade: Grade, summary: str, ops: Iterable[str] = _BOTH, *, if_paired: bool = False
) -> Callable[[TransferTest], OpRule]:
    """With `if_paired`, a rule that means nothing unless the two layouts go together."""

    def declare(test: TransferTest) -> OpRule:
        @op_rule(name, grade, summary, ops)
        def rule(op: Op, facts: Facts) -> str | None:
            transfer = facts.transfer(op)
            if transfer is None or (if_paired and transfer.pair not in _pairs(transfer, facts.arch)):
                return None
            fault = test(transfer, facts)
            return fault and f"{fault}: {types_of(op, 'src', 'dst')}"

        return rule

    return declare


@_transfer_rule("transfer-loc", "hard", "The tile is in a space that reaches gm")
def transfer_loc(transfer: Transfer, facts: Facts) -> str | None:
    if _pairs(transfer, facts.arch) or (transfer.is_load and facts.arch == "a5"):
        return None
    return f"{facts.arch} cannot {'load into' if transfer.is_load else 'store from'} {transfer.tile.loc}"


@_transfer_rule("transfer-dtype", "hard", "A transfer copies elements of one size")
def transfer_dtype(transfer: Transfer, facts: Facts) -> str | None:
    tile = transfer.tile
    if tile.loc not in ("vec", "mat"):
        return None
    if tile.element.size != transfer.element.size:
        return "the element sizes differ"
    if facts.arch == "a3" and tile.element not in _A3_ELEMENTS:
        return f"a3 cannot transfer {tile.element}"
    is_padded = facts.arch == "a5" and transfer.is_load and tile.pad in ("max", "min")
    if tile.element.size == 8 and (is_boxed(tile) or is_padded):
        return "8-byte elements cannot be boxed, or padded with an extreme"
    return None


@_transfer_rule("window-dtype", "policy", "On a3 a window holds no 8-bit floats and no coded type")
def window_dtype(transfer: Transfer, facts: Facts) -> str | None:
    is_refused = facts.arch == "a3" and transfer.element in F8 | CODED
    return f"ptoas has no window of {transfer.element} on a3" if is_refused else None


def _may_be_dn(transfer: Transfer) -> bool:
    """Whether a view taken for ND could, in some run or as a single row, be the DN that its tile wants."""
    if transfer.view is None or transfer.is_explicit or windows.preferred_layout(transfer.tile) != "DN":
        return False
    (*_, rows, _), (*_, row_stride, col_stride) = transfer.view
    return transfer.layout == "ND" and (rows == 1 or (row_stride is None and col_stride != 1))


def _is_line_store(transfer: Transfer) -> bool:
    return not transfer.is_load and windows.is_line(transfer.tile)


@_transfer_rule("transfer-layout", "hard", "The layouts of the view and the tile go together")
def transfer_layout(transfer: Transfer, facts: Facts) -> str | None:
    pairs = _pairs(transfer, facts.arch)
    if (
        not pairs
        or transfer.pair in pairs
        or _is_line_store(transfer)
        or is_scale_transfer(transfer)
        or _may_be_dn(transfer)
        or _is_guesswork(transfer, facts.arch)
    ):
        return None
    gm, tile = transfer.pair
    return f"{facts.arch} does not pair {gm} in gm with {tile} in {transfer.tile.loc}"


def _is_flat(transfer: Transfer) -> bool:
    return transfer.window.shape[:3] == (1, 1, 1)


def _is_acc_to_nd(transfer: Transfer) -> bool:
    return transfer.tile.loc == "acc" and transfer.layout == "ND"


@_transfer_rule("transfer-axes", "ruling", "Boxing and unboxing need a window of two axes", if_paired=True)
def transfer_axes(transfer: Transfer, facts: Facts) -> str | None:
    shape = transfer.window.shape
    if transfer.is_load:
        is_reboxing = transfer.view is not None and transfer.pair in REBOXING_LOADS[facts.arch]
        is_broken = is_reboxing and not _is_flat(transfer)
    else:
        is_broken = facts.arch == "a3" and _is_acc_to_nd(transfer) and any(differ(d, 1) for d in shape[:3])
    return f"the first three axes of the {spelled(shape)} window must be 1" if is_broken else None


@_transfer_rule("transfer-fractal", "hard", "An NZ window ends in whole boxes", if_paired=True)
def transfer_fractal(transfer: Transfer, facts: Facts) -> str | None:
    last, width = transfer.window.shape[3:], BLOCK // transfer.element.size
    is_acc_box = transfer.tile.loc == "acc" and width == 8 and last[1] == 16
    if transfer.layout == "NZ" and (differ(last[0], 16) or (differ(last[1], width) and not is_acc_box)):
        return f"an NZ window ends in 16x{width}, not {spelled(last)}"
    return None


def _window_mismatch(transfer: Transfer, facts: Facts) -> str | None:
    if 0 in transfer.tile.valid:  # No window is empty, so this is for `valid-zero` to judge.
        return None
    folded = windows.fold(transfer.window.shape, transfer.layout)
    if not shapes_differ(folded, transfer.tile.valid) or _is_guesswork(transfer, facts.arch):
        return None
    return f"the window is {spelled(folded)}, but the tile's valid shape is {spelled(transfer.tile.valid)}"


def _is_guesswork(transfer: Transfer, arch: Arch) -> bool:
    """Whether an opaque window may be NZ, and it matters."""
    pairs = _pairs(transfer, arch)
    if transfer.view is not None or not is_boxed(transfer.tile):
        return False
    return not _is_flat(transfer) if transfer.pair in pairs else ("NZ", transfer.pair[1]) in pairs


load_window = _transfer_rule(
    "load-window", "ruling", "A load's window is the tile's valid shape", pto("tload"), if_paired=True
)(_window_mismatch)
store_window = _transfer_rule(
    "store-window", "ruling", "A store's window is the tile's valid shape", pto("tstore"), if_paired=True
)(_window_mismatch)


@_transfer_rule("transfer-extent", "hard-rt", "Counts and pitches fit their fields", if_paired=True)
def transfer_extent(transfer: Transfer, facts: Facts) -> str | None:
    (rows, cols), (shape, strides) = transfer.tile.shape, transfer.window
    if transfer.tile.loc == "acc":
        limits = [
            ("columns", cols, _MAX_BURSTS),
            ("rows", rows if _is_acc_to_nd(transfer) else 0, _MAX_ACC_ROWS),
        ]
        return next(
            (f"{number} {what} are more than {most}" for what, number, most in limits if number > most), None
        )
    if facts.arch == "a5":
        return None
    axis = {"ND": 3, "DN": 4, "NZ": 1}[transfer.layout]
    if transfer.pair not in _SAME:
        return (
            f"a pitch of {strides[axis]} is more than {_MAX_PITCH}"
            if exceeds(strides[axis], _MAX_PITCH)
            else None
        )
    is_plain_load = transfer.is_load and transfer.tile.loc == "vec" and transfer.layout == "ND"
    bursts = max(shape[axis] or 0, rows if is_plain_load else 0)
    return f"{bursts} lines are more than {_MAX_BURSTS}" if bursts > _MAX_BURSTS else None


@_transfer_rule("transfer-burst", "hard-rt", "Unboxed mat tiles move in whole blocks on a3", if_paired=True)
def transfer_burst(transfer: Transfer, facts: Facts) -> str | None:
    tile = transfer.tile
    if facts.arch != "a3" or tile.loc != "mat" or is_boxed(tile):
        return None
    is_one_line = transfer.is_load and tile.shape[transfer.layout == "DN"] == 1
    length = transfer.window.shape[transfer.contiguous_axis]
    if is_off_grid(length, BLOCK // tile.element.size) and not is_one_line:
        return f"a line of {length} elements is no multiple of {BLOCK} bytes"
    return None


@op_rule("atomic-dtype", "hard", "Atomic addition exists for the element type", pto("tstore"))
def atomic_dtype(op: Op, facts: Facts) -> str | None:
    element = op["dst"].view.element
    if op.attrs.get("atomicType") == "atomic_add" and element not in ATOMIC_ELEMENTS:
        return f"atomic_add takes {listed(ATOMIC_ELEMENTS)}, not {element}"
    return None


@_transfer_rule("layout-undecided", "open", "The text decides a view's layout")
def layout_undecided(transfer: Transfer, facts: Facts) -> str | None:
    view = transfer.view
    if view is None or transfer.is_explicit:
        return None
    is_hidden = facts.external and transfer.layout != "ND" and None in view.shape + view.strides
    return "the strides do not decide the layout, so name it" if is_hidden or _may_be_dn(transfer) else None


@_transfer_rule("transfer-stride", "open", "The contiguous axis has stride 1")
def transfer_stride(transfer: Transfer, facts: Facts) -> str | None:
    (shape, strides), axis = transfer.window, transfer.contiguous_axis
    is_loose_box = transfer.layout == "NZ" and differ(strides[3], shape[4])
    if (shape[axis] != 1 and differ(strides[axis], 1)) or is_loose_box:
        return f"the NPU ignores an inner stride of this {transfer.layout} view, and the simulator does not"
    return None


def _has_gaps(window: Axes) -> bool:
    shape, strides = window
    return any(shape[axis] != 1 and differ(strides[axis], product(shape[axis + 1 :])) for axis in range(3))


@_transfer_rule("transfer-form", "open", "The transfer is one that the sources describe")
def transfer_form(transfer: Transfer, facts: Facts) -> str | None:
    tile, pairs = transfer.tile, _pairs(transfer, facts.arch)
    if facts.arch == "a5" and transfer.is_load and not pairs:
        return f"a load into {tile.loc} is not established"
    if _is_guesswork(transfer, facts.arch) or (
        facts.arch == "a5" and _is_acc_to_nd(transfer) and not _is_flat(transfer)
    ):
        return "how this window folds is not established"
    if _is_line_store(transfer) and pairs and transfer.pair not in pairs:
        return "a line stored to this layout is not established"
    if tile.loc == "acc" and transfer.layout == "NZ":
        splits_integers = transfer.element in (I32, SI32) and transfer.window.shape[4] == 8
        if splits_integers or is_off_grid(tile.valid[1], 16):
            return "a store of partial accumulator boxes is not established"
        if _has_gaps(transfer.window):
            return "the NPU stores accumulator boxes densely, whatever the strides"
    return None

"""What is known of a function without running it."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from ptoir.ir import Function, Module, Op, Value
from ptoir.types import Arch, Extent, Scalar, Tile
from reference.geometry import tiles, windows
from reference.geometry.tiles import TileLayout
from reference.geometry.windows import RANK, Axes, GmLayout


class Transfer(NamedTuple):
    """A `tload` or `tstore`, as far as the text shows it."""

    is_load: bool
    tile: Tile
    element: Scalar
    """The window's."""
    view: Axes | None
    """With five axes; None if the window is opaque."""
    is_explicit: bool
    """Whether the view names its layout."""
    layout: GmLayout
    window: Axes
    """With five axes, after the singleton move."""
    order: tuple[int, ...] | None = None
    """Where the singleton move took each axis from, if it applies."""

    @property
    def pair(self) -> tuple[GmLayout, TileLayout]:
        return self.layout, tiles.layout(self.tile)

    @property
    def contiguous_axis(self) -> int:
        """The axis of the window that the NPU walks in steps of one element."""
        return 3 if self.layout == "DN" else 4


class _Survey:
    """The tables that all the facts of one function share."""

    def __init__(self, function: Function) -> None:
        self.ops = list(function.body.walk())
        self.definitions = {result: op for op in self.ops for result in op.results}
        self.uses: dict[Value, list[Op]] = defaultdict(list)
        for op in self.ops:
            for operand in op.operands:
                self.uses[operand].append(op)
        self.constants: dict[Value | None, int] = {
            result: op.attrs["value"]
            for result, op in self.definitions.items()
            if op.name == "arith.constant" and not result.scalar.is_float
        }
        self.transfers: dict[Arch, dict[Op, Transfer | None]] = defaultdict(dict)


# Guidance, the rules, the interpreter and near misses ask about one function in turn.
_survey = lru_cache(maxsize=64)(_Survey)


class Facts:
    def __init__(self, function: Function, module: Module, *, external: bool = False) -> None:
        self.function = function
        self.module = module
        self.arch = module.arch
        self.external = external
        survey = _survey(function)
        self.ops, self.definitions, self.uses = survey.ops, survey.definitions, survey.uses
        self._constants, self._transfers = survey.constants, survey.transfers[module.arch]

    def constant(self, value: Value | None) -> Extent:
        return self._constants.get(value)

    def constants(self, op: Op, role: str) -> tuple[Extent, ...]:
        return tuple(map(self._constants.get, op.all(role)))

    def offsets(self, op: Op) -> tuple[Extent, Extent]:
        """The row and column of a sub-tile, `textract` or `tinsert`."""
        return self.constant(op["row"]), self.constant(op["col"])

    def made_by(self, value: Value, name: str) -> Op | None:
        op = self.definitions.get(value)
        return op if op is not None and op.name == name else None

    def extents(self, op: Op, role: str) -> tuple[Extent, ...]:
        """The axes of the view or window that `op` makes from its operands in `role`."""
        given, typed = self.constants(op, role), op.result.view.shape
        if None not in given or len(given) != len(typed):
            return given
        return tuple(
            extent if number is None else number for number, extent in zip(given, typed, strict=True)
        )

    def view_shape(self, view: Value) -> tuple[Extent, ...]:
        """Return the extents of a view: its constant shape operands, and elsewhere those of its type."""
        maker = self.made_by(view, "pto.make_tensor_view")
        return self.extents(maker, "shape") if maker else view.view.shape

    def view_axes(self, op: Op) -> Axes:
        return Axes(self.extents(op, "shape"), self.constants(op, "strides"))

    def transfer(self, op: Op) -> Transfer | None:
        """None if the window is too ill-formed to have five axes."""
        if op not in self._transfers:
            self._transfers[op] = self._with_singleton_move(op)
        return self._transfers[op]

    def _with_singleton_move(self, op: Op) -> Transfer | None:
        transfer = self._unmoved(op)
        if transfer is None or not transfer.is_load or not self.made_by(op["src"], "pto.partition_view"):
            return transfer
        order = windows.singleton_order(transfer.window.shape)
        if order is None or not all(map(self._is_reboxing_load, self.uses[op["src"]])):
            return transfer
        return transfer._replace(window=windows.reordered(transfer.window, order), order=order)

    def _is_reboxing_load(self, op: Op) -> bool:
        transfer = self._unmoved(op) if op.name == "pto.tload" else None
        return transfer is not None and transfer.pair in windows.REBOXING_LOADS[self.arch]

    def _unmoved(self, op: Op) -> Transfer | None:
        is_load = op.name == "pto.tload"
        window, tile = (op["src"], op["dst"].tile) if is_load else (op["dst"], op["src"].tile)
        element = window.view.element
        partition = self.made_by(window, "pto.partition_view")
        shape = self.extents(partition, "sizes") if partition else window.view.shape
        if not 1 <= len(shape) <= RANK:
            return None
        maker = self.made_by(partition["src"], "pto.make_tensor_view") if partition else None
        if maker is None:
            opaque = windows.right_aligned(shape, (None,) * len(shape))
            return Transfer(is_load, tile, element, None, False, windows.preferred_layout(tile), opaque)
        view, explicit = self.view_axes(maker), maker.attrs.get("layout")
        if not len(shape) == len(view.shape) == len(view.strides):
            return None
        layout = windows.gm_layout(view, element, explicit, tile)
        is_in_boxes = layout in windows.SCALE_LAYOUTS and len(shape) == 2
        return Transfer(
            is_load,
            tile,
            element,
            windows.right_aligned(*view),
            explicit is not None,
            layout if is_load else windows.store_layout(layout, tile),
            windows.as_scale_boxes(shape[0], shape[1], layout)
            if is_in_boxes
            else windows.right_aligned(shape, view.strides),
        )

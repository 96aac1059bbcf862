"""Questions about the sizes of views and tiles, and the fields of structs."""

from ptoir.ir import Op
from reference.interpreter.handles import Tensor
from reference.interpreter.machine import Handler, Machine


def _axis_query(machine: Machine, op: Op) -> None:
    view: Tensor = machine.env[op["src"]]
    axis, declared = machine.integer(op["axis"]), op["src"].view.shape
    machine.require(
        len(declared) == len(view.shape)
        and all(static in (None, size) for static, size in zip(declared, view.shape, strict=True)),
        "its operand has the sizes {} but the type {}",
        view.shape,
        op["src"].type,
    )
    machine.require_range(axis, 0, len(declared) - 1, "there is no axis {} of {}", axis, len(declared))
    machine.env[op.result] = (view.shape if op.name == "pto.get_tensor_view_dim" else view.strides)[axis]


def _valid_query(*axes: int) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        valid = machine.tile(op, "src").valid
        machine.env.update(zip(op.results, [valid[axis] for axis in axes], strict=True))

    return handle


def _declare_struct(machine: Machine, op: Op) -> None:
    """A struct holds the fields that were set, by their paths."""
    machine.env[op.result] = {}


def _struct_get(machine: Machine, op: Op) -> None:
    machine.env[op.result] = machine.env[op["src"]].get(op.attrs["path"])


def _struct_set(machine: Machine, op: Op) -> None:
    machine.env[op["dst"]][op.attrs["path"]] = machine.env[op["value"]]


OPS: dict[str, Handler] = {
    "pto.get_tensor_view_dim": _axis_query,
    "pto.get_tensor_view_stride": _axis_query,
    "pto.get_validshape": _valid_query(0, 1),
    "pto.tile_valid_rows": _valid_query(0),
    "pto.tile_valid_cols": _valid_query(1),
    "pto.declare_struct": _declare_struct,
    "pto.struct_get": _struct_get,
    "pto.struct_set": _struct_set,
}

"""A function's rings in the lowered form, in which an init gives a handle and a pop binds a declared tile."""

from collections.abc import Mapping
from typing import Any

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.transfers import dense_strides
from ptoir import rings
from ptoir.cores import Kind
from ptoir.ir import Function, Op, Value, make_op
from ptoir.types import RingHandle, View
from reference.geometry.rings import slots_of


def slot_count(init: Op) -> int:
    return slots_of(init, "a3").number  # It is the same on each arch.


def lowered(function: Function, flag_bases: Mapping[int, int], *, keeps_ids: bool) -> Function | None:
    """Return the function without front-end ops; None if that form cannot say all that they do.

    It has no strides for a global entry, and ptoas pairs fixpipe ends in it by attributes of its own.
    `flag_bases` are stated for the rings of those ids. An id is kept in any case if ptoas goes by it.
    """
    editor = Editor(flow := Flow(function))
    handles = {init: Value(RingHandle(), "ring") for init in flow.named(*rings.FRONT_END_INITS)}
    if any(
        "quant" in init.attrs or (rings.has_global_entries(init) and not _is_dense(flow, init))
        for init in handles
    ):
        return None
    for init, handle in handles.items():
        number = init.attrs.get("id", 0)
        attrs = {key: value for key, value in init.attrs.items() if key != "id"}
        if keeps_ids or rings.has_global_entries(init):
            attrs["frontend_id"] = number
        if number in flag_bases:
            attrs["flag_base"] = flag_bases[number]
        editor.replace(init, _lowered_init(init, handle, attrs | {"slot_num": slot_count(init)}))
    for op, init in rings.init_of(function).items():
        if op.name in rings.DIRECTION and init in handles:
            editor.replace(op, *_lowered_step(op, handles[init]))
    return editor.finish()


def _is_dense(flow: Flow, init: Op) -> bool:
    view = init["gm_slot_tensor"]
    maker, shape = flow.definition.get(view), [size or 0 for size in view.view.shape]
    return maker is not None and flow.numbers(maker, "strides") == dense_strides(shape)


def _lowered_init(init: Op, handle: Value, attrs: dict[str, Any]) -> Op:
    buffers = [rings.consumer_buffer(init, direction) for direction in rings.directions(init)]
    local = dict(zip(("local", "peer_local"), buffers, strict=False))
    if (area := rings.gm_area(init)) is None:
        return make_op("pto.initialize_l2l_pipe", [handle], attrs, (), **local)
    if any(buffers):  # ptoas compares this with the other end's, where it has filled in the default.
        attrs = {"local_slot_num": attrs["slot_num"]} | attrs
    return make_op("pto.initialize_l2g2l_pipe", [handle], attrs, (), gm=area, **local)


def _lowered_step(op: Op, handle: Value) -> list[Op]:
    name, attrs = f"pto.t{rings.STEP[op.name]}", {"split": op.attrs["split"]}
    if not op.results:
        return [make_op(name, (), attrs, src=op.get("src"), ring=handle, lane=op.get("lane"))]
    ops = [
        make_op("pto.declare_global" if isinstance(op.result.type, View) else "pto.declare_tile", op.results)
    ]
    if "valid_row" in op.roles:
        sizes = {role: op[role] for role in ("valid_row", "valid_col")}
        ops.append(make_op("pto.set_validshape", (), {}, (), src=op.result, **sizes))
    return [*ops, make_op(name, (), attrs, dst=op.result, ring=handle, lane=op.get("lane"))]


def raised(function: Function) -> Function | None:
    """Return the function with front-end ops for its lowered ones; None if it has none that can be."""
    editor = Editor(flow := Flow(function))
    inits, kind = flow.named(*rings.LOWERED_INITS), function.kernel_kind
    if not inits or kind is None or flow.named(*rings.FRONT_END_INITS):
        return None
    ids = {init: init.attrs.get("frontend_id", number) for number, init in enumerate(inits)}
    for init, number in ids.items():
        editor.replace(init, _raised_init(init, kind, number))
    for op, init in rings.init_of(function).items():
        if op.name in rings.STEP and not _raise_step(editor, op, kind, ids[init]):
            return None
    return editor.finish()


def _raised_init(init: Op, kind: Kind, number: int) -> Op:
    attrs = {key: value for key, value in init.attrs.items() if key not in ("flag_base", "frontend_id")}
    if attrs.get("local_slot_num") == attrs["slot_num"]:
        del attrs["local_slot_num"]
    operands = {f"{each}_consumer_buf": rings.consumer_buffer(init, each) for each in rings.directions(init)}
    if area := rings.gm_area(init):
        operands = {"gm_slot_tensor" if isinstance(area.type, View) else "gm_slot_buffer": area, **operands}
    name = "pto.aic_initialize_pipe" if kind == "cube" else "pto.aiv_initialize_pipe"
    return make_op(name, (), ({"id": number} if number else {}) | attrs, (), **operands)


def _raise_step(editor: Editor, op: Op, kind: Kind, number: int) -> bool:
    step, peer = rings.STEP[op.name], "aiv" if kind == "cube" else "aic"
    name = f"pto.t{step}_{'to' if step in ('alloc', 'push') else 'from'}_{peer}"
    attrs = ({"id": number} if number else {}) | dict(op.attrs)
    if "dst" not in op.roles:
        editor.replace(op, make_op(name, (), attrs, src=op.get("src"), lane=op.get("lane")))
        return True
    entry, flow = op["dst"], editor.flow
    earlier = [user for user in flow.users[entry] if flow.order[user] < flow.order[op]]
    if entry not in flow.definition or any(user.name != "pto.set_validshape" for user in earlier):
        return False
    sizes = {role: user[role] for user in earlier for role in ("valid_row", "valid_col")}
    editor.remove(flow.definition[entry], *earlier)
    editor.replace(op, make_op(name, [entry], attrs, (), **sizes, lane=op.get("lane")))
    return True

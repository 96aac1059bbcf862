"""Mutators of single offsets, and of what is a constant and what is known only at run time."""

from dataclasses import replace

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import SUB_TILES, is_data
from ptofuzz.programs.edit.resize import AXES, OFFSET_ROLES
from ptofuzz.programs.edit.tensors import with_item
from ptofuzz.programs.edit.transfers import static
from ptofuzz.programs.mutate.arithmetic import compute, run_time_index
from ptofuzz.programs.mutate.context import InapplicableError, MutationContext, require
from ptofuzz.programs.mutate.shapes import granule
from ptofuzz.programs.mutate.views import inside_out, plain_tensors, write
from ptoir.ir import Op
from ptoir.types import INDEX


def _inner_offsets(context: MutationContext, op: Op, axis: int) -> range:
    """The offsets at which a part that is only read stays whole, and within the valid region."""
    part, whole = op.get("dst") or op.result, op["src"]
    is_read = all(is_data(user) and user.get("dst") is not part for user in context.flow.users[part])
    available = static(context.flow.valid_shape(whole, op) or (0, 0))[axis] or 0
    last, old = available - part.tile.shape[axis], context.flow.number(op[OFFSET_ROLES[axis]])
    is_whole = old <= last if isinstance(old, int) else part.tile.valid[axis] == part.tile.shape[axis]
    if (op.name == "pto.subset" and not is_whole) or (op.results and not is_read):
        return range(0)
    return range(0, last + 1, granule(whole.tile, axis))


def move_sub_tile(context: MutationContext, editor: Editor) -> None:
    """A sub-tile or a `textract` takes another part of its parent: a constant one, or one for each run."""
    op, role, offsets = context.pick(
        [
            (op, OFFSET_ROLES[axis], offsets)
            for op in context.flow.named(*SUB_TILES, "pto.textract")
            for axis in AXES
            if len(offsets := _inner_offsets(context, op, axis)) > 1
        ]
    )
    if context.choices.chance(40):
        offset = compute(editor, op, "muli", run_time_index(editor, 0, len(offsets) - 1), offsets.step)
    else:
        offset = context.pick([each for each in offsets if each != context.flow.number(op[role])])
    editor.update(op, **{role: editor.index(offset)})


def switch_window_offset(context: MutationContext, editor: Editor) -> None:
    """A constant offset of a window is left to the run, or a run-time one becomes 0."""
    tensor = context.pick(context.own_tensors)
    window, axis = context.pick(tensor.windows), context.choices.below(len(tensor.shape))
    old = window.offsets[axis]
    if isinstance(old, int):
        extent, size = static((tensor.shape[axis], window.sizes[axis]))
        offset = run_time_index(editor, 0, extent - size if extent and size else old)
    else:
        offset = 0
    editor.update(window.op, offsets=with_item(window.op.all("offsets"), axis, editor.index(offset)))


def make_view_dynamic(context: MutationContext, editor: Editor) -> None:
    """An extent or a stride is left to the run. The outermost ones may grow, and the others stay."""
    tensor = context.pick(plain_tensors(context))
    order = inside_out(tensor)
    axis = context.pick(order)
    is_stride = axis != order[0] and context.choices.chance(60)
    numbers = tensor.strides if is_stride else tensor.shape
    if not isinstance(old := numbers[axis], int):
        raise InapplicableError
    numbers = with_item(numbers, axis, run_time_index(editor, old, old + 3 * (axis == order[-1])))
    write(editor, replace(tensor, strides=numbers) if is_stride else replace(tensor, shape=numbers))


def switch_view_type(context: MutationContext, editor: Editor) -> None:
    """The type of a view shows its constant extents, or hides them."""
    tensor = context.pick(plain_tensors(context))
    view = tensor.op.result.view
    shape = (None,) * len(view.shape) if any(view.shape) else static(tensor.shape)
    require(shape != view.shape)
    editor.retype(tensor.op.result, replace(view, shape=shape))


def hide_loop_bound(context: MutationContext, editor: Editor) -> None:
    """A bound keeps its value, but the compiler no longer sees that the loop runs."""
    loop, role = context.pick(context.flow.named("scf.for")), context.pick(("upper", "lower", "step"))
    require(loop[role] in context.flow.literals and loop[role].type == INDEX)
    bound = context.flow.literals[loop[role]]
    editor.update(loop, **{role: editor.index(run_time_index(editor, bound, bound))})

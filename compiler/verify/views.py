"""Rules on pointers and on views of global memory."""

from compiler.flow import Flow
from compiler.verify.rule import Rules, pto, shown
from compiler.windows import RANK, exceeds, extents
from ptoir.ir import Op
from ptoir.types import Scalar

RULES = Rules()


@RULES.add("view-rank", "pto.make_tensor_view")
def _rank(flow: Flow, op: Op) -> str | None:
    rank = len(op.result.view.shape)
    return None if 1 <= rank <= RANK else f"expects a rank of 1 to {RANK}, but got {rank}"


@RULES.add("view-operands", *pto("make_tensor_view partition_view"))
def _operands(flow: Flow, op: Op) -> str | None:
    makes = op.name == "pto.make_tensor_view"
    view = (op.result if makes else op["src"]).view
    for role in ("shape", "strides") if makes else ("offsets", "sizes"):
        if len(op.all(role)) != len(view.shape):
            return f"expects one entry of {role} for each axis of {view}, but got {len(op.all(role))}"
    return None


@RULES.add("window-range", "pto.partition_view", reads_as_written=True)
def _range(flow: Flow, op: Op) -> str | None:
    maker = flow.definitions.get(op["src"])
    view = extents(flow, maker) if maker and maker.name == "pto.make_tensor_view" else op["src"].view.shape
    axes = zip(flow.constants(op.all("offsets")), flow.constants(op.all("sizes")), view, strict=False)
    for axis, (offset, size, extent) in enumerate(axes):
        if (offset or 0) < 0:
            return f"expects no negative offset, but got {offset} on axis {axis}"
        if size is not None and exceeds((offset or 0) + size, extent):
            window = f"{size} from {shown((offset,))}"
            return f"expects the window to lie within its view, but got {window} of {extent} on axis {axis}"
    return None


@RULES.add("pointer-type", *pto("make_tensor_view partition_view addptr load_scalar store_scalar"))
def _element(flow: Flow, op: Op) -> str | None:
    first, second = (op["src"].type, op.result.type) if op.results else (op["dst"].type, op["value"].type)
    before, after = (type if isinstance(type, Scalar) else type.element for type in (first, second))
    if before != after or (op.name == "pto.addptr" and first != second):
        return f"expects matching types, but got {first} and {second}"
    return None

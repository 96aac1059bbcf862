"""Rules on the ops in vec that take indices, on patterns and powers, and on printing."""

from compiler.flow import Flow
from compiler.storage import tile_format
from compiler.verify.rule import Rules, are_one_type, elements, mismatch, pto, valid_differs
from compiler.verify.steps import partial_valid
from ptoir.ir import Op
from ptoir.types import BF16, F16, INDEX, UI32, Tile, element_of

RULES = Rules()

_CHOICES = pto("tpartargmax tpartargmin")
_INDICES_OF = {"src0": "indices0", "src1": "indices1", "dst": "dst_indices"}


@RULES.add("indexed-dtype", *_CHOICES, *pto("tconcatidx thistogram"))
def _index_type(flow: Flow, op: Op) -> str | None:
    first, *others = (role for role in op.roles if "indices" in role)
    for role in others:
        if not are_one_type(op[first], op[role]):
            return mismatch(op, first, role, "element type")
    target, element = op["dst"].tile.element, op[first].tile.element
    if op.name == "pto.thistogram" and target != UI32:
        return f"expects counts of ui32, but got {op['dst'].type}"
    words = {"pto.tconcatidx": "8 16 32", "pto.thistogram": "ui8"}.get(
        op.name, "16 32" if target == F16 else "32"
    )
    return None if element in elements(words) else f"does not take indices of {element}"


@RULES.add("indexed-valid", *_CHOICES, "pto.tconcatidx")
def _valid(flow: Flow, op: Op) -> str | None:
    if op.name == "pto.tconcatidx":
        wrong = [role for role in ("src0", "src1") if valid_differs(op[role], op["dst"], (0,))]
        return mismatch(op, wrong[0], "dst", "valid rows") if wrong else None
    for values, indices in _INDICES_OF.items():
        if valid_differs(op[values], op[indices]):
            return mismatch(op, values, indices, "valid shape")
    return partial_valid(flow, op)


@RULES.add("histogram-operands", "pto.thistogram")
def _histogram(flow: Flow, op: Op) -> str | None:
    source, filters, byte = op["src"].tile, op["indices"].tile, op.attrs.get("byte", 1)
    if not 0 <= byte < source.element.size:
        return f"cannot count byte {byte} of {source.element}"
    if source.element.size == 2:
        is_column = tile_format(filters) == "dn" and filters.shape[1] == 1
        return None if is_column else f"expects indices to be one col_major column, but got {filters}"
    shape = source.element.size - 1 - byte, source.shape[1]
    if shape[0] and (filters.blayout != "row_major" or filters.shape != shape):
        return f"expects row_major indices of {shape[0]}x{shape[1]}, but got {filters}"
    return None


@RULES.add("pattern-operands", *pto("ttri trandom"))
def _pattern(flow: Flow, op: Op) -> str | None:
    if op.name == "pto.ttri":
        side = op.attrs.get("upperOrLower", 0)
        return None if side in (0, 1) else f"expects upperOrLower to be 0 or 1, but got {side}"
    if op.attrs.get("rounds", 10) not in (7, 10):
        return f"expects 7 or 10 rounds, but got {op.attrs['rounds']}"
    wrong = [role for role in op.roles if role != "dst" and op[role].scalar.bits != 32]
    return f"expects {wrong[0]} to have 32 bits, but got {op[wrong[0]].type}" if wrong else None


@RULES.add("power-precision", *pto("tpow tpows"))
def _precision(flow: Flow, op: Op) -> str | None:
    element, is_precise = op["dst"].tile.element, "precisionType" in op.attrs
    if flow.arch == "a5" and (not element.is_float if is_precise else element == BF16):
        return f"has no {'high' if is_precise else 'default'} precision for {element} on a5"
    return None


@RULES.add("print-operands", *pto("print tprint"))
def _print(flow: Flow, op: Op) -> str | None:
    if op.name == "pto.print":
        return "cannot print an index" if op["scalar"].type == INDEX else None
    source, has_scratch = op["src"].type, "scratch" in op.roles
    if element_of(source) not in elements("8 16 32 64 f16 f32"):
        return f"cannot print {element_of(source)}"
    if not isinstance(source, Tile):
        return "takes no scratch with a window" if has_scratch else None
    through_scratch = ("acc", "mat") if flow.arch == "a3" else ("acc",)
    if source.loc != "vec" and not (has_scratch and source.loc in through_scratch):
        return f"cannot print from {source.loc} {'on ' + flow.arch if has_scratch else 'without a scratch'}"
    if has_scratch and not are_one_type(op["src"], op["scratch"]):
        return mismatch(op, "src", "scratch", "element type")
    return None

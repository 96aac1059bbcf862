"""Writing the queries, the structs and the branches."""

from ptoir.blocks import BRANCHES, jumps
from ptoir.ir import Op
from ptoir.slot_printer import Speller


def call_line(op: Op, names: Speller, types: Speller) -> str | None:
    """Return None for any other op."""
    if op.name in BRANCHES:
        targets = [
            f"^bb{label}" + (f"({names(values)} : {types(values)})" if values else "")
            for label, values in jumps(op)
        ]
        return f"{op.name} {', '.join(filter(None, [names(op.all('condition')), *targets]))}"
    match op.name.removeprefix("pto."):
        case "get_tensor_view_dim" | "get_tensor_view_stride":
            rest = f"{names([op['src'], op['axis']])} : {types([op['src']])} -> index"
        case "get_validshape":
            rest = f"{names(op.operands)} : {types(op.operands)}"
        case "declare_struct":
            rest = f"-> {op.result.type}"
        case "struct_get":
            rest = f"{names(op.operands)}{list(op.attrs['path'])} : {op['src'].type} -> {op.result.type}"
        case "struct_set":
            field = f"{names([op['dst']])}{list(op.attrs['path'])}"
            rest = f"{field}, {names([op['value']])} : {types([op['dst'], op['value']])}"
        case _:
            return None
    return f"{op.name} {rest}"

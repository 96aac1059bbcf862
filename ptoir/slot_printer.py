"""Writing the ops on slots, declared tiles, events and buffer ids."""

from collections.abc import Callable, Iterable

from ptoir.dialect import PIPES, TILE_SELECT
from ptoir.ir import Op, Value

Speller = Callable[[Iterable[Value]], str]


def slot_line(op: Op, names: Speller, types: Speller) -> str | None:
    """Return the op's text after its results, or None if it is none of these ops."""
    if op.name == TILE_SELECT:
        return f"arith.select {names(map(op.__getitem__, ('condition', 'lhs', 'rhs')))} : {types(op.results)}"

    def of(role: str) -> str:
        return names(op.all(role))

    match op.name.removeprefix("pto."):
        case "multi_tile_get":
            text = f"{of('src')}[{of('slot')}] : {types(op.all('src'))} -> {types(op.results)}"
        case "declare_tile" | "declare_eventid_array":
            text = f"-> {types(op.results)}"
        case "tassign":
            text = f"{of('src')}, {of('addr')} : {types(op.all('src'))} -> {types(op.results)}"
        case "eventid_array_get":
            text = f"{of('src')}[{of('index')}] : {types(op.all('src'))}"
        case "eventid_array_set":
            text = f"{of('dst')}[{of('index')}], {of('value')} : {types(op.all('dst'))}"
        case "record_event" | "wait_event":
            text = f"[{_end(op.attrs['src_op'])}, {_end(op.attrs['dst_op'])}, <{op.attrs['event_id']}>]"
        case "barrier_sync":
            text = f"[<{op.attrs['op_type']}>]"
        case "set_flag_dyn" | "wait_flag_dyn":
            text = f"[<{op.attrs['src_pipe']}>, <{op.attrs['dst_pipe']}>, {of('event')}]"
        case "tsync" if not op.operands:
            return '"pto.tsync"() : () -> ()'  # MLIR cannot read an empty list in the custom form.
        case "tsync":
            text = f"ins({of('src')} : {types(op.operands)})"
        case "get_buf" | "rls_buf" | "get_buf_dyn" | "rls_buf_dyn":
            mode = f", {op.attrs['buf_mode']}" if "buf_mode" in op.attrs else ""
            text = f"[{_end(op.attrs['op_type'])}, {of('id') or op.attrs['buf_id']}{mode}]"
        case _:
            return None
    return f"{op.name} {text}"


def _end(word: str) -> str:
    return f"#pto.{'pipe' if word in PIPES else 'pipe_event_type'}<{word}>"

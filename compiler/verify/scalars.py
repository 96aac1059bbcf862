"""Rules on single elements of tiles and local arrays, and on the cache that scalar accesses go through."""

from compiler.flow import Flow
from compiler.verify.rule import Rules, pto
from ptoir.ir import Op
from ptoir.types import Pointer

RULES = Rules()


@RULES.add("element-loc", *pto("tgetval tsetval"))
def _loc(flow: Flow, op: Op) -> str | None:
    tile = (op.get("src") or op["dst"]).tile
    return None if tile.loc == "vec" else f"expects a tile in vec, but got {tile}"


@RULES.add("element-dtype", "pto.tgetval")
def _dtype(flow: Flow, op: Op) -> str | None:
    element = op["src"].tile.element
    return None if op.result.type == element else f"cannot give {op.result.type} from a tile of {element}"


@RULES.add("array-access", *pto("local_array_get local_array_set"))
def _access(flow: Flow, op: Op) -> str | None:
    array, value = (op["src"].array, op.result) if op.results else (op["dst"].array, op["value"])
    if len(op.all("indices")) != len(array.shape) or value.type != array.element:
        return f"expects an index for each axis of {array}, and a value of its element type"
    return None


@RULES.add("cache-space", "pto.cmo.cacheinvalid")
def _cache(flow: Flow, op: Op) -> str | None:
    pointed = (value.type.space for value in op.operands if isinstance(value.type, Pointer))
    others = [space for space in (op.attrs.get("space", "gm"), *pointed) if space != "gm"]
    return f"expects the space gm, but got {others[0]}" if others else None

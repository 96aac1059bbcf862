"""Rules on casts of pointers and on structs."""

from compiler.flow import Flow
from compiler.verify.rule import Rules, elements, pto
from ptoir.ir import Op
from ptoir.types import INDEX, Pointer, Scalar, Struct

RULES = Rules()


@RULES.add("cast-types", *pto("castptr ptrtoint inttoptr tile_buf_addr"), reads_as_written=True)
def _cast(flow: Flow, op: Op) -> str | None:
    source, result = op["src"].type, op.result.type
    integers = [type for type in (source, result) if isinstance(type, Scalar)]
    if op.name == "pto.tile_buf_addr":
        fits = result == Pointer(op["src"].tile.element, op["src"].tile.loc)
    elif op.name != "pto.castptr":
        fits = integers[0].bits == 64 and INDEX not in integers
        if op.name == "pto.inttoptr":
            element = op.result.pointer.element
            fits = fits and element.bits >= 8 and element.name not in ("index", "hif8x2", "bf16x2", "e8m0")
    elif isinstance(source, Pointer) and isinstance(result, Pointer):
        fits = source.space == result.space
    else:
        fits = len(integers) == 1 and INDEX not in integers
    return None if fits else f"cannot make {result} of {source}"


@RULES.add("cast-use", "pto.inttoptr", reads_as_written=True)
def _use(flow: Flow, op: Op) -> str | None:
    for user in flow.users.get(op.result, ()):
        if user.name not in pto("load_scalar store_scalar"):
            return f"result may only be the pointer of a scalar load or store, but {user.name} uses it"
    return None


@RULES.add("struct-fields", "pto.declare_struct")
def _fields(flow: Flow, op: Op) -> str | None:
    for leaf in op.result.struct.leaves.values():
        if leaf not in elements("8 16 32 64 f16 bf16 f32 f64"):
            return f"cannot hold {leaf}"
    return None


@RULES.add("struct-access", *pto("struct_get struct_set"))
def _access(flow: Flow, op: Op) -> str | None:
    struct, value = (op["src"].struct, op.result) if op.results else (op["dst"].struct, op["value"])
    if struct.leaves.get(op.attrs["path"]) != value.type:
        return f"expects a path to a field of type {value.type} in {struct}"
    return None


@RULES.add("struct-escape", "pto.declare_struct", "func.return", reads_as_written=True)
def _escape(flow: Flow, op: Op) -> str | None:
    if op.name == "func.return":
        takes_one = any(isinstance(arg.type, Struct) for arg in flow.function.args)
        return "ends a function that takes a struct" if takes_one else None
    for user in flow.users.get(op.result, ()):
        if user.name not in pto("struct_get struct_set"):
            return f"must not outlive its scope, but {user.name} passes it on"
    return None

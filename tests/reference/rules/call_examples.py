"""For each rule on casts, structs and queries, a program that breaks it and words of its message."""

from ptoir.parser import parse
from ptoir.types import F32, I1, I32, I64, INDEX, Pointer, Struct, View
from tests.reference.rules.programs import op, pointer, program, tile

_PAIR = Struct((I32, Struct((F32,))))
_PART_OF_ARGUMENT = """!t = !pto.tile_buf<vec, 8x8xf32>
func.func @k(%tile: !t, %i: index) {
  %part = pto.subview %tile[%i, %i] sizes [8, 8] : !t -> !t
  return
}"""

BROKEN = {
    "cast-types": (program(op("castptr", Pointer(F32, "vec"), src=pointer())), "cannot make"),
    "cast-use": (
        program(op("addptr", Pointer(F32), src=op("inttoptr", Pointer(F32), src=I64), offset=1)),
        "used by pto.addptr",
    ),
    "struct-fields": (program(op("declare_struct", Struct((I32, Struct((I1,)))))), "cannot be i1"),
    "struct-access": (
        program(op("struct_get", F32, {"path": (1,)}, src=op("declare_struct", _PAIR))),
        "no f32 at [1]",
    ),
    "struct-escape": (parse("func.func private @f(!pto.struct<i32>)"), "takes or returns a struct"),
    "argument-layout": (
        program(op("tload", src=View((8, 8), F32, is_partition=True), dst=tile("8x8", "f32", "vec", "DN"))),
        "would have to be DN",
    ),
    "query-axis": (program(op("get_tensor_view_dim", INDEX, src=View((8, 8), F32), axis=2)), "no axis 2"),
    "subview-argument": (parse(_PART_OF_ARGUMENT), "tile argument"),
    "helper-query": (program(op("tile_valid_rows", INDEX, src=tile())), "get_validshape"),
}
SOUND = {
    "a path may go through a nested struct": program(
        op("struct_get", F32, {"path": (1, 0)}, src=op("declare_struct", _PAIR))
    ),
    "an address may come back as a pointer": program(
        op("castptr", Pointer(I32), src=op("ptrtoint", I64, src=pointer()))
    ),
}

"""Examples for the rules of masks, rearranging, sorts, scratch space and single elements."""

from ptoir.parser import parse
from ptoir.types import F16, F32, I16, I32, UI32, LocalArray, Vector
from tests.reference.rules.programs import alloc, constant, op, pointer, program, tile

VEC, HALF, INTS, BITS = tile(), tile("8x16", "f16"), tile(element="i32"), tile("8x32", "ui8")
WORDS, LIST = alloc(tile("8x16", "i16")), tile("1x256")
COUNTS = op("arith.constant.dense", Vector(4, I16), {"values": (0, 0, 0, 0)})
ROW = tile("1x256", "f16", "left", "ZZ")
MATRIX, SUMS = tile("32x32", "f16", "right", "ZN"), tile("16x32", "f32", "acc", "NZ", valid="1x32")
EVEN = {"maskPattern": "P0101"}
RECURSION = """
func.func @k() { func.call @f() : () -> ()  return }
func.func private @f() { func.call @k() : () -> ()  return }
"""


def a3(name, attrs=None, **operands):
    return program(op(name, None, attrs, **operands))


def a5(name, attrs=None, **operands):
    return program(op(name, None, attrs, **operands), arch="a5")


def merge(length=64, **operands):
    return a3("tmrgsort", **{"src": [LIST], "block_len": constant(length, I32), "dst": LIST} | operands)


BROKEN = {
    "operand-alias": (a3("tands", src=WORDS, scalar=I16, dst=WORDS), "must not be another operand"),
    "operand-alias-policy": (a5("tands", src=WORDS, scalar=I16, dst=WORDS), "one tile as two"),
    "shift-count": (a3("tshls", src=INTS, scalar=constant(-1, I32), dst=INTS), "shift by -1"),
    "partial-valid": (
        a3("tpartadd", src0=tile(valid="4x8"), src1=tile(valid="8x4"), dst=VEC),
        "one source must have the valid shape of dst",
    ),
    "mask-valid": (a3("tcmps", src=tile(valid="4x8"), scalar=F32, dst=BITS), "valid rows differ"),
    "mask-form": (a3("tcmp", {"cmpMode": "lt"}, src0=INTS, src1=INTS, dst=BITS), "whatever the mode"),
    "transpose-form": (a3("ttrans", src=tile("8x16"), dst=tile("8x16")), "leave dst"),
    "concat-valid": (a3("tconcat", src0=VEC, src1=VEC, dst=VEC), "does not take 16 columns"),
    "gather-operands": (a3("tgather", EVEN, src=VEC, indices=INTS, dst=VEC), "either indices"),
    "index-dtype": (a3("tscatter", src=HALF, indices=tile("8x16", "i32"), dst=HALF), "must hold i16, ui16"),
    "index-signed": (a3("trowargmax", src=VEC, dst=tile(element="si32", valid="8x1")), "si32"),
    "pattern-valid": (a3("tscatter", EVEN, src=VEC, dst=VEC), "one element in 2"),
    "gather-columns": (a5("tgather", src=VEC, indices=INTS, dst=tile("8x16", valid="8x8")), "every column"),
    "gather-form": (a5("tgather", src=HALF, indices=tile("8x8", "i32"), dst=HALF), "not one index for each"),
    "sort-form": (
        a3("tsort32", src=tile("1x32"), indices=tile("1x32", "ui32"), dst=tile("1x32")),
        "not 8 bytes for each key",
    ),
    "merge-operands": (merge(src=[tile("2x256")]), "must be one row"),
    "merge-block": (merge(32), "no positive multiple of 64"),
    "merge-shape": (merge(dst=tile("1x512")), "the shapes differ"),
    "merge-form": (merge(dst=tile("1x128")), "dst is shorter"),
    "tmp-mismatch": (a3("tprelu", src0=VEC, src1=VEC, tmp=VEC, dst=VEC), "tmp must hold ui8"),
    "tmp-policy": (a3("tcolsum", src=VEC, tmp=VEC, dst=tile("1x8")), "only together"),
    "element-loc": (program(op("tgetval", F32, src=tile(loc="mat"), offset=0)), "must be in vec"),
    "element-signed": (program(op("tgetval", UI32, src=tile("8x32", "ui32"), offset=0)), "scalar of ui32"),
    "element-dtype": (program(op("tgetval", F16, src=VEC, offset=0)), "it gives f16"),
    "element-form": (a5("tsetval", offset=0, value=F32, dst=tile("8x32", "e4m3")), "not established"),
    "element-box": (a3("tsetval", offset=0, value=F32, dst=tile("16x8", layout="NZ")), "through boxes"),
    "array-access": (
        program(
            op("local_array_get", I32, src=op("declare_local_array", LocalArray((2, 2), I32)), indices=[0])
        ),
        "1 indices and i32 do not suit",
    ),
    "fence-scope": (a3("fence.barrier_all", {"scope": "local_memory"}), "only the scopes gm and all"),
    "cache-space": (a3("cmo.cacheinvalid", src=pointer(space="vec")), "vec has no cache"),
    "move-vector": (
        a3("tmov", src=tile("1x32", "f16", "mat"), dst=tile("1x32", "f16", "left", "ZZ")),
        "multiples of 512 bytes",
    ),
    "gemv-shape": (a3("tgemv", lhs=ROW, rhs=MATRIX, dst=SUMS), "not 1xK, KxN and 1xN"),
    "call-recursion": (parse(RECURSION), "@k calls itself"),
}

SOUND = {
    "a column reduction ignores the valid rows of dst": a3("tcolmax", src=VEC, dst=VEC),
    "taxpy widens": a3("taxpy", src=HALF, scalar=F16, dst=tile("8x16")),
    "a pattern gathers bits of any type": a3("tgather", EVEN, src=tile("8x16"), dst=INTS),
    "a mask has valid columns of its own": a3(
        "tcmp", src0=VEC, src1=VEC, dst=tile("8x32", "i8", valid="8x1")
    ),
    "either source may be the partial one": a3("tpartmax", src0=tile(valid="3x5"), src1=VEC, dst=VEC),
    "a3 transposes short rows without tmp": a3("ttrans", src=VEC, tmp=tile("1x8"), dst=VEC),
    "a merge of two lists": a5(
        "tmrgsort", src=[tile("1x64"), tile("1x192")], tmp=LIST, dst=LIST, executed=COUNTS
    ),
    "a vector is longer than its matrix is tall": a3(
        "tgemv", lhs=tile("1x256", "f16", "left", "ZZ", valid="1x32"), rhs=MATRIX, dst=SUMS
    ),
}

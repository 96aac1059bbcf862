"""For every rule, a program that breaks it and words that its message must have."""

from ptoir.parser import parse
from ptoir.types import E4M3, F16, F32, I8, I32, I64, INDEX, View
from tests.reference.rules import (
    call_examples,
    core_examples,
    indexed_examples,
    mx_examples,
    slot_examples,
    vector_examples,
)
from tests.reference.rules.programs import alloc, op, pointer, program, tile, view, window

VEC, HALF, OPEN = tile(), tile("8x16", "f16"), tile(valid="?x?")
MAT = tile("32x32", "f16", "mat", "NZ")
LEFT, RIGHT = tile("32x32", "f16", "left", "ZZ"), tile("32x32", "f16", "right", "ZN")
ACC = tile("32x32", "f32", "acc", "NZ")
SHORT_LEFT, SHORT_ACC = (
    tile("32x32", "f16", "left", "ZZ", "16x32"),
    alloc(tile("32x32", "f32", "acc", "NZ", "16x32")),
)
WORDS = tile("1x32", "ui64", "scaling")


def a5(*steps):
    return program(*steps, arch="a5")


def cut(name, parent, result, row=0, col=0, **valid):
    return op(name, result, {"sizes": result.shape}, src=parent, row=row, col=col, **valid)


def used(value):
    return op("tabs", src=value, dst=value)


def fill(dst):
    return op("texpands", scalar=F32, dst=dst)


def kib(size):
    return alloc(tile(f"{size}x256"))


def together(*tiles):
    """Every tile is filled before any is read."""
    return [*map(fill, tiles), *map(used, tiles)]


def add(dst, src0=None):
    return op("tadd", src0=src0 or dst, src1=dst, dst=dst)


def product(name="tmatmul", **operands):
    return op(name, **{"lhs": LEFT, "rhs": RIGHT, "dst": ACC} | operands)


def fixpipe(attrs=(), **operands):
    numbers = dict.fromkeys(("m", "n", "src_stride", "dst_stride", "sid", "l2"), I64)
    pointers = {"src": pointer("f32", "acc"), "dst": pointer("f16")}
    return op("mte_l0c_gm", None, {"layout": "nz2nd", **dict(attrs)}, **pointers | numbers | operands)


def extract(src, dst, row=0, col=0):
    return op("textract", src=src, row=row, col=col, dst=dst)


def load(src, dst):
    return op("tload", src=src, dst=dst)


def store(src, dst, attrs=None, **payload):
    return op("tstore", None, attrs, src=src, dst=dst, **payload)


WHILE = """
  %last = scf.while (%x = %go) : (i1) -> i1 { scf.condition(%x) %x : i1 } do {
    ^bb0(%y: i1):
    scf.yield %y : i1
  }
"""
BLOCKS_IN_SECTION = """func.func @kernel() {
  pto.section.vector { scf.execute_region { cf.br ^next  ^next: scf.yield } }
  return
}"""
WHILE_IN_SECTION = f"func.func @k(%go: i1) {{ pto.section.vector {{ {WHILE} }} return }}"

BROKEN = vector_examples.BROKEN | {
    "tile-shape": (program(alloc(tile(valid="9x8"))), "9 valid rows do not fit in 8"),
    "tile-fractal": (program(alloc(tile(fractal=77))), "fractal 77"),
    "tile-alignment": (program(alloc(tile("6x5"))), "a row is no multiple of 32 bytes"),
    "tile-form": (program(alloc(tile("16x16", loc="mat", layout="NN"))), "NN storage in mat"),
    "valid-operand": (program(alloc(OPEN, valid_row=1)), "valid_col must be given"),
    "valid-range": (program(alloc(OPEN, valid_row=-3, valid_col=8)), "valid_row is -3, outside 0..8"),
    "valid-zero": (program(add(tile(valid="0x8"))), "src0 has a static valid size of 0"),
    "valid-source": (
        program(op("set_validshape", src=cut("subset", OPEN, OPEN), valid_row=1, valid_col=1)),
        "alloc_tile",
    ),
    "reshape-mismatch": (program(op("treshape", tile("4x8"), src=VEC)), "the byte size changes"),
    "bitcast-same-type": (program(op("bitcast", VEC, src=VEC)), "stays f32"),
    "bitcast-form": (program(op("bitcast", tile("8x16"), src=HALF)), "cannot be read in place"),
    "subtile-bounds": (program(cut("subview", VEC, tile("4x8"), row=5)), "4 rows at offset 5"),
    "subtile-type": (program(cut("subview", VEC, tile("4x8", "i32"))), f"is {tile('4x8')}, not"),
    "subset-valid": (
        program(used(cut("subset", tile(valid="6x8"), tile("4x8"), row=4))),
        "has 2 valid rows, but is used as",
    ),
    "subview-valid": (
        program(used(cut("subview", VEC, tile("4x8"), valid_row=3, valid_col=8))),
        "gives 3 valid rows",
    ),
    "subview-unused": (
        program(cut("subview", VEC, tile("4x8"), valid_row=3, valid_col=8)),
        "gives 3 valid rows",
    ),
    "window-dtype": (program(load(window("8x32", "e4m3"), tile("8x32", "i8"))), "no window of f8E4M3FN"),
    "quant-phase": (
        program(
            op(
                "tstore",
                None,
                {"stPhase": "final"},
                src=ACC,
                fp=tile("1x32", "ui64", "scaling"),
                dst=window("32x32", "i8"),
            )
        ),
        "in the final phase",
    ),
    "subtile-box": (
        program(cut("subview", MAT, tile("16x32", "f16", "mat", "NZ"), row=8)),
        "boxes of 16 rows",
    ),
    "subset-partial-box": (program(cut("subset", MAT, tile("16x32", "f16", "mat", "NZ"))), "keeps all rows"),
    "subset-past-valid": (program(cut("subset", tile(valid="4x8"), tile("4x8"), row=4)), "where ptoas wraps"),
    "subset-alignment": (program(cut("subset", VEC, tile("8x4"))), "32-byte blocks"),
    "subtile-strided": (
        program(op("treshape", tile("4x16"), src=cut("subview", tile("8x16"), VEC))),
        "its parent's strides",
    ),
    "addr-mixed": (program(alloc(VEC, 0), alloc(VEC)), "it has no addr"),
    "addr-alignment": (program(alloc(VEC, 4)), "addr 4 is no multiple of 32"),
    "addr-range": (program(alloc(VEC, 192 * 1024 - 224)), "leave the 196608 bytes of vec"),
    "addr-doubtful": (program(alloc(ACC, 32)), "multiples of 512"),
    "addr-reserved": (a5(alloc(VEC, 248 * 1024)), "reserved above byte 253952"),
    "capacity": (
        program(*together(kib(96), kib(97))),
        "197632 bytes of tiles are needed, and vec has 196608",
    ),
    "capacity-planning": (a5(*together(kib(125), kib(125))), "first fit takes 256000 bytes"),
    "view-rank": (program(view("1x1x1x1x8x8")), "rank 6"),
    "view-operands": (program(view("8x8", strides=[1])), "strides has 1 entries for the 2 axes"),
    "pointer-type": (
        program(op("load_scalar", F16, src=pointer(), offset=0)),
        "f16 does not match !pto.ptr<f32>",
    ),
    "pointer-space": (program(op("load_scalar", F32, src=pointer(space="vec"), offset=0)), "into gm"),
    "view-shape": (program(view("8x8", typed="8x9")), "the shape 8x8"),
    "view-empty": (program(view("0x8")), "holds no element"),
    "view-layout-conflict": (program(view("8x8", layout="dn")), "is not DN"),
    "window-range": (program(window("9x8", of=view("8x8"))), "size 9 at offset 0"),
    "window-bounds": (program(window("0x8", of=view("8x8"))), "hold no element"),
    "transfer-loc": (a5(store(MAT, window("32x32", "f16"))), "a5 cannot store from mat"),
    "transfer-dtype": (program(load(window("8x16"), HALF)), "element sizes differ"),
    "transfer-layout": (
        program(load(window("32x32", "f16", strides=[1, 32]), MAT)),
        "DN in gm with NZ in mat",
    ),
    "transfer-axes": (program(load(window("2x16x1x32", "f16"), MAT)), "1x2x16x1x32 window"),
    "transfer-fractal": (program(load(window("1x2x4x8x16", "f16", layout="nz"), MAT)), "16x16, not 8x16"),
    "load-window": (
        program(load(window("4x16"), VEC)),
        "the window is 4x16, but the tile's valid shape is 8x8",
    ),
    "store-window": (program(store(HALF, window("16x8", "f16"))), "the window is 16x8"),
    "transfer-extent": (program(load(window("32x32", "f16", strides=[65536, 1]), MAT)), "a pitch of 65536"),
    "transfer-burst": (program(load(window("8x7"), tile(loc="mat", valid="8x7"))), "a line of 7 elements"),
    "atomic-dtype": (
        program(store(tile(element="ui32"), window("8x8", "ui32"), {"atomicType": "atomic_add"})),
        "not ui32",
    ),
    "layout-undecided": (program(load(window("8x8", strides=[INDEX, INDEX]), tile(layout="DN"))), "name it"),
    "transfer-stride": (program(load(window("8x8", strides=[16, 2]), VEC)), "inner stride"),
    "transfer-form": (a5(load(window("32x32", "f16"), RIGHT)), "a load into right"),
    "move-route": (program(op("tmov", src=ACC, dst=tile("32x32"))), "a3 has no such move from acc to vec"),
    "move-route-policy": (program(extract(VEC, VEC)), "ptoas 0.27 lacks"),
    "move-layout": (program(extract(MAT, tile("32x32", "f16", "right", "NZ"))), "right does not take NZ"),
    "move-shape": (program(op("tmov", src=VEC, dst=tile("9x8", valid="8x8"))), "the shapes differ"),
    "move-dtype": (program(extract(MAT, tile("32x32", "bf16", "right", "ZN"))), "the element types differ"),
    "move-dtype-policy": (a5(extract(tile(element="i32"), tile(element="i32"))), "does not extract i32"),
    "move-bounds": (program(extract(MAT, LEFT, col=16)), "the columns from 16 to 48 do not lie within 32"),
    "move-offset": (program(extract(MAT, tile("16x32", "f16", "left", "ZZ"), row=8)), "split a box"),
    "move-transpose": (
        program(extract(tile("16x16", loc="mat", layout="NZ"), tile("8x16", loc="right", layout="ZN"))),
        "of 16",
    ),
    "move-table": (program(op("tmov", src=tile("1x8", loc="mat"), dst=tile("1x8", loc="bias"))), "64 bytes"),
    "move-form": (program(op("tmov", src=VEC, dst=tile(valid="4x8"))), "between two valid shapes"),
    "fillpad-pad": (program(op("tfillpad", src=VEC, dst=VEC)), "no pad value"),
    "fillpad-mismatch": (program(op("tfillpad", src=VEC, dst=tile("4x8", pad="zero"))), "dst is smaller"),
    "fillpad-expands": (program(op("tfillpad", src=VEC, dst=tile("9x8", pad="zero"))), "dst is larger"),
    "fillpad-form": (program(op("tfillpad", src=VEC, dst=tile(element="i32", pad="max"))), "not established"),
    "quant-source": (program(store(VEC, window("8x8"), quant=I64)), "needs a source in acc"),
    "quant-payload": (
        a5(store(ACC, window("32x32", "f16"), fp=tile("1x32", "ui64", "mat"))),
        "qf322f16_pre_vec takes a tile in the scaling space",
    ),
    "quant-dtype": (
        program(store(ACC, window("32x32", "f16"), fp=WORDS)),
        "a3 takes f32 to f16 with a payload",
    ),
    "quant-spelling": (program(store(ACC, window("32x32", "si8"), quant=I64)), "iN for siN"),
    "quant-form": (program(store(ACC, window("32x32", "i32"))), "from f32 to i32"),
    "vector-dtype": (program(add(tile(element="ui32"))), "takes f32, f16, i16, i32, not ui32"),
    "vector-dtype-policy": (a5(used(tile(element="i32"))), "does not accept i32"),
    "operand-dtype": (program(add(tile("8x16"), HALF)), f"src0 is {HALF} and dst is {tile('8x16')}"),
    "operand-valid": (program(add(VEC, tile(valid="7x8"))), f"src0 is {tile(valid='7x8')} and src1 is {VEC}"),
    "operand-shape": (
        program(op("tcvt", src=VEC, dst=tile("8x16", "f16", valid="8x8"))),
        "the shapes differ",
    ),
    "vector-loc": (program(used(tile(loc="mat"))), "src must be in vec"),
    "vector-layout": (program(add(VEC, tile(layout="DN"))), "src0 must be row_major"),
    "fill-layout": (program(fill(tile(layout="DN"))), "ptoas does not fill"),
    "iota-shape": (program(op("tci", scalar=I32, dst=tile(element="i32"))), "one row"),
    "reduce-valid": (program(op("trowsum", src=VEC, dst=tile(valid="7x1"))), "the valid rows of src"),
    "expand-valid": (program(op("tcolexpand", src=tile("1x16"), dst=VEC)), "the valid columns differ"),
    "row-operand": (program(op("trowexpandmul", src0=VEC, src1=tile(valid="8x1"), dst=VEC)), "one column"),
    "convert-pair": (program(op("tcvt", src=HALF, dst=tile("8x16", "bf16"))), "from f16 to bf16"),
    "vector-form": (program(add(tile(loc="mat"))), "src0 must be in vec"),
    "tmp-form": (program(op("trowmax", src=VEC, tmp=tile("1x8"), dst=tile(valid="8x1"))), "partial results"),
    "matmul-loc": (program(product(lhs=MAT)), "lhs must be in left"),
    "matmul-dtype": (program(product(rhs=tile("32x32", "bf16", "right", "ZN"))), "f16 by bf16 into f32"),
    "matmul-layout": (a5(product()), "NZ, ZN and NZ"),
    "matmul-shape": (
        program(product(rhs=tile("16x32", "f16", "right", "ZN"))),
        "the columns of lhs are not the rows of rhs",
    ),
    "matmul-extent": (
        program(
            product(
                lhs=tile("16x4096", "i8", "left", "ZZ"),
                rhs=tile("4096x16", "i8", "right", "ZN"),
                dst=tile("16x16", "i32", "acc", "NZ"),
            )
        ),
        "16x4096x16",
    ),
    "matmul-bias": (
        program(product("tmatmul.bias", bias=tile("1x32", "i32", "bias"))),
        "bias must be one row",
    ),
    "matmul-frame": (
        program(product(dst=tile("32x64", "f32", "acc", "NZ", "32x32"))),
        "the columns of rhs are not the columns of dst",
    ),
    "matmul-form": (program(product(dst=tile("32x32", "f32", "acc", "NZ", "16x32"))), "the rows of lhs"),
    "matrix-pitch": (
        program(product(lhs=SHORT_LEFT, dst=SHORT_ACC), op("tstore", src=SHORT_ACC, dst=window("16x32"))),
        "steps through src by 32 rows, but pto.tmatmul lays it out by 16",
    ),
    "fixpipe-space": (a5(fixpipe(src=pointer("f32", "vec"))), "from l0c to gm"),
    "pre-quant-payload": (
        a5(fixpipe({"pre_quant": "f32_f16"}, payload=pointer("f32", "scaling"))),
        "pre_quant mode f32_f16 takes an f16, bf16 or f32 scalar, not !pto.ptr<f32, fb>",
    ),
    "pre-quant-dtype": (a5(fixpipe({"pre_quant": "deqf16_scalar"}, payload=F32)), "not convert f32 to f16"),
    "pre-relu": (a5(fixpipe({"pre_relu": "vector_relu"}, slope=F32)), "vector_relu takes a pointer"),
    "fixpipe-form": (a5(fixpipe()), "no_convert from f32 to f16"),
    "arith-cast": (program(op("arith.extsi", I8, src=I32)), "cannot cast i32 to i8"),
    "arith-form": (program(op("arith.negf", E4M3, src=E4M3)), "f8E4M3FN"),
    "loop-step": (program(op("scf.for", lower=0, upper=3, step=0, body=())), "the step is 0"),
    "while-placement": (parse(WHILE_IN_SECTION), "inside a section"),
    "result-count": (program(result_types=(I32, I32)), "only one value"),
    "blocks-placement": (parse(BLOCKS_IN_SECTION), "inside a section"),
    "entry-form": (program(result_types=(I32,)), "no results"),
    "section-core": (program(op("section.cube", body=[add(VEC)])), "needs a vector core"),
    "sync-pipe": (program(op("barrier", None, {"pipe": "PIPE_S"})), "PIPE_S"),
}

SOUND = vector_examples.SOUND | {
    "a `?` matches any size": program(add(VEC, OPEN), store(OPEN, window("3x5"))),
    "leading axes fold into rows": program(load(window("2x1x4x8"), VEC)),
    "leading axes fold into columns": program(load(window("2x8x4", strides=[32, 1, 8]), tile(layout="DN"))),
    "unit axes move for a boxing load": program(load(window("1x32x1x32", "f16"), MAT)),
    "a run-time axis moves too": program(load(window("?x1x32", "f16"), MAT)),
    "a5 boxes a DN source": a5(load(window("32x32", "f16", strides=[1, 40]), MAT)),
    "a5 moves any DN tile": a5(op("tmov", src=tile(layout="DN"), dst=tile(layout="DN"))),
    "a column is stored to ND": program(store(tile("8x1", layout="DN"), window("8x1", layout="nd"))),
    "an opaque view takes its tile's layout": program(
        load(window("8x8", of=View((None, None), F32)), tile(layout="DN")), is_private=True
    ),
    "a run-time offset keeps the valid size": program(used(cut("subset", VEC, tile("3x8"), row=INDEX))),
    "or declares it unknown": program(used(cut("subset", VEC, tile("3x8", valid="?x8"), row=INDEX))),
    "an unused subset has no declared type": program(cut("subset", VEC, tile("3x8", valid="?x?"))),
    "a subview ignores its parent's valid shape": program(
        used(cut("subview", tile(valid="1x1"), tile("4x8")))
    ),
    "dead tiles give up their space": program(*together(kib(100)), *together(kib(100))),
    "a space can be filled exactly": program(*together(kib(96), kib(96))),
    "a5 scales f32 to f16 by column": a5(store(ACC, window("32x32", "f16"), fp=WORDS)),
    "a cast mode takes a scalar": a5(fixpipe({"pre_quant": "f32_f16"}, payload=F32)),
}
BROKEN |= indexed_examples.BROKEN
SOUND |= indexed_examples.SOUND
BROKEN |= slot_examples.BROKEN
SOUND |= slot_examples.SOUND
BROKEN |= mx_examples.BROKEN
SOUND |= mx_examples.SOUND
BROKEN |= call_examples.BROKEN
SOUND |= call_examples.SOUND
BROKEN |= core_examples.BROKEN
SOUND |= core_examples.SOUND

"""Examples for the rules of quantization, of MX scales and of the modes of moves."""

from ptoir.parser import parse
from tests.reference.rules.programs import op, program, tile, window
from tests.reference.rules.vector_examples import a3, a5

SYM, ASYM, FP8 = ({"quant_type": kind} for kind in ("INT8_SYM", "INT8_ASYM", "MXFP8"))
REALS, BYTES, COLUMN = tile("8x32"), tile("8x32", "i8"), tile("8x1", layout="DN")
ACC, NZ = tile("32x32", "f32", "acc", "NZ"), tile("32x32", "f16", layout="NZ")
LEFT, RIGHT = tile("32x64", "e4m3", "left", "NZ"), tile("64x32", "e5m2", "right", "ZN")


def scales(shape, layout, loc="scaling", element="e8m0", **rest):
    return tile(shape, element, loc, layout, fractal=32, **rest)


def quant(arch=a5, attrs=SYM, **operands):
    return arch("tquant", attrs, **{"src": REALS, "scale": COLUMN, "dst": BYTES} | operands)


def quant_mx(attrs=FP8, **operands):
    groups = tile("1x64", valid="1x8")
    results = {"group_exp": tile("1x32", "ui8", valid="1x8"), "group_max": groups, "group_scale": groups}
    return a5("tquant.mx", attrs, **{"src": REALS, "dst": BYTES, **results} | operands)


def product(**operands):
    factors = {
        "lhs": LEFT,
        "lhs_scale": scales("32x2", "ZZ"),
        "rhs": RIGHT,
        "rhs_scale": scales("2x32", "NN"),
    }
    return a5("tmatmul.mx", **{**factors, "dst": ACC} | operands)


def box(**operands):
    tiles = {
        "src": tile("1x64", "ui8"),
        "tmp": tile("1x96", "ui8"),
        "dst": scales("16x4", "ZZ", "vec", "ui8"),
    }
    return a5("tmov.zz", **tiles | operands)


def load_scales(source, shape="32x4", layout="ZZ"):
    return a5("tload", src=source, dst=scales(shape, layout, "mat"))


def insert(mode, src=NZ):
    return a5("tinsert", {"tinsertMode": mode}, src=src, row=0, col=0, dst=tile("32x32", "f16", "mat", "NZ"))


BROKEN = {
    "quantize-operands": (quant(zero_point=COLUMN), "INT8_SYM takes none"),
    "quantize-dtype": (quant(attrs=ASYM, zero_point=COLUMN), "dst must hold ui8"),
    "quantize-shape": (quant(a3, scale=tile("1x8")), "one col_major column"),
    "quantize-policy": (quant(tmp=BYTES), "does not accept this tmp"),
    "quantize-form": (quant_mx(group_scale=tile("1x8")), "writes 64 elements of group_scale"),
    "mx-operands": (product(lhs_scale=scales("32x4", "ZZ")), "must have 32x2 valid scales"),
    "scale-binding": (a5("tget_scale_addr", src=ACC, dst=scales("32x2", "ZZ")), "left or right"),
    "scale-shape": (product(lhs_scale=scales("32x4", "ZZ", valid="32x2")), "wants the shape 32x2"),
    "scale-form": (load_scales(window("32x4", "e8m0", strides=[8, 1])), "whole dense one"),
    "reshape-dtype": (
        program(op("treshape", tile("8x32", "e8m0"), src=BYTES), arch="a5"),
        "does not reshape",
    ),
    "argument-dtype": (parse("func.func @k(%x: !pto.hif8x2) { return }"), "no C++ type"),
    "move-mode": (insert("split2", tile("32x32", "f16")), "tinsertMode is for an NZ tile"),
    "move-mode-form": (
        a5("tmov", {"accToVecMode": "single_mode_vec1"}, src=ACC, dst=tile("32x32")),
        "second vector core",
    ),
    "box-operands": (box(tmp=tile("1x96", "i8")), "must all hold one of"),
    "box-policy": (box(src=tile("1x64", "ui8", valid="1x?")), "static valid shapes"),
    "box-form": (box(tmp=tile("1x64", "ui8")), "68 of tmp"),
}

SOUND = {
    "a5 takes the scales of rows from one row": quant(scale=tile("1x8")),
    "groups along rows have one row of exponents": quant_mx(),
    "fp8 factors may differ in format": product(),
    "a plain product may mix them too": a5("tmatmul", lhs=LEFT, rhs=RIGHT, dst=ACC),
    "scales come in boxes": load_scales(window("1x2x2x16x2", "e8m0"), "4x32", "NN"),
    "or as a whole matrix": load_scales(window("32x4", "e8m0")),
    "exponents are boxed": box(),
    "two columns of boxes can be split in two": insert("split2"),
    "a pair holds two numbers": a5("tcvt", src=tile("8x64", "bf16"), dst=tile("8x32", "e2m1x2")),
}

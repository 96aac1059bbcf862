"""For each rule on quantization and MX products: a program that breaks it, and part of the complaint."""

from tests.compiler.builtin.quantize_examples import SCALE, SIDES

_ROWS = "%a = tile vec, 8x32xf32; %s = tile vec, 8x1xf32, dn; %d = tile vec, 8x32xi8; "
_SYM = "{quant_type = #pto<quant_type INT8_SYM>}"
_ASYM = "{quant_type = #pto<quant_type INT8_ASYM>}"
_CUBE = (
    "a5; %l = tile left, 16x64xf8E5M2, nz; %r = tile right, 64x16xf8E5M2, zn; "
    "%d = tile acc, 16x16xf32, acc_nz; "
    f"%ls = tile scaling, 16x4x{SCALE}, {SIDES['zz']}; %rs = tile scaling, 2x16x{SCALE}, {SIDES['nn']}; "
)

QUANTIZE_BREACHES = [
    ("quantize-operands", f"{_ROWS} tquant %a, %s -> %d {_ASYM}", "a zero point exactly with INT8_ASYM"),
    ("quantize-dtype", f"{_ROWS} tquant %a, %s, %s -> %d {_ASYM}", "does not take i8 for dst"),
    ("quantize-shape", f"{_ROWS} tquant %a, %a -> %d {_SYM}", "one col_major column"),
    ("mx-operands", f"{_CUBE} tmatmul.mx %l, %ls, %r, %rs -> %d", "the valid shape 16x2"),
    ("scale-binding", f"{_CUBE} tget_scale_addr %d -> %ls", "but got acc and scaling"),
    (
        "move-mode",
        f"{_CUBE} %v = tile vec, 16x16xf16; "
        "tmov %d -> %v {accToVecMode = #pto<acc_to_vec_mode dual_mode_split_m>}",
        "cannot convert",
    ),
    (
        "box-operands",
        f"a5; {_ROWS} %t = tile vec, 8x32xi8; %z = tile vec, 16x32xi8, zz; tmov %d, %t -> %z",
        "one type of exponents",
    ),
]

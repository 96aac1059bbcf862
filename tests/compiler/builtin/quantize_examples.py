"""Kernels that quantize or multiply scaled matrices, with what NumPy and ml_dtypes say they give."""

from typing import NamedTuple

import ml_dtypes
import numpy as np

from tests.compiler.builtin.shorthand import kernel

E4M3, E5M2, FP4, BF16 = (
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float4_e2m1fn,
    ml_dtypes.bfloat16,
)
SCALE, PAIR = "!pto.f8E8M0", "!pto.f4E2M1x2"
SIDES = {"zz": "zz, fractal=32", "nn": "blayout=col_major, slayout=col_major, fractal=32"}
_RANDOM = np.random.default_rng(14)


class Example(NamedTuple):
    body: str
    inputs: dict[str, np.ndarray]
    """By `name:element`, as are the outputs."""
    outputs: dict[str, np.ndarray]
    archs: str = "a5"

    def module(self, arch):
        return kernel(self.body, " ".join(key.replace(":", ":*") for key in self.outputs | self.inputs), arch)


def load(name, type, sizes, clauses=""):
    return (
        f"%w{name} = window %p{name} {sizes} {clauses}".strip()
        + f"; %{name} = tile {type}; tload %w{name} -> %{name}; "
    )


def store(name, sizes):
    return f"%w{name} = window %p{name} {sizes}; tstore %{name} -> %w{name}; "


def column(name):
    return load(name, "vec, 8x1xf32, dn", "8x1", "layout dn")


def pairs(numbers):
    codes = numbers.astype(FP4).view(np.uint8)
    return codes[..., 0::2] | codes[..., 1::2] << 4


def boxes(scales):
    """Return the scales of each line in boxes of 16 lines by 2 groups."""
    lines, groups = scales.shape
    return scales.reshape(lines // 16, 16, groups // 2, 2).transpose(0, 2, 1, 3)


REALS = (_RANDOM.integers(-400, 400, (8, 64)) / 2).astype(np.float32)
FACTORS = np.array([1, 0.5, 2, -1, 0.25, 3, 0.1, 1.5], np.float32)[:, None]
POINTS = np.arange(100, 108, dtype=np.float32)[:, None]
BYTES = _RANDOM.integers(-128, 128, (8, 64)).astype(np.int8)
HALVES = (_RANDOM.integers(-30, 30, (8, 128)) / 4).astype(BF16)


def _by_group(source, element, kind, axis, rule, interleave=False):
    """Quantize a 64x64 tile, whose groups differ widely in size."""
    x = _RANDOM.normal(size=(64, 64)) * 2.0 ** _RANDOM.integers(-6, 6, (64, 1) if axis else (1, 64))
    x = x.astype(source)
    wide = x.astype(np.float64)
    largest = np.abs(wide).reshape((64, 2, 32) if axis else (2, 32, 64)).max(axis + 1)
    limit = 448 if kind == "MXFP8" else 6
    exponent = (
        np.floor(np.log2(largest)) - np.floor(np.log2(limit))
        if rule == "ocp"
        else np.ceil(np.log2(largest / limit))
    )
    scaled = np.clip(wide / np.repeat(2**exponent, 32, axis), -limit, limit)
    codes, target = (scaled.astype(E4M3).view(np.uint8), "ui8") if kind == "MXFP8" else (pairs(scaled), PAIR)
    exponents = (exponent + 127).astype(np.uint8)
    shape = "1x128" if axis or interleave else "2x64"
    scratch = f"1x256x{element}, valid=1x128" if axis else f"2x64x{element}"
    options = f"quantScaleAlg = #pto<quant_scale_alg {rule}>, grpAxis = #pto<mx_group_axis axis{axis}>"
    return Example(
        load("x", f"vec, 64x64x{element}", "64x64")
        + f"%d = tile vec, 64x{codes.shape[1]}x{target}; %e = tile vec, {shape}xui8; "
        f"%m = tile vec, {scratch}; %f = tile vec, {scratch}; "
        "pto.tquant.mx ins(%x : $x) outs(%d, %e, %m, %f : $d, $e, $m, $f) "
        f"{{quant_type = #pto<quant_type {kind}>, {options}{', interleave = true' * interleave}}}; "
        + store("d", f"64x{codes.shape[1]}")
        + store("e", shape),
        {f"px:{element}": x},
        {f"pd:{target}": codes, "pe:ui8": exponents.T if interleave else exponents},
    )


def _boxed_exponents(axis):
    scales = _RANDOM.integers(1, 255, (32, 32)).astype(np.uint8)
    return Example(
        load("x", "vec, 32x32xui8", "32x32")
        + f"%t = tile vec, 1x128xui8; %b = tile vec, 32x32xui8, {SIDES['zz']}; "
        f"tmov %x, %t -> %b {{grpAxis = #pto<mx_group_axis axis{axis}>}}; "
        "%d = treshape %b -> vec, 32x32xui8, nz; "
        "%wd = window %pd 1x1x2x16x32 layout nz; tstore %d -> %wd",
        {"px:ui8": scales},
        {"pd:ui8": boxes(scales if axis else scales.T)},
    )


def _product(op, rows, binds_first, start):
    """A second pair of operands takes the start of left and right, so that the scales' addresses matter."""
    depth = 512 if rows == 1 else 128
    a = _RANDOM.integers(-4, 5, (rows, depth)).astype(E4M3)
    b = _RANDOM.integers(-4, 5, (depth, 32)).astype(E5M2)
    sa, sb = (_RANDOM.integers(126, 130, (lines, depth // 32)).astype(np.uint8) for lines in (rows, 32))
    left, right = (
        x.astype(np.float64) * np.repeat(2.0 ** (s - 127.0), 32, 1) for x, s in ((a, sa), (b.T, sb))
    )
    groups, bias = depth // 32, np.arange(32, dtype=np.float32)
    scale_a, scale_b = f"{rows}x{groups}x{SCALE}, {SIDES['zz']}", f"{groups}x32x{SCALE}, {SIDES['nn']}"
    binds, moves = (
        "tget_scale_addr %l -> %ls; tget_scale_addr %r -> %rs; ",
        "tmov %sa -> %ls; tmov %sb -> %rs; ",
    )
    factors = "%l, %ls, %r, %rs"
    steps = {
        "acc": f"{op} {factors} -> %d; {op}.acc %d, {factors} -> %d; ",
        "bias": load("i", "mat, 1x32xf32", "1x32")
        + f"%j = tile bias, 1x32xf32; tmov %i -> %j; {op}.bias {factors}, %j -> %d; ",
    }
    return Example(
        load("a", f"mat, {rows}x{depth}xf8E4M3FN" + ", nz" * (rows > 1), f"{rows}x{depth}")
        + load("b", f"mat, {depth}x32xf8E5M2, nz", f"{depth}x32")
        + load("sa", f"mat, {scale_a}", f"1x{rows // 16}x{groups // 2}x16x2" if rows > 1 else f"1x{groups}")
        + load("sb", f"mat, {scale_b}", f"1x2x{groups // 2}x16x2")
        + f"%l = tile left, {rows}x{depth}xf8E4M3FN, nz; %r = tile right, {depth}x32xf8E5M2, zn; "
        f"%l2 = tile left, {rows}x{depth}xf8E4M3FN, nz; %r2 = tile right, {depth}x32xf8E5M2, zn; "
        f"%ls = tile scaling, {scale_a}; %rs = tile scaling, {scale_b}; "
        f"%d = tile acc, {max(rows, 16)}x32xf32, valid={rows}x32, acc_nz; "
        "tmov %a -> %l2; tmov %b -> %r2; tmov %a -> %l; tmov %b -> %r; "
        + (binds + moves if binds_first else moves + binds)
        + steps[start]
        + f"{op.removesuffix('.mx')}.acc %d, %l2, %r2 -> %d; "
        + store("d", f"{rows}x32"),
        {
            "pa:f8E4M3FN": a,
            "pb:f8E5M2": b,
            "pi:f32": bias,
            f"psa:{SCALE}": boxes(sa) if rows > 1 else sa,
            f"psb:{SCALE}": boxes(sb),
        },
        {
            "pd:f32": (
                left @ right.T * (1 + (start == "acc"))
                + bias * (start == "bias")
                + a.astype(float) @ b.astype(float)
            ).astype(np.float32)
        },
    )


EXAMPLES = {
    "tquant": Example(
        load("x", "vec, 8x64xf32", "8x64") + column("s") + "%d = tile vec, 8x64xi8; "
        "tquant %x, %s -> %d {quant_type = #pto<quant_type INT8_SYM>}; " + store("d", "8x64"),
        {"px:f32": REALS, "ps:f32": FACTORS},
        {"pd:i8": np.clip(np.rint(REALS * FACTORS), -128, 127).astype(np.int8)},
        "a3 a5",
    ),
    "tquant with a zero point": Example(
        load("x", "vec, 8x64xf32", "8x64") + column("s") + column("z") + "%d = tile vec, 8x64xui8; "
        "tquant %x, %s, %z -> %d {quant_type = #pto<quant_type INT8_ASYM>}; " + store("d", "8x64"),
        {"px:f32": REALS, "ps:f32": FACTORS, "pz:f32": POINTS},
        {"pd:ui8": np.clip(np.rint(REALS * FACTORS + POINTS), 0, 255).astype(np.uint8)},
        "a3 a5",
    ),
    "tdequant by parts of tiles of two widths": Example(
        load("x", "vec, 8x64xi8", "8x64")
        + load("s", "vec, 8x8xf32", "8x8")
        + load("w", "vec, 8x64xf32", "8x64")
        + "%z = subview %w[%c0, %c8] 8x8; %d = tile vec, 8x64xf32; tdequant %x, %s, %z -> %d; "
        + store("d", "8x64"),
        {"px:i8": BYTES, "ps:f32": FACTORS.repeat(8, 1), "pw:f32": REALS},
        {"pd:f32": (BYTES - REALS[:, 8:9]) * FACTORS},
        "a3 a5",
    ),
    "tdequant": Example(
        load("x", "vec, 8x64xi8", "8x64") + column("s") + column("z") + "%d = tile vec, 8x64xf32; "
        "tdequant %x, %s, %z -> %d; " + store("d", "8x64"),
        {"px:i8": BYTES, "ps:f32": FACTORS, "pz:f32": POINTS},
        {"pd:f32": (BYTES - POINTS) * FACTORS},
        "a3 a5",
    ),
    "tcvt to e5m2": Example(
        load("x", "vec, 8x64xf32", "8x64")
        + "%d = tile vec, 8x64xf8E5M2; tcvt %x -> %d; "
        + store("d", "8x64"),
        {"px:f32": REALS},
        {"pd:f8E5M2": REALS.astype(E5M2)},
    ),
    "tcvt to fp4 and back": Example(
        load("x", "vec, 8x128xbf16", "8x128") + f"%n = arith.addi %c4, %c4 : index; "
        f"%d = tile valid_row = %n : vec, 8x64x{PAIR}, valid=?x64; %b = tile vec, 8x128xbf16; "
        "tcvt %x -> %d; tcvt %d -> %b; " + store("d", "8x64") + store("b", "8x128"),
        {"px:bf16": HALVES},
        {f"pd:{PAIR}": pairs(HALVES), "pb:bf16": HALVES.astype(FP4).astype(BF16)},
    ),
    "MXFP8 along rows": _by_group(np.float32, "f32", "MXFP8", 1, "ocp"),
    "MXFP8 down columns, by NV": _by_group(np.float16, "f16", "MXFP8", 0, "nv"),
    "MXFP4 along rows": _by_group(np.float16, "f16", "MXFP4_E2M1", 1, "ocp"),
    "MXFP4 interleaved, by NV": _by_group(BF16, "bf16", "MXFP4_E2M1", 0, "nv", interleave=True),
    "exponents of rows into boxes": _boxed_exponents(1),
    "exponents of columns into boxes": _boxed_exponents(0),
    "tmatmul.mx and .acc": _product("tmatmul.mx", 32, True, "acc"),
    "tmatmul.mx.bias, bound after the move": _product("tmatmul.mx", 32, False, "bias"),
    "tgemv.mx and .acc": _product("tgemv.mx", 1, False, "acc"),
    "tgemv.mx.bias": _product("tgemv.mx", 1, True, "bias"),
}

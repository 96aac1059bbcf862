from dataclasses import replace

import numpy as np
import pytest

from ptoir.types import BF16, E2M1X2, E4M3, E5M2, E8M0, F32, I8, I16, I64, UI8, Pointer, Tile
from reference.geometry.tiles import LAYOUTS
from tests.reference.interpreter.kernels import Kernel


def parameter(k, numbers):
    tile = k.column(len(numbers))
    pointer = k.argument(Pointer(F32), np.array(numbers, np.float32))
    k.op("tload", src=k.window(pointer, (len(numbers), 1), strides=(1, 1)), dst=tile)
    return tile


@pytest.mark.parametrize(("arch", "source_after"), [("a3", None), ("a5", 0.25)])
def test_tquant_multiplies_rounds_to_even_and_clamps(arch, source_after):
    k = Kernel(arch)
    src = k.load([[0.25, 0.75, -90, 1000], [1, 3, -1, np.nan]])
    operands = {"scale": parameter(k, [2, 0.5]), "zero_point": parameter(k, [0, 10])}
    out = k.store(k.apply("tquant", src, {"quant_type": "INT8_ASYM"}, UI8, src=src, **operands))
    assert k.output(out).known() == [0, 2, 0, 255, 10, 12, 10, None]
    assert k.result(src).known()[0] == source_after


def test_tdequant_subtracts_before_it_scales():
    k = Kernel("a5")
    src = k.load([[3, -5], [1, 300]], I16)
    operands = {"scale": k.load([[2, 9], [-0.5, 9]]), "zero_point": k.load([[1, 9], [4, 9]])}
    assert k.result(k.apply("tdequant", src, None, F32, src=src, **operands)).known() == [4, -12, 1.5, -148]


def test_tdequant_on_a5_needs_room_for_the_whole_of_its_last_instruction():
    k = Kernel("a5")
    src, scale = k.load(np.ones((1, 65)), I8), k.load([[2]])
    k.store(k.apply("tdequant", src, None, F32, src=src, scale=scale, zero_point=scale))
    assert "writes 128 columns of a tile that has 96" in k.why_undefined()


def test_tcvt_packs_two_numbers_into_each_byte_and_back():
    k = Kernel("a5")
    src, pairs = k.load([[0.5, -6, 2.5, 100]], BF16, shape=(1, 64)), k.tile((1, 2), E2M1X2)
    back = k.tile((1, 4), BF16, shape=(1, 64))
    k.op("tcvt", src=src, dst=pairs)
    k.op("tcvt", src=pairs, dst=back)
    assert k.result(pairs).known() == [0xF1, 0x74]
    assert k.result(back).known() == [0.5, -6, 2, 6]


def test_groups_down_columns_can_interleave_their_exponents():
    k, numbers = Kernel("a5"), np.ones((64, 2))
    numbers[5, 1], numbers[40, 0] = -4, 31
    src, dst, exponents = k.load(numbers, BF16), k.tile((64, 2), UI8), k.tile((1, 4), UI8, shape=(1, 64))
    scratch = {role: k.tile((2, 2), BF16) for role in ("group_max", "group_scale")}
    attrs = {"quant_type": "MXFP8", "grpAxis": "axis0", "interleave": True}
    k.op("pto.tquant.mx", None, attrs, src=src, dst=dst, group_exp=exponents, **scratch)
    assert k.result(exponents).known() == [119, 123, 121, 119]
    codes = np.reshape(k.result(dst).known(), (64, 2))
    # 256, 64, -256, 16, and 496 clamped to 448.
    assert [codes[at] for at in ((0, 0), (0, 1), (5, 1), (32, 0), (40, 0))] == [0x78, 0x68, 0xF8, 0x58, 0x7E]
    assert set(k.result(scratch["group_max"]).known()) == {None}


def test_exponents_are_boxed_by_pairs_and_padded_with_zeros():
    k = Kernel("a5")
    src = k.load(np.arange(1, 9), UI8, shape=(1, 64), addr=0)
    boxed = Tile("vec", UI8, (16, 4), (2, 4), *LAYOUTS["ZZ"], 32)
    dst = k.op("alloc_tile", boxed, addr=k.constant(64, I64))
    k.op("pto.tmov.zz", src=src, tmp=k.tile((1, 96), UI8, addr=128), dst=dst)
    assert k.result(k.tile((1, 64), UI8, addr=64)).known() == [1, 2, 5, 6, *[0] * 28, 3, 4, 7, 8, *[0] * 28]


def scaled_product(order):
    """Return a kernel and its product, which is 32 x 128 by 128 x 32 with a few numbers that are not 0."""
    k, lhs, rhs = Kernel("a5"), np.zeros((32, 128)), np.zeros((128, 32))
    lhs[17, [0, 100]], rhs[[0, 100], 3] = (3, 5), (1, 7)
    operands = {"lhs": k.into_cube(lhs, E4M3, "left"), "rhs": k.into_cube(rhs, E5M2, "right")}
    # In boxes of 16 lines by 2 groups: row 17 and column 3, each in groups 0 and 3.
    for role, shape, layout, powers in (
        ("lhs", (32, 4), "ZZ", {66: 128, 99: 125}),
        ("rhs", (4, 32), "NN", {6: 130, 39: 126}),
    ):
        data = np.array([powers.get(at, 127) for at in range(128)], np.uint8)
        kind = Tile("mat", E8M0, shape, shape, *LAYOUTS[layout], 32)
        staged, scales = k.op("alloc_tile", kind), k.op("alloc_tile", replace(kind, loc="scaling"))
        k.op("tload", src=k.window(k.argument(Pointer(E8M0), data), shape), dst=staged)
        for name in order:
            k.op(name, src=staged if name == "tmov" else operands[role], dst=scales)
        operands[f"{role}_scale"] = scales
    acc = k.tile((32, 32), loc="acc", layout="NZ")
    k.op("pto.tmatmul.mx", **operands, dst=acc)
    return k, acc


@pytest.mark.parametrize("order", [("tget_scale_addr", "tmov"), ("tmov", "tget_scale_addr")])
def test_each_group_of_a_product_has_its_two_scales(order):
    k, acc = scaled_product(order)
    assert k.result(acc).known()[17 * 32 + 3] == 3 * 2 * 8 + 35 / 4 / 2


def test_scales_that_were_never_bound_give_an_undefined_product():
    k, acc = scaled_product(["tmov"])
    assert set(k.result(acc).known()) == {None}
    assert "not where the matrix unit looks" in k.judge().unchecked[0]

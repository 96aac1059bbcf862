"""The pitch with which each op addresses left, right and acc tiles, in the text and at run time."""

from dataclasses import replace

import numpy as np
import pytest

from ptoir.types import F16, F32, I8, I32, I64, INDEX, Pointer, Tile
from reference.geometry.tiles import LAYOUTS
from reference.tally import tally
from tests.reference.interpreter.kernels import Kernel

SHAPE = 64, 64, 64
"""M, K and N."""


class Product(Kernel):
    """A product of small integers. `sizes` says how valid sizes are given: typed, constant or run-time."""

    def __init__(self, arch="a3", sizes="typed", element=F16, addr=None):
        super().__init__(arch)
        self.sizes, self.element, self.addr = sizes, element, addr
        self.rng = np.random.default_rng(0)

    def size(self, number):
        if self.sizes == "typed":
            return number
        return self.constant(number) if self.sizes == "constant" else self.argument(INDEX, number)

    def matrix(self, loc, valid, shape=SHAPE[:2], compact=False):
        layout = "ZN" if loc == "right" else "ZZ" if (loc, self.arch) == ("left", "a3") else "NZ"
        element = self.element if loc != "acc" else I32 if self.element == I8 else F32
        sizes = [self.size(each) if isinstance(each, int) else each for each in valid]
        return self.tile(
            sizes, element, shape=shape, loc=loc, layout=layout, addr=self.addr, compact=int(compact)
        )

    def operand(self, loc, valid, shape=SHAPE[:2], compact=False, transposed=False, by="tmov"):
        numbers = self.rng.integers(-4, 5, valid).astype(float)
        is_nz = (loc == "left") != transposed
        mat = self.tile(
            valid, self.element, shape=shape, loc="mat", layout="NZ" if is_nz else "ZN", addr=self.addr
        )
        data = np.ascontiguousarray(numbers if is_nz else numbers.T).astype(DTYPES[self.element])
        strides = (valid[1], 1) if is_nz else (1, valid[0])
        self.op(
            "tload",
            src=self.window(self.argument(Pointer(self.element), data), valid, strides=strides),
            dst=mat,
        )
        tile = self.matrix(loc, valid, shape, compact)
        corner = {"row": self.constant(0), "col": self.constant(0)} if by == "textract" else {}
        self.op(by, src=mat, **corner, dst=tile)
        return tile, numbers

    def multiply(self, valid, compact="", acc=None, shape=SHAPE, **moves):
        (m, k, n), (rows, depth, cols) = valid, shape
        left, lhs = self.operand("left", (m, k), (rows, depth), "left" in compact, **moves)
        right, rhs = self.operand("right", (k, n), (depth, cols), "right" in compact, **moves)
        acc = acc or self.matrix("acc", (m, n), (rows, cols), "acc" in compact)
        self.op("pto.tmatmul", lhs=left, rhs=right, dst=acc)
        return acc, lhs @ rhs

    def part(self, parent, corner, shape):
        row, col = self.constants(corner)
        kind = replace(parent.tile, shape=shape, valid=shape)
        return self.op("subview", kind, {"sizes": shape}, src=parent, row=row, col=col)

    def assert_gives(self, tile, expected):
        found = self.output(self.store(tile, sizes=expected.shape))
        assert found.known() == expected.ravel().tolist()

    def assert_misreads(self, words):
        judgement = self.judge()
        assert words in judgement.reason
        if self.sizes == "run-time":
            assert judgement.verdict == "unspecified" and "not how that was laid out" in judgement.reason
        else:
            assert judgement.verdict == "invalid"
            assert [each.rule for each in judgement.violations if each.grade != "policy"] == ["matrix-pitch"]


DTYPES = {F16: np.float16, F32: np.float32, I8: np.int8}
SIZES = pytest.mark.parametrize("sizes", ["typed", "constant", "run-time"])


@SIZES
@pytest.mark.parametrize(
    ("arch", "valid", "needed"),
    [
        ("a3", (64, 64, 64), ""),
        ("a3", (49, 50, 63), ""),
        ("a3", (16, 64, 64), "acc"),
        ("a5", (16, 64, 64), "left acc"),
        ("a3", (64, 20, 64), "left"),
        ("a5", (64, 20, 64), ""),
        ("a3", (64, 64, 48), "right"),
        ("a5", (64, 64, 48), "right"),
        ("a3", (33, 17, 18), "left right acc"),
        ("a3", (16, 16, 16), ""),
        ("a5", (3, 16, 5), ""),
    ],
)
def test_exactly_the_tiles_with_several_short_lines_must_be_compact(arch, valid, needed, sizes):
    for compact in (needed, "left right acc"):
        k = Product(arch, sizes)
        k.assert_gives(*k.multiply(valid, compact))
    for loc in needed.split():
        k = Product(arch, sizes)
        k.store(k.multiply(valid, needed.replace(loc, ""))[0], sizes=valid[::2])
        k.assert_misreads({"left": "through lhs", "right": "through rhs", "acc": "through src"}[loc])


@SIZES
@pytest.mark.parametrize(
    ("arch", "by", "agrees"), [("a3", "tmov", True), ("a3", "textract", False), ("a5", "textract", True)]
)
def test_transposed_bytes_are_packed_without_compact_but_for_one_route(arch, by, agrees, sizes):
    k = Product(arch, sizes, I8)
    acc, expected = k.multiply((40, 20, 16) if arch == "a3" else (20, 40, 16), transposed=True, by=by)
    if agrees:
        k.assert_gives(acc, expected)
    else:
        k.assert_misreads("through lhs")


@SIZES
@pytest.mark.parametrize(("arch", "depth", "agrees"), [("a3", 24, False), ("a3", 25, True), ("a5", 24, True)])
def test_a_transposed_f32_left_tile_on_a3_rounds_k_further_than_the_product(arch, depth, agrees, sizes):
    k = Product(arch, sizes, F32)
    acc, expected = k.multiply((32, depth, 16), "left right", transposed=True)
    if agrees:
        k.assert_gives(acc, expected)
    else:
        k.assert_misreads("through lhs")


@SIZES
@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_a_move_to_mat_takes_no_notice_of_compact(arch, sizes):
    k = Product(arch, sizes)
    acc, _ = k.multiply((16, 64, 64), "left acc")
    k.op("tmov", src=acc, dst=k.tile((16, 64), F16, shape=(64, 64), loc="mat", layout="NZ"))
    k.assert_misreads("through src")


@pytest.mark.parametrize(
    ("by", "sizes", "compact", "agrees"),
    [
        ("tmov", "typed", "acc", False),
        ("tmov", "constant", "", True),
        ("textract", "typed", "acc", True),
        ("textract", "constant", "", False),
        ("tinsert", "typed", "", True),
    ],
)
def test_each_move_to_vec_has_its_own_pitch(by, sizes, compact, agrees):
    k = Product("a5", sizes)
    acc, expected = k.multiply((16, 64, 64), f"left {compact}")
    vec = k.tile((16, 64), shape=(64, 64))
    k.op(by, src=acc, **{} if by == "tmov" else {"row": k.constant(0), "col": k.constant(0)}, dst=vec)
    if agrees:
        k.assert_gives(vec, expected)
    else:
        k.assert_misreads("through src")


@pytest.mark.parametrize(("rows", "agrees"), [(16, True), (32, False)])
def test_a_product_of_one_row_is_one_box_high(rows, agrees):
    k = Product(element=F32)
    right, rhs = k.operand("right", (128, 32), (128, 32))
    left = k.op("alloc_tile", Tile("left", F32, (1, 128), (1, 128), *LAYOUTS["ZZ"]))
    k.op("tmov", src=k.load(np.ones(128), loc="mat"), dst=left)
    acc = k.matrix("acc", (1, 32), (rows, 32))
    k.op("pto.tgemv", lhs=left, rhs=right, dst=acc)
    if agrees:
        k.assert_gives(acc, rhs.sum(axis=0, keepdims=True))
    else:
        k.store(acc)
        k.assert_misreads("by 32 rows")


@pytest.mark.parametrize(
    ("whole", "window", "agrees"),
    [((32, 64), (32, 32), True), ((32, 16), (16, 16), True), ((32, 32), (16, 32), False)],
)
def test_products_fill_an_accumulator_by_windows_that_are_contiguous(whole, window, agrees):
    k = Product()
    acc, sizes = k.matrix("acc", whole, whole), (window[0], 16, window[1])
    corners = (0, 0), (whole[0] - window[0], whole[1] - window[1])
    products = [k.multiply(sizes, acc=k.part(acc, at, window), shape=sizes)[1] for at in corners]
    if agrees:
        k.assert_gives(acc, np.concatenate(products, axis=int(whole[0] == window[0])))
    else:
        k.store(acc)
        k.assert_misreads("by 32 rows, but pto.tmatmul lays it out by 16")


def test_a_strided_window_overwrites_its_neighbour():
    k = Product()
    acc, sizes = k.matrix("acc", (32, 32), (32, 32)), (16, 16, 32)
    lower = k.part(acc, (16, 0), (16, 16))
    k.multiply((16, 16, 16), acc=lower, shape=(16, 16, 16))
    k.multiply(sizes, acc=k.part(acc, (0, 0), (16, 32)), shape=sizes)
    k.store(lower)
    assert "not how that was laid out" in k.why_undefined()


@pytest.mark.parametrize(
    ("depth", "corner", "shape", "agrees"),
    [(32, (16, 0), (16, 32), True), (16, (0, 16), (16, 16), True), (32, (0, 0), (32, 16), False)],
)
def test_a_product_takes_a_sub_tile_that_is_contiguous(depth, corner, shape, agrees):
    k = Product()
    right, rhs = k.operand("right", (depth, 32), (depth, 32))
    left, lhs = k.operand("left", (16, shape[0]), (16, shape[0]))
    acc = k.matrix("acc", (16, shape[1]), (16, shape[1]))
    k.op("pto.tmatmul", lhs=left, rhs=k.part(right, corner, shape), dst=acc)
    if agrees:
        k.assert_gives(acc, lhs @ rhs[corner[0] :, corner[1] :])
    else:
        k.assert_misreads("through rhs by 16 columns")


def test_a_product_in_a_loop_is_seen_from_the_store_after_it():
    k = Product()
    acc = k.matrix("acc", (16, 64))
    with k.loop(0, k.argument(INDEX)):
        k.multiply((16, 64, 64), acc=acc)
    k.store(acc)
    k.assert_misreads("pto.tstore")


def test_tiles_at_one_address_are_one_accumulator():
    k = Product(addr=0)
    k.multiply((16, 64, 64))
    k.store(k.matrix("acc", (16, 64)))
    k.assert_misreads("pto.tstore")


def test_an_alias_of_another_shape_reads_the_packed_bytes():
    k = Product(addr=0)
    _, expected = k.multiply((16, 64, 64))
    k.assert_gives(k.matrix("acc", (16, 64), (16, 64)), expected)


def test_only_the_last_sure_write_counts():
    k = Product()
    acc = k.matrix("acc", (64, 64), (64, 64), compact=True)
    k.multiply((16, 16, 32), acc=k.part(acc, (0, 0), (16, 32)), shape=(16, 16, 32))
    k.assert_gives(*k.multiply((64, 64, 64), acc=acc))


def test_a_write_that_may_put_it_right_leaves_it_to_the_runs():
    k = Product()
    acc, redo = k.matrix("acc", (64, 64)), k.argument(INDEX)
    k.multiply((16, 16, 32), acc=k.part(acc, (0, 0), (16, 32)), shape=(16, 16, 32))
    with k.when(k.compare("eq", redo, 5)):
        k.multiply((64, 64, 64), acc=acc)
    k.store(acc)
    judgement = k.judge()
    assert judgement.verdict == "valid"
    assert {each.launch.args[k.args.index(redo)] for each in judgement.expectations} == {5}


def test_widening_a_compact_accumulator_changes_its_pitch():
    k = Product(sizes="constant")
    acc, _ = k.multiply((16, 64, 64), "acc")
    k.op("set_validshape", src=acc, valid_row=k.constant(64), valid_col=k.constant(64))
    k.store(acc, sizes=(64, 64))
    assert "by a pitch of 64" in k.why_undefined()


@pytest.mark.parametrize("seed", range(3))
def test_the_choice_of_inputs_finds_the_rows_that_fill_the_last_box(seed):
    k = Product(sizes="constant")
    given = k.argument(INDEX)
    rows = k.op("arith.subi", INDEX, lhs=given, rhs=k.constant(777))
    mat = k.tile((rows, 16), F16, shape=(208, 16), loc="mat", layout="NZ")
    k.op("tload", src=k.window(k.argument(Pointer(F16)), (rows, 16), strides=(16, 1)), dst=mat)
    left, acc = k.matrix("left", (rows, 16), (208, 16)), k.matrix("acc", (rows, 32), (208, 32))
    k.op("tmov", src=mat, dst=left)
    k.op("pto.tmatmul", lhs=left, rhs=k.operand("right", (16, 32), (16, 32))[0], dst=acc)
    k.op("tstore", src=acc, dst=k.window(k.argument(Pointer(F32)), (rows, 32), strides=(32, 1)))
    judgement = k.judge(seed=seed)
    assert judgement.verdict == "valid", judgement.reason
    assert all(each.launch.args[0] - 777 > 192 for each in judgement.expectations)
    written, compared = tally(judgement.expectations)
    assert written == compared > 0
    assert any("pto.tstore would read a matrix tile with the wrong pitch" in s for s in judgement.unchecked)


@pytest.mark.parametrize(("stride", "is_product"), [(16, True), (64, False)])
def test_the_micro_op_reads_with_the_stride_that_it_is_given(stride, is_product):
    k = Product("a5", addr=0)
    _, expected = k.multiply((16, 64, 32), "left right")
    out, zero = k.argument(Pointer(F32)), k.constant(0, I64)
    numbers = {"m": 16, "n": 32, "src_stride": stride, "dst_stride": 32, "sid": 0, "l2": 0}
    operands = {role: k.constant(number, I64) for role, number in numbers.items()}
    source = k.op("castptr", Pointer(F32, "acc"), src=zero)
    k.op("mte_l0c_gm", None, {"layout": "nz2nd"}, src=source, dst=out, **operands)
    known = np.reshape(k.output(out).known(), (16, 32))
    assert known[:, :16].tolist() == expected[:, :16].tolist()
    assert known[:, 16:].tolist() == (expected[:, 16:].tolist() if is_product else [[None] * 16] * 16)

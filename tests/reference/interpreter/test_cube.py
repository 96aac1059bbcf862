from dataclasses import replace

import numpy as np
import pytest

from ptoir.types import BF16, F16, F32, I4, I8, I64, INDEX, UI64, Pointer
from reference.numerics import word_of
from tests.reference.interpreter.kernels import BOUNDED, Kernel

LHS, RHS, PRODUCT = [[1, 2, 3], [4, 5, -6]], [[1, 0], [2, 1], [3, -2]], [14, -4, -4, 17]
NZ2ND = {"layout": "nz2nd"}


@pytest.mark.parametrize("arch", ["a3", "a5"])
@pytest.mark.parametrize("element", [F32, F16, BF16, I8], ids=str)
def test_small_integers_multiply_exactly(element, arch):
    k = Kernel(arch)
    assert k.result(k.matmul(LHS, RHS, element)).known() == PRODUCT


def test_acc_and_bias():
    k = Kernel()
    acc = k.matmul(LHS, RHS, bias=k.into_table([100, 200], F32, "bias"))
    product = k.ops[-1]
    k.op("pto.tmatmul.acc", acc=acc, lhs=product["lhs"], rhs=product["rhs"], dst=acc)
    assert k.result(acc).known() == [128, 192, 92, 234]


def test_accumulating_from_another_tile_is_undefined():
    k = Kernel()
    first, second = k.matmul(LHS, RHS), k.matmul(LHS, RHS)
    k.op("pto.tmatmul.acc", acc=first, lhs=k.ops[-1]["lhs"], rhs=k.ops[-1]["rhs"], dst=second)
    assert "acc is not dst" in k.why_undefined()


@pytest.mark.parametrize(("box_stride", "verdict"), [(128, "valid"), (256, "unspecified")])
def test_run_time_strides_of_a_store_from_acc_to_nz_must_be_dense(box_stride, verdict):
    k = Kernel()
    acc = k.matmul(np.ones((16, 16)), np.ones((16, 16)))
    strides = (512, k.argument(INDEX, box_stride), 128, 8, 1)
    k.op("tstore", src=acc, dst=k.window(k.argument(Pointer(F32)), (1, 2, 1, 16, 8), strides=strides))
    judgement = k.judge()
    assert judgement.verdict == verdict
    assert ("densely" in judgement.reason) == (verdict == "unspecified")


def test_an_identity_puts_any_values_in_the_accumulator():
    numbers = np.float32([[1e-30, 3.1415927, -7e22]])
    k = Kernel()
    assert k.result(k.matmul(numbers, np.eye(3))).known() == numbers[0].tolist()


def test_bounds_hold_for_any_order_and_notice_a_dropped_term():
    rng = np.random.default_rng(0)
    lhs, rhs = (rng.uniform(0.5, 2, shape).astype(np.float32) for shape in ((4, 60), (60, 4)))
    k = Kernel()
    found = k.result(k.matmul(lhs, rhs))
    assert (found.knowledge == BOUNDED).all()
    terms = (lhs[:, None] * rhs.T).reshape(16, 60)
    for _ in range(20):
        total = np.cumsum(rng.permuted(terms, axis=1), axis=1)[:, -1]
        assert ((found.low <= total) & (total <= found.high)).all()
    assert (found.high - found.low < 1e-5 * found.high).all()
    assert (terms[:, 1:].sum(axis=1) < found.low).all()


def test_boxes_are_really_laid_out():
    k = Kernel()
    k.load(np.arange(256).reshape(16, 16), shape=(16, 16), loc="mat", layout="NZ", addr=0)
    flat = k.tile((1, 256), loc="mat", addr=0)
    assert k.result(flat).known()[6:10] == [6, 7, 16, 17]


def test_a_store_from_acc_converts():
    k = Kernel()
    acc = k.matmul([[2049, -3]], np.eye(2))
    assert k.output(k.store(acc, F16)).known() == [2048, -3]
    assert k.output(k.store(acc, F16, attrs={"reluPreMode": "normal_relu"})).numbers.tolist() == [2048, 0]


def test_payloads_scale_the_tile_or_each_column():
    k = Kernel()
    acc = k.matmul(LHS, RHS, I8)
    assert k.output(k.store(acc, F16, quant=k.constant(int(word_of(0.5)), I64))).known() == [7, -2, -2, 8.5]
    table = k.into_table(word_of([2, 0.25]), UI64, "scaling")
    assert k.output(k.store(acc, F16, fp=table)).known() == [28, -1, -8, 4.25]


def test_a_move_from_acc_converts():
    k = Kernel()
    acc = k.matmul(LHS, RHS)
    staged = k.tile((2, 2), F16, shape=(32, 32), loc="mat", layout="NZ")
    k.op("tmov", src=acc, dst=staged)
    left = k.op("alloc_tile", replace(staged.tile, loc="left", blayout="row_major"))
    k.op("tmov", src=staged, dst=left)
    k.op("tmatmul", lhs=left, rhs=k.into_cube(2 * np.eye(2), F16, "right"), dst=acc)
    assert k.result(acc).known() == [28, -8, -8, 34]


def micro_op(k, element, attrs, *, stride=2, before=None, **clauses):
    out, zero = k.argument(Pointer(element), before), k.constant(0, I64)
    source = k.op(
        "castptr",
        Pointer(k.matmul(LHS, RHS, I8 if element == I4 else F32, addr=0).tile.element, "acc"),
        src=zero,
    )
    sizes = {
        role: k.constant(n, I64)
        for role, n in {"m": 2, "n": 2, "src_stride": 32, "dst_stride": stride}.items()
    }
    k.op("mte_l0c_gm", None, NZ2ND | attrs, src=source, dst=out, **sizes, sid=zero, l2=zero, **clauses)
    return k.output(out)


def test_the_micro_op_applies_its_clauses():
    k = Kernel("a5")
    attrs = {"pre_quant": "f32_f16", "pre_relu": "scalar_relu"}
    clauses = {"payload": k.constant(9.0, F32), "slope": k.constant(0.25, F32), "clip": k.constant(15.0, F16)}
    assert micro_op(k, F16, attrs, **clauses).known() == [14, -1, -1, 15]


def test_the_micro_op_reads_one_word_for_each_column():
    k = Kernel("a5")
    k.into_table(word_of([2, 0.25]), UI64, "scaling", addr=0)
    table = k.op("castptr", Pointer(F32, "scaling"), src=k.constant(0, I64))
    assert micro_op(k, BF16, {"pre_quant": "qf322bf16_pre_vec"}, payload=table).known() == [28, -1, -8, 4.25]


def test_the_micro_op_packs_nibbles_and_keeps_the_others():
    k = Kernel("a5")
    before = np.full(3, 0x11, np.int8)
    found = micro_op(
        k, I4, {"pre_quant": "req4_scalar"}, stride=3, before=before, payload=k.constant(1.0, F32)
    )
    assert (found.numbers.astype(int) & 0xFF).tolist() == [0xC7, 0xC1, 0x17]

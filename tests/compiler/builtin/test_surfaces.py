from dataclasses import replace

import numpy as np
import pytest

from compiler.runner import Runner
from tests.compiler.builtin.execution import outputs, unit
from tests.compiler.builtin.shorthand import cpp, kernel

BODY = """
    %t = tile valid_row = %n : vec, 8x8xf32, valid=?x8; %v = window %src %nx8 strides 8x1; tload %v -> %t
    %p = treshape %t -> vec, 8x8xf32, valid=?x8, pad=1; tfillpad %t -> %p
    func.call @note(%n) : (index) -> ()
    %w = window %dst %nx8 strides 8x1; tstore %t -> %w
"""
PRODUCT = """
    %l = tile left, 16x32xi8, nz; %r = tile right, 32x32xi8, zn; %d = tile acc, 16x32xi32, acc_nz
    tmatmul %l, %r -> %d {accPhase = #pto<acc_phase final>}
    %m = tile mat, 16x32xf16, nz; %f = tile scaling, 1x32xui64; tmov.fp %d, %f -> %m
    %w = window %dst 16x32; tstore %d, %q1 -> %w
"""


def _entry(body, **options):
    module = kernel(body, before="func.func private @note(index)", **options)
    note, function = module.functions
    return replace(module, functions=(note, replace(function, is_entry=True)))


MODULES = {"vector": _entry(BODY), "cube": _entry(PRODUCT, args="src:*i8 dst:*f16 n:index", arch="a5")}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("vector", 'extern "C" __global__ AICORE void k('),
        ("vector", 'extern "C" AICORE void note(int64_t);'),
        ("vector", "cache_line_t::SINGLE_CACHE_LINE"),
        ("vector", "TFILLPAD<pto::TFillPadMode::InPlace>("),
        ("cube", "TMATMUL<pto::AccPhase::Final>("),
        ("cube", "TMOV_FP<T"),
        ("cube", "AtomicType::AtomicNone, ReluPreMode::NoRelu>("),
    ],
)
def test_only_august_writes(name, form):
    assert form in cpp(MODULES[name], surface="august")
    assert form not in cpp(MODULES[name])


def test_the_august_surface_builds_and_runs():
    x = np.arange(64, dtype=np.float32)
    launches = {"vector": (x, np.zeros_like(x), 3), "cube": (x, np.zeros(512, np.float16), 0)}
    units = [replace(unit(m, launches[name]), cpp=cpp(m, surface="august")) for name, m in MODULES.items()]
    vector, cube = Runner().execute(units)
    assert np.array_equal(outputs(vector)[0], np.where(x < 24, x, 0))
    assert len(outputs(cube)) == 1

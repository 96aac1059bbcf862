"""Calls and arguments that change the core's state have their effect: the vector mask, pads and scratch."""

from dataclasses import replace

import numpy as np
import pytest

from compiler.trace import Operation, decode
from tests.compiler.builtin import execution
from tests.compiler.builtin.shorthand import kernel
from tests.compiler.shim_kernels import execute_by_name, output, unit

V = "auto v = at<Vec<float, 8, 64>>(0);"
RESET = "set_mask_norm(); set_vector_mask(-1, -1);"
NOT_FULL, COUNTING = "the vector mask is not full", "the vector mask is in count mode"
NOT_RESET = "the vector mask has not been reset"

# A body, the arch, and the start of the trap's message.
MASKS = [
    ("set_vector_mask(0, 0); TADD(v, v, v);", "a3", f"TADD: {NOT_FULL}"),
    ("set_vector_mask(-1, 255); TEXP(v, v);", "a3", f"TEXP: {NOT_FULL}"),
    ("set_mask_count(); set_vector_mask(-1, -1); TMULS(v, v, 2);", "a3", f"TMULS: {COUNTING}"),
    ("TADD(v, v, v); set_vector_mask(0, 0); get(v, p); TMOV(v, v); TABS(v, v);", "a3", f"TABS: {NOT_FULL}"),
    (f"set_mask_count(); set_vector_mask(0, 0); {RESET} TADD(v, v, v);", "a3", ""),
    ("set_mask_count(); set_vector_mask(0, 0); TEXPANDS(v, 1); TADD(v, v, v);", "a3", ""),
    (
        "set_vector_mask(0, 0); auto m = at<NZ<TileType::Mat, half, 16, 16>>(0); TEXPANDS(m, 1); TABS(v, v);",
        "a3",
        f"TABS: {NOT_FULL}",
    ),
    ("set_mask_count(); set_vector_mask(0, 0); TADD(v, v, v);", "a5", ""),
]

WORK = "%a = tile vec, 8x64xf32; %w = window %src 8x64; tload %w -> %a; "
ADD, SECTION = "tadd %a, %a -> %a; ", "pto.section.vector {; tadd %a, %a -> %a; }; "
# A body, the kernel's kind, and whether its compiler owes it a reset.
KERNELS = {
    "marked": (WORK + ADD, "vector", True),
    "in a section": (WORK + SECTION, None, True),
    "unmarked": (WORK + ADD, None, False),
    "unmarked before a section": (WORK + ADD + SECTION, None, False),
}
DELETIONS = ("", "set_mask_norm();", "set_vector_mask(-1, -1);")


def padded(pad, layout="ROWS", valid="2, 5", shape="2, 16"):
    return f"Tile<TileType::Vec, float, {shape}, {layout}, {valid}, SLayout::NoneBox, 512, PadValue::{pad}>"


CLEAR, DUMP = "for (int i = 0; i < 32; i++) t.data()[i] = 7;", "copy(p, t.data(), 32);"
COLUMNS = "GlobalTensor<float, Shape<1, 1, 1, 5, 2>, Stride<1, 1, 1, 1, 5>, Layout::DN> w(p); TLOAD(t, w);"
FILL = f"auto t = at<{padded('Zero')}>(0); auto s = at<Vec<float, 2, 16, 2, 5>>(512); get(s, p);"
# A body that leaves 32 elements in `p`, and what each of their two lines holds. `p` starts as ones.
PADS = {
    "no pad": (f"auto t = at<{padded('Null')}>(0); {CLEAR} get(t, p);", [1] * 5 + [7] * 11),
    "rows": (f"auto t = at<{padded('Max')}>(0); {CLEAR} get(t, p);", [1] * 5 + [np.inf] * 3 + [7] * 8),
    "columns": (
        f"auto t = at<{padded('Zero', 'COLS', '5, 2', '16, 2')}>(0); {CLEAR} {COLUMNS}",
        [1] * 5 + [0] * 3 + [7] * 8,
    ),
    "fill": (f"{FILL} {CLEAR} TFILLPAD(t, s);", [1] * 5 + [0] * 11),
    "fill in place": (f"{FILL} {CLEAR} TFILLPAD<TFillPadMode::InPlace>(t, s);", [7] * 5 + [0] * 11),
}

TMP = 4096
OPERANDS = f"""{V} auto tmp = at<Vec<float, 1, 256>>({TMP}); auto s = at<Vec<int16_t, 8, 64>>(2048);
    auto i = at<Vec<int32_t, 1, 64>>(2048); auto n = at<Vec<int32_t, 1, 8>>(3072);
    auto r = at<Vec<float, 1, 64>>(0); using I = decltype(i); using T = decltype(tmp);"""
# A call, and whether a3 writes its tmp. a5 writes none.
SCRATCH = {
    "TRSQRT(v, v, tmp);": True,
    "TCI<I, T, int32_t, 0>(i, 1, tmp);": True,
    "TCVT(s, v, tmp, RoundMode::CAST_RINT, SaturationMode::OFF);": True,
    "TCVT(s, v, tmp, RoundMode::CAST_RINT, SaturationMode::ON);": False,
    "TGATHER<I, decltype(r), T, decltype(n), CmpMode::GT>(i, r, 0, tmp, n, 0);": True,
}
ARCHS = ("a3", "a5")


def _compiled(body, kind, deleted):
    module = kernel(body, "src:*f32")
    module = replace(module, functions=(replace(module.functions[0], kernel_kind=kind),))
    whole = execution.unit(module, (np.ones(512, np.float32),))
    return replace(whole, cpp=whole.cpp.replace(deleted, ""))


@pytest.fixture(scope="module")
def executions():
    bodies = {(body, arch): V + body for body, arch, _ in MASKS}
    bodies |= {(name, arch): body + DUMP for name, (body, _) in PADS.items() for arch in ARCHS}
    bodies |= {(call, arch): OPERANDS + call for call in SCRATCH for arch in ARCHS}
    units = {
        key: unit("float* p", body, np.ones(512, np.float32), arch=key[1]) for key, body in bodies.items()
    }
    for name, (body, kind, _) in KERNELS.items():
        units |= {(name, deleted): _compiled(body, kind, deleted) for deleted in DELETIONS}
    return execute_by_name(units)


def _trap(done):
    assert done.build_error == ""
    (run,) = done.runs
    return run.diagnostic.partition(" -- ")[0]


@pytest.mark.parametrize(("body", "arch", "message"), MASKS)
def test_an_op_traps_if_it_relies_on_a_mask_that_the_kernel_changed(executions, body, arch, message):
    assert _trap(executions[body, arch]) == message


@pytest.mark.parametrize("deleted", DELETIONS)
@pytest.mark.parametrize("name", KERNELS)
def test_a_deleted_reset_traps_where_the_compiler_owes_one(executions, name, deleted):
    is_owed = KERNELS[name][2]
    assert _trap(executions[name, deleted]) == (f"TADD: {NOT_RESET}" if deleted and is_owed else "")


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("name", PADS)
def test_pad_values_and_modes(executions, name, arch):
    assert output(executions[name, arch], np.float32)[:32].tolist() == 2 * PADS[name][1]


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("call", SCRATCH)
def test_a_tmp_is_traced_where_the_npu_writes_it(executions, call, arch):
    assert _trap(executions[call, arch]) == ""
    events = decode(executions[call, arch].runs[0].trace)
    starts = {access.start for event in events if isinstance(event, Operation) for access in event.accesses}
    assert (TMP in starts) == (SCRATCH[call] and arch == "a3")

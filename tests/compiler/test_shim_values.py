"""What each op computes, and where each layout puts it."""

import re

import numpy as np
import pytest
from ml_dtypes import bfloat16

from compiler.runner import SHIM_FAULTS
from compiler.runner.toolchain import SHIM
from ptoir.dialect import DATA_FAMILIES, OPS
from tests.compiler.builtin.indexed_examples import INDEXED_EXAMPLES
from tests.compiler.builtin.op_examples import EXAMPLES
from tests.compiler.builtin.quantize_examples import EXAMPLES as QUANTIZE_EXAMPLES
from tests.compiler.shim_kernels import execute_by_name, output, unit

CPP = {"float32": "float", "float16": "half", "bfloat16": "bfloat16_t"}
RANDOM = np.random.default_rng(1)
A, B = RANDOM.uniform(0.5, 4, (2, 8, 16)).astype(np.float32)
WIDE_A = A.astype(float)
BIG = RANDOM.integers(-(2**15), 2**15, (8, 16), np.int16)
CASES = {}


def cpp(array):
    return CPP.get(array.dtype.name, f"{array.dtype.name}_t")


def case(name, body, expected, *inputs, arch="a3"):
    """The body reads `x`, `y` and `z`, and writes `out`."""
    names = zip((expected, *inputs), ("out", "x", "y", "z"), strict=False)
    parameters = ", ".join(f"{cpp(array)}* {name}" for array, name in names)
    CASES[name] = unit(parameters, body, np.zeros_like(expected), *inputs, arch=arch), expected


def vector_case(call, expected, x=A, y=B, arch="a3"):
    """`call` computes `d` from `a`, `b`, `row` (b's first row) and `column` (its first 8 elements)."""
    t = cpp(x)
    body = f"""
        auto a = at<Vec<{t}, 8, 16>>(0), b = at<Vec<{t}, 8, 16>>(512), d = at<Vec<{t}, 8, 16>>(1024);
        auto row = at<Vec<{t}, 1, 16>>(512); auto column = at<Column<float, 8>>(512);
        get(a, x); get(b, y); {call}; put(out, d);"""
    case(f"{call} {t}", body, np.broadcast_to(expected, x.shape).astype(x.dtype), x, y, arch=arch)


for op, function in {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply, "DIV": np.divide}.items():
    vector_case(f"T{op}(d, a, b)", function(A, B))
    vector_case(f"T{op}S(d, a, 1.5f)", function(A, 1.5))
    if op != "ADD":
        vector_case(f"TROWEXPAND{op}(d, a, column)", function(A, B[0, :8, None]))
for op, function in {"MAX": np.maximum, "MIN": np.minimum}.items():
    vector_case(f"T{op}(d, a, b)", function(A, B))
    vector_case(f"T{op}S(d, a, 2)", function(A, 2))
for op, wanted in {"EXP": np.exp(WIDE_A), "LOG": np.log(WIDE_A), "SQRT": WIDE_A**0.5}.items():
    vector_case(f"T{op}(d, a)", wanted)
vector_case("TRSQRT(d, a, b)", WIDE_A**-0.5)
vector_case("TRECIP(d, a)", 1 / A)
vector_case("TDIVS(d, 3.0f, a)", 3 / A)
vector_case("TNEG(d, a)", -A)
vector_case("TABS(d, a)", abs(A - 2), A - 2)
vector_case("TEXPANDS(d, 0.1)", 0.1, A.astype(bfloat16), B.astype(bfloat16))
vector_case("TADD(a, a, b); TMOV(d, a)", A + B)
vector_case("TMUL(d, a, b)", BIG * BIG, BIG, BIG)
vector_case("TDIVS(d, a, 7)", np.trunc(BIG / 7), BIG, BIG, arch="a5")
vector_case("TMUL(d, a, b)", A.astype("f2") * B.astype("f2"), A.astype("f2"), B.astype("f2"))
vector_case("TROWEXPANDSUB(d, column, a)", B[0, :8, None] - A)
vector_case("TROWEXPAND(d, column)", B[0, :8, None])
vector_case("TCOLEXPAND(d, row)", B[0])
vector_case("TCOLEXPANDMUL(d, a, row)", A * B[0])
vector_case("TROWMAX(column, a, d); TROWEXPAND(d, column)", A.max(1, keepdims=True))
vector_case("TROWSUM(column, a, d); TROWEXPAND(d, column)", A.cumsum(1)[:, -1:])
vector_case("TCI<decltype(row), int16_t, 1>(row, 5); TCOLEXPAND(d, row)", 5 - np.arange(16), BIG, BIG)
vector_case("TCVT(d, a, RoundMode::CAST_FLOOR)", np.floor(A))
vector_case(
    "auto part = at<Vec<float, 2, 8>>(2048); TEXTRACT(part, a, 3, 8); TMOV(d, b); TINSERT(d, part, 6, 0)",
    np.block([[B[:6]], [A[3:5, 8:], B[6:, 8:]]]),
)
for fill, rows, address in (("TFILLPAD", 8, 512), ("TFILLPAD_EXPAND", 4, 512), ("TFILLPAD_INPLACE", 8, 0)):
    case(
        fill,
        f"""auto s = at<Vec<float, {rows}, 16, 3, 5>>(0); ND<float, 3, 5, 16> window(x); TLOAD(s, window);
        using Padded = Tile<TileType::Vec, float, 8, 16, ROWS, 8, 16, SLayout::NoneBox, 512, PadValue::Min>;
        auto d = at<Padded>({address}); {fill}(d, s); put(out, d);""",
        np.pad(A[:3, :5], ((0, 5), (0, 11)), constant_values=-np.inf),
        A,
    )
case(
    "a merge stops when a list runs out, and says how far it came",
    """using List = Vec<float, 1, 8>; using Both = Vec<float, 1, 16>; MrgSortExecutedNumList n;
    auto a = at<List>(0), b = at<List>(32); auto d = at<Both>(64), t = at<Both>(128);
    get(a, x); get(b, y); get(d, out); TMRGSORT<Both, Both, List, List, true>(d, n, t, a, b); put(out, d);
    out[14] = n.mrgSortList0; out[15] = n.mrgSortList1;""",
    np.float32([9, 0, 8, 4, 7, 1, 6, 2, 5, 3, 0, 0, 0, 0, 4, 1]),
    np.float32([9, 0, 7, 1, 6, 2, 5, 3]),
    np.float32([8, 4, 3, 5, 2, 6, 1, 7]),
)
case(
    "a3 only tests integers for equality",
    """auto a = at<Vec<int32_t, 1, 8>>(0); auto m = at<Vec<uint8_t, 1, 32, 1, 1>>(32);
    get(a, x); TCMPS(m, a, 2, CmpMode::LT); put(out, m);""",
    np.uint8([0b100]),
    np.arange(8, dtype=np.int32),
)
case(
    "atomic add",
    """auto a = at<Vec<float, 8, 16>>(0); ND<float, 8, 16> o(out); get(a, x); TSTORE(o, a); get(a, y);
    TSTORE<decltype(a), decltype(o), AtomicType::AtomicAdd>(o, a);""",
    *(A + B, A, B),
)
case(
    "sub-tile through a pointer, and a reshape",
    """auto a = at<Vec<float, 8, 16>>(64); get(a, x); Vec<float, 4, 32> wide; TRESHAPE(wide, a);
    Vec<float, 4, 32, -1, -1> part(2, 8); TASSIGN(part, reinterpret_cast<uint64_t>(wide.data() + 40));
    GlobalTensor<float, Shape<1, 1, 1, -1, -1>, Stride<1, 1, 1, -1, 1>> o(out, Shape<1, 1, 1, -1, -1>(2, 8),
        Stride<1, 1, 1, -1, 1>(8)); TSTORE(o, part);""",
    A.reshape(4, 32)[1:3, 8:16],
    A,
)
case("poison", "auto a = at<Vec<float, 1, 8>>(0); put(out, a);", np.full(8, np.nan, np.float32))
case(
    "narrow scalars round once",
    "half one = 1.0f, small = 0x1p-11; out[0] = one + small + small; out[1] = half(1 + 0x1p-11 + 0x1p-40);",
    np.array([1, 1 + 2**-10], np.float16),
)

GRID = np.arange(32 * 32).reshape(32, 32).astype(np.float16)
BOXES = GRID.reshape(2, 16, 2, 16)
IN_MAT = "auto m = at<NZ<TileType::Mat, half, 32, 32>>(0); get(m, x);"
case("NZ storage", IN_MAT + "copy(out, m.data(), 1024);", BOXES.transpose(2, 0, 1, 3), GRID)
for layout, space, order in (("ZZ", "Left", (0, 2, 1, 3)), ("ZN", "Right", (0, 2, 3, 1))):
    moved = (
        f"auto t = at<{layout}<TileType::{space}, half, 32, 32>>(0); TMOV(t, m); copy(out, t.data(), 1024);"
    )
    case(f"{layout} storage", IN_MAT + moved, BOXES.transpose(order), GRID)
case(
    "DN to ZN",
    """auto m = at<ZN<TileType::Mat, half, 32, 32>>(0);
    GlobalTensor<half, Shape<1, 1, 1, 32, 32>, Stride<1, 1, 1, 1, 32>, Layout::DN> window(x);
    TLOAD(m, window); copy(out, m.data(), 1024);""",
    *(BOXES.transpose(0, 2, 3, 1), GRID.T),
)
case(
    "NZ window",
    """auto m = at<NZ<TileType::Mat, half, 32, 32>>(0); auto v = at<ZZ<TileType::Left, half, 32, 32>>(0);
    GlobalTensor<half, Shape<1, 2, 2, 16, 16>, Stride<1024, 512, 256, 16, 1>, Layout::NZ> window(x);
    TLOAD(m, window); TMOV(v, m); copy(out, v.data(), 1024);""",
    *(BOXES.transpose(0, 2, 1, 3), BOXES.transpose(2, 0, 1, 3)),
)

LEFT, RIGHT = RANDOM.integers(-9, 9, (2, 32, 32), np.int8)
PRODUCT, BIAS = LEFT.astype(np.int32) @ RIGHT, np.arange(32, dtype=np.int32)
for arch, left in (("a3", "ZZ"), ("a5", "NZ")):
    operands = f"""auto m = at<NZ<TileType::Mat, int8_t, 32, 32>>(0); auto c = at<Acc<int32_t, 32, 32>>(0);
        auto l = at<{left}<TileType::Left, int8_t, 32, 32>>(0); get(m, x); TMOV(l, m);
        auto r = at<ZN<TileType::Right, int8_t, 32, 32>>(0); get(m, y); TEXTRACT(r, m, 0, 0);"""
    body = "TMATMUL(c, l, r); TMATMUL_ACC(c, c, l, r); put(out, c);"
    case(f"TMATMUL_ACC {arch}", operands + body, 2 * PRODUCT, LEFT, RIGHT, arch=arch)
    body = """auto row = at<Tile<TileType::Mat, int32_t, 1, 32>>(0); get(row, z);
        auto b = at<Tile<TileType::Bias, int32_t, 1, 32>>(0); TMOV(b, row);
        TMATMUL_BIAS(c, l, r, b); put(out, c);"""
    case(f"TMATMUL_BIAS {arch}", operands + body, PRODUCT + BIAS, LEFT, RIGHT, BIAS, arch=arch)
    # A vector is the first bytes of left, which are the first row of this tile.
    row = "auto v = at<Tile<TileType::Acc, int32_t, 16, 32, COLS, 1, 32, BY_ROW, 1024>>(0);"
    for calls, expected in {
        "TGEMV(v, l, r);": PRODUCT[:1],
        "TGEMV_BIAS(v, l, r, b); TGEMV_ACC(v, v, l, r);": 2 * PRODUCT[:1] + BIAS,
    }.items():
        whole = f"{operands}{body.partition('TMATMUL')[0]}{row}{calls} put(out, v);"
        case(f"{calls} {arch}", whole, expected, LEFT, RIGHT, BIAS, arch=arch)

case(
    "packed i4 keeps the other nibble",
    """auto c = CASTPTR<TileType::Acc, float>(0); c[0] = 1.5; c[1] = -20; c[2] = 3; out[1] = 0xA0;
    MTE_L0C_GM((int4b_t*)out, c, 1, 3, 16, 16, Clauses().pre_quant(PreQuant::qf322s4_pre_scalar, 1.0f));""",
    np.array([0x82, 0xA3], np.uint8),
)

# A tie, a value just above it, and two exact values. Only the fourth column has a scale other than 1.
ROUNDED = """auto c = at<Acc<float, 16, 16>>(0); auto fp = at<Tile<TileType::Scaling, uint64_t, 1, 16>>(0);
    for (int i = 0; i < 256; i++) c.data()[i] = x[i % 4];
    for (int i = 0; i < 16; i++) fp.data()[i] = i == 3 ? 0x40000000 : 0x3F800000;
    ND<half, 16, 16> o(out); TSTORE_FP(o, c, fp);"""
NEAR_TIES = np.array([1 + 2**-11, 1 + 2**-11 + 2**-20, 1 + 2**-10, 1], np.float32)
FIRST_FOUR = {
    None: [0x3C00, 0x3C01, 0x3C01, 0x4000],
    "truncate-for-nearest-even": [0x3C00, 0x3C00, 0x3C01, 0x4000],
    "ties-away": [0x3C01, 0x3C01, 0x3C01, 0x4000],
    "round-twice": [0x3C00, 0x3C00, 0x3C01, 0x4000],
    "scale-by-row": [0x3C00, 0x3C01, 0x3C01, 0x3C00],
}


@pytest.fixture(scope="module")
def executions():
    return execute_by_name({name: its_unit for name, (its_unit, _) in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_value(name, executions):
    expected = CASES[name][1]
    np.testing.assert_array_equal(output(executions[name], expected.dtype), expected.ravel())


@pytest.mark.parametrize("fault", FIRST_FOUR)
def test_fault_changes_pre_quant_in_its_own_way(fault):
    kernel = unit("half* out, float* x", ROUNDED, np.zeros(256, np.float16), NEAR_TIES, arch="a5")
    execution = execute_by_name({"": kernel}, faults=[fault] if fault else [])[""]
    assert output(execution, np.uint16)[:4].tolist() == FIRST_FOUR[fault]


def test_every_tile_op_is_exercised():
    texts = [its_unit.cpp for its_unit, _ in CASES.values()] + [
        each.body.upper() for each in (EXAMPLES | INDEXED_EXAMPLES).values()
    ]
    called = set(re.findall(r"\bT[A-Z_\d]+", " ".join(texts)))
    called |= {
        op.name.removeprefix("pto.").replace(".", "_").upper()
        for each in QUANTIZE_EXAMPLES.values()
        for op in each.module("a5").walk()
    }
    families = set(DATA_FAMILIES) - {"ring"}  # Those need several cores, and test_shim_rings.py has them.
    tile_ops = [name for name, op in OPS.items() if op.family in families and name.startswith("pto.t")]
    assert {name.removeprefix("pto.").replace(".", "_").upper() for name in tile_ops} <= called


def test_the_runtime_and_python_list_the_same_faults():
    planted = re.findall(r'\{"([\w-]+)",', (SHIM / "runtime" / "faults.cpp").read_text())
    assert planted == list(SHIM_FAULTS)

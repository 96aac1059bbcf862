"""Products find their operands packed, and moves and stores step as the NPU's headers do."""

import numpy as np
import pytest

from tests.compiler.shim_kernels import execute_by_name, output, unit

RANDOM = np.random.default_rng(2)
TYPES = {"half": np.float16, "float": np.float32, "int8_t": np.int8}
LAYOUTS = {"nz": ("COLS", "BY_ROW"), "zn": ("ROWS", "BY_COL"), "zz": ("ROWS", "BY_ROW")}
CASES = {}


def tile(loc, element, shape, valid, layout, is_compact=False):
    outer, inner = LAYOUTS[layout]
    return (
        f"Tile<TileType::{loc}, {element}, {shape[0]}, {shape[1]}, {outer}, {valid[0]}, {valid[1]}, {inner}, "
        f"{1024 if loc == 'Acc' else 512}, PadValue::Null, CompactMode::{'Normal' if is_compact else 'Null'}>"
    )


def operand(name, loc, element, shape, valid, layout, is_compact, mat_layout, pointer):
    """Loads `pointer` into a mat tile of that layout, and moves it into `name`."""
    rows, cols = valid
    strides, order = (f"1, {rows}", "DN") if mat_layout == "zn" else (f"{cols}, 1", "ND")
    return f"""auto {name} = at<{tile(loc, element, shape, valid, layout, is_compact)}>(0);
        {{ auto m = at<{tile("Mat", element, shape, valid, mat_layout)}>(0);
           GlobalTensor<{element}, Shape<1, 1, 1, {rows}, {cols}>, Stride<1, 1, 1, {strides}>,
                        Layout::{order}> w({pointer}); TLOAD(m, w); TMOV({name}, m); }}"""


def case(name, is_right, sides, *, arch="a3", element="half", compact="", mats="nz zn", drain="put(out, c);"):
    """Every tile is 64 x 64, with `sides` as M, K and N. `compact` names the tiles, of l, r and c."""
    m, k, n = sides
    x, y = (RANDOM.integers(-4, 5, shape).astype(TYPES[element]) for shape in ((m, k), (k, n)))
    sums, dtype = ("int32_t", np.int32) if element == "int8_t" else ("float", np.float32)
    left, right = mats.split()
    shape = (64, 64)
    body = (
        operand(
            "l", "Left", element, shape, (m, k), "zz" if arch == "a3" else "nz", "l" in compact, left, "x"
        )
        + operand("r", "Right", element, shape, (k, n), "zn", "r" in compact, right, "y")
        + f"auto c = at<{tile('Acc', sums, shape, (m, n), 'nz', 'c' in compact)}>(0);"
        + f"TMATMUL(c, l, r); {drain}"
    )
    inputs = (x.T if left == "zn" else x, y.T if right == "zn" else y)
    parameters = f"{sums}* out, {element}* x, {element}* y"
    expected = x.astype(dtype) @ y.astype(dtype)
    CASES[f"{name} on {arch}"] = unit(parameters, body, 0 * expected, *inputs, arch=arch), expected, is_right


for arch in ("a3", "a5"):
    case("a tail inside the last box", True, (50, 60, 49), arch=arch)
    case("all compact", True, (20, 30, 40), arch=arch, compact="lrc")
    case("short rows", False, (16, 64, 32), arch=arch, compact="lr")
    case("short rows in one column of boxes", True, (16, 64, 16), arch=arch, compact="lr")
    case("short columns", False, (64, 64, 32), arch=arch)
    case("short columns in a compact right", True, (64, 64, 32), arch=arch, compact="r")
    case("short depth", arch == "a5", (64, 32, 64), arch=arch)
    case("short rows in a plain left", arch == "a3", (32, 64, 64), arch=arch, compact="c")
    case("transposed bytes", True, (64, 64, 48), arch=arch, element="int8_t", mats="nz nz")
    case("plain bytes", False, (64, 64, 48), arch=arch, element="int8_t")
    case(
        "a transposed f32 left",
        arch == "a5",
        (64, 24, 64),
        arch=arch,
        element="float",
        compact="l",
        mats="zn zn",
    )

VECTOR = "auto v = at<Vec<float, 64, 64, 16, 32>>(0);"
RESIZABLE = f"{tile('Acc', 'float', (64, 64), (-1, -1), 'nz')} d(16, 32); TASSIGN(d, 0);"
for call, compact, is_right in (
    ("TMOV(v, c)", "lrc", False),
    ("TMOV(v, d)", "lr", True),
    ("TINSERT(v, c, 0, 0)", "lr", True),
    ("TEXTRACT(v, c, 0, 0)", "lr", False),
    ("TEXTRACT(v, c, 0, 0)", "lrc", True),
):
    drain = f"{VECTOR}{RESIZABLE}{call}; put(out, v);"
    case(f"{call} with compact {compact}", is_right, (16, 64, 32), arch="a5", compact=compact, drain=drain)

for rows, is_right in ((64, True), (16, False)):
    drain = f"""auto m = at<{tile("Mat", "half", (64, 64), (rows, 32), "nz")}>(0); TMOV(m, c);
        for (int i = 0; i < {rows} * 32; i++) out[i] = m.data()[i % 32 / 16 * 1024 + i / 32 * 16 + i % 16];"""
    case(f"{rows} compact rows into mat", is_right, (rows, 64, 32), compact="lrc", drain=drain)


@pytest.fixture(scope="module")
def executions():
    return execute_by_name({name: built for name, (built, _, _) in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_a_product_is_right_exactly_when_the_pitches_agree(executions, name):
    _, expected, is_right = CASES[name]
    found = output(executions[name], expected.dtype).reshape(expected.shape)
    assert np.array_equal(found, expected) == is_right
    # The first box lies at the tile's address under every pitch.
    if expected.shape[0] == 16:
        assert np.array_equal(found[:, :16], expected[:, :16])

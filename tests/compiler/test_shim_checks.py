"""What the shim refuses to build, what it traps, and what it must allow."""

import numpy as np
import pytest

from tests.compiler.shim_kernels import execute_by_name, unit

V = "auto v = at<Vec<float, 8, 8>>(0);"
DYNAMIC = "Vec<float, 8, 8, -1, -1> d; TASSIGN(d, 512);"
MAT = "auto m = at<NZ<TileType::Mat, float, 16, 16>>(0);"
ACC = "auto c = at<Acc<float, 16, 16>>(0);"
INTS = "auto u = at<Vec<uint32_t, 8, 8>>(0);"
TO_HALF = ACC + "ND<half, 16, 16> w((half*)p); TSTORE(w, c, uint64_t(0x3F800000));"

# A body, the arch, and the start of the message.
REFUSED = [
    ("Vec<float, 3, 5> t;", "a3", "Tile: a line is not a multiple of 32 bytes"),
    ("Vec<float, 8, 8, 9, 8> t;", "a3", "Tile: the shape is empty or below"),
    ("NZ<TileType::Mat, half, 8, 16> t;", "a3", "Tile: the shape is not a whole number of boxes"),
    (V + "v.SetValidShape(1, 1);", "a3", "SetValidShape: an axis is static"),
    ("Vec<float, 8, 8, 0, 8> t; TABS(t, t);", "a3", "TABS: a static valid size is not positive"),
    (INTS + "TADD(u, u, u);", "a3", "TADD: the element type is not supported"),
    (INTS + "TADD(u, u, u); ;", "a3", "TADD: the element type is not supported"),
    (V + INTS + "TADD(v, v, u);", "a5", "TADD: the element types differ"),
    (V + "ND<float, 4, 8> w(p); TLOAD(v, w);", "a5", "TLOAD: the window differs from the valid shape"),
    (
        MAT + "GlobalTensor<float, Shape<1, 1, 16, 1, 16>, Stride<1, 1, 16, 16, 1>> w(p); TLOAD(m, w);",
        "a3",
        "TLOAD: this load into mat needs the three outer axes to be 1",
    ),
    (MAT + "put(p, m);", "a5", "TSTORE: there is no store from this space"),
    (V + "TSORT32(v, v, v);", "a5", "TSORT32: the indices are not uint32_t"),
    (V + "TMRGSORT(v, v, 64);", "a5", "TMRGSORT: a tile has more than one row"),
    (V + INTS + "TGATHER(v, v, u, v);", "a3", "TGATHER: tmp is not of the indices' element type"),
    (INTS + "TFMOD(u, u, u);", "a3", "TFMOD: the element type is not supported"),
    (TO_HALF, "a3", "TSTORE: the accumulator cannot become this element type"),
]
TRAPPED = [
    (V + "ND<float, 4, 16> w(p); TSTORE(w, v);", "a3", "TSTORE: the window differs from the valid shape"),
    (V + "put(p + 193, v);", "a3", "TSTORE: access out of bounds"),
    (V + "get(v, p - 1);", "a5", "TLOAD: access out of bounds"),
    (V + "get(v, p + (1L << 32));", "a3", "TLOAD: access out of bounds"),
    ("p[256] = 1;", "a3", "SIGSEGV: access out of bounds"),
    ("p[-1] = 1;", "a3", "SIGSEGV: access out of bounds"),
    ("auto v = at<Vec<float, 8, 8>>(16); TABS(v, v);", "a3", "TABS: the address is not a multiple of 32"),
    ("auto v = at<Vec<float, 8, 8>>(192 * 1024 - 32); TABS(v, v);", "a3", "TABS: access out of bounds"),
    ("Vec<float, 8, 8> v; TABS(v, v);", "a3", "TABS: the tile has no address"),
    (DYNAMIC + "TABS(d, d);", "a3", "TABS: the valid shape is unset"),
    (DYNAMIC + "d.SetValidShape(9, 8);", "a3", "SetValidShape: the valid shape is unset or outside"),
    (V + DYNAMIC + "d.SetValidShape(4, 8); TADD(d, v, v);", "a5", "TADD: the valid shapes differ"),
    (DYNAMIC + "d.SetValidShape(0, 8); TADDS(d, d, 1);", "a3", "TADDS: the valid region is empty"),
    (INTS + "TANDS(u, u, 1);", "a3", "TANDS: two operands share their bytes"),
    (V + "TREM(v, v, v, v);", "a3", "TREM: tmp is too small"),
    (V + INTS + "TSCATTER(v, v, u);", "a5", "TSCATTER: an index leaves the tile"),
    (V + "TCONCAT(v, v, v);", "a5", "TCONCAT: the columns do not add up"),
    (V + DYNAMIC + "d.SetValidShape(4, 8); TPARTADD(v, d, d);", "a5", "TPARTADD: no source has"),
    ("auto r = at<Vec<float, 1, 128>>(0); TMRGSORT(r, r, 64);", "a3", "TMRGSORT: the row is not"),
    (
        MAT + "auto r = at<ZN<TileType::Right, float, 16, 16>>(0); TEXTRACT(r, m, 16, 0);",
        "a3",
        "TEXTRACT: the part leaves the tile",
    ),
]
ALLOWED = [
    (INTS + "TADD(u, u, u);", "a5"),
    (TO_HALF, "a5"),
    (INTS + "TANDS(u, u, 1); TFMOD(u, u, u);", "a5"),
    (V + INTS + "TGATHER(v, v, u, u);", "a3"),
    (V + "put(p + 192, v);", "a3"),
    (DYNAMIC + "d.SetValidShape(0, 8); TADDS(d, d, 1);", "a5"),
    ("auto v = at<Vec<float, 8, 8>>(192 * 1024 - 32); TABS(v, v);", "a5"),
    ("auto v = at<Vec<float, 8, 8, 1, 8>>(192 * 1024 - 32); TABS(v, v);", "a3"),
    ("auto unused = at<Vec<float, 8, 8>>(-4);", "a3"),
]


@pytest.fixture(scope="module")
def executions():
    data = np.zeros(256, np.float32)
    cases = [(body, arch) for body, arch, *_ in REFUSED + TRAPPED + ALLOWED]
    return execute_by_name({(body, arch): unit("float* p", body, data, arch=arch) for body, arch in cases})


@pytest.mark.parametrize(("body", "arch", "message"), REFUSED)
def test_refused(body, arch, message, executions):
    assert executions[body, arch].build_error.startswith(message)


@pytest.mark.parametrize(("body", "arch", "message"), TRAPPED)
def test_trapped(body, arch, message, executions):
    (run,) = executions[body, arch].runs
    assert run.status == "trapped"
    assert run.diagnostic.startswith(message)


@pytest.mark.parametrize(("body", "arch"), ALLOWED)
def test_allowed(body, arch, executions):
    assert [run.status for run in executions[body, arch].runs] == ["finished"]

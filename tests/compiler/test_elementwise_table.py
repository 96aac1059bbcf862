"""One row of the shim's table is all that the compiler's side needs for an elementwise op."""

import shutil
import subprocess

import numpy as np
import pytest

from compiler.runner import Runner, toolchain
from compiler.runner.cxx import identify
from compiler.verify.elementwise_table import ROWS, TABLE, Form, Row, read_rows
from compiler.verify.rule import elements
from ptoir.dialect import OPS
from tests.compiler.shim_kernels import execute_by_name, output, unit

CUBE = 'PTO_ROW(TCUBE, UNARY, "f32", "i32 f32", cube, NUMBERS(x * x * x))\n'


@pytest.fixture
def add_row(tmp_path, monkeypatch):
    """Adds rows to a copy of the shim, which has a cache of its own."""
    shim = shutil.copytree(toolchain.SHIM, tmp_path / "shim")
    monkeypatch.setattr(toolchain, "SHIM", shim)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def add(row):
        (shim / "pto" / TABLE.name).write_text(TABLE.read_text() + row)
        toolchain._key.cache_clear()
        return shim

    yield add
    toolchain._key.cache_clear()


def test_a_new_row_is_an_op_of_the_shim(add_row, tmp_path, monkeypatch, unoptimized_host):
    shim = add_row(CUBE)
    Runner()
    # What was built serves any copy of the same shim, whatever becomes of the first.
    monkeypatch.setattr(toolchain, "SHIM", shutil.copytree(shim, tmp_path / "copy"))
    (shim / "pto" / "views.hpp").write_text("#error changed\n")
    (shim / "pto" / "elementwise.hpp").unlink()
    x = np.arange(-4, 4, dtype=np.int32)
    body = "auto t = at<Vec<int32_t, 1, 8>>(0); get(t, p); TCUBE(t, t); put(p, t);"
    done = execute_by_name({arch: unit("int32_t* p", body, x, arch=arch) for arch in ("a3", "a5")})
    np.testing.assert_array_equal(output(done["a5"], np.int32), x**3)
    assert "TCUBE: the element type is not supported" in done["a3"].build_error


def test_a_new_row_changes_the_key_of_the_cache(add_row):
    add_row("")
    before = toolchain._key(identify("g++"))
    add_row(CUBE)
    assert toolchain._key(identify("g++")) != before


@pytest.mark.parametrize(
    ("mistake", "message"),
    [(("NUMBERS", "FLOATS"), "TCUBE: its arithmetic has no formula"), (("i32", "i3"), "unknown_type")],
)
def test_a_wrong_row_stops_the_build(add_row, mistake, message):
    source = add_row(CUBE.replace(*mistake)) / "runtime" / "arithmetic.cpp"
    build = subprocess.run(["g++", "-std=c++20", "-fsyntax-only", source], capture_output=True, text=True)
    assert build.returncode and message in build.stderr


def test_the_verifier_reads_a_row_however_it_is_wrapped():
    expected = {"pto.tcube": Row(Form(is_in_vec=True, is_row_major=True), "f32", "i32 f32")}
    assert read_rows(CUBE) == read_rows(CUBE.replace(", ", ",  // a remark\n    ")) == expected


@pytest.mark.parametrize("mistake", [("UNARY", "UNIARY"), ('"f32"', "f32")])
def test_the_verifier_skips_no_row_that_it_cannot_read(mistake):
    with pytest.raises(ValueError, match="TCUBE"):
        read_rows(CUBE.replace(*mistake))


def test_each_row_is_an_elementwise_op_with_types_on_each_arch():
    assert {OPS[name].family for name in ROWS} == {"elementwise"}
    assert all(elements(row.a3) and elements(row.a5) for row in ROWS.values())

"""Batches, limits and the cache."""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from compiler.results import ToolError
from compiler.runner import Runner, Unit, toolchain
from compiler.symbols import cpp_symbol
from ptoir.ir import Block, Function, Module
from ptoir.launch import Buffer, Launch, Segment
from tests.compiler.shim_kernels import buffer, output

WORD = Buffer(8, ())


def plain(cpp, *args, kernel="kernel", functions=()):
    cpp = f'#include "pto/pto-inst.hpp"\n{cpp}'
    return Unit(cpp, Module(functions), [Launch(kernel, (WORD, *args))])


def storing(number):
    return plain(f'extern "C" void kernel(int64_t* p) {{ int n = {number}; *p = n; }}')


def stored(executions):
    return [int(output(execution, np.int64)[0]) for execution in executions]


def test_units_with_the_same_names_share_one_compiler_call():
    stages = []
    runner = Runner(timed=lambda stage: nullcontext(stages.append(stage)))
    assert stored(runner.execute([storing(number) for number in range(5)])) == [0, 1, 2, 3, 4]
    assert stages == ["g++", "running"]


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (plain("void kernel(int64_t* p) { *p = missing; }"), "'missing' was not declared in this scope"),
        (plain("void kernel(int64_t* p) {"), "not allowed here"),
        (plain("void kernel(int64_t* p) {} }"), "expected declaration|extraneous closing brace"),
        (plain("void kernel(int64_t* p) {} /*"), "unterminated .*comment"),
        (plain("#if 0\nvoid kernel(int64_t* p) {}"), "unterminated (#if|conditional)"),
        (plain("void f(); void kernel(int64_t* p) { f(); }"), "undefined symbol"),
        (plain("void other(int64_t* p) {}"), "'kernel' is not a member"),
        (plain("void kernel(int64_t* p, int n) {}"), "too few arguments"),
        (plain("int x = *(volatile int*)0; void kernel(int64_t* p) {}"), "cannot be built or loaded"),
    ],
)
def test_a_bad_unit_fails_alone(bad, error):
    first, failed, last = Runner().execute([storing(1), bad, storing(2)])
    assert stored([first, last]) == [1, 2]
    assert re.search(error, failed.build_error)
    assert not re.search(r"/\w", failed.build_error)
    assert "unit" not in failed.build_error


def test_a_macro_stays_in_its_unit():
    macro = plain("#define n 7\nvoid kernel(int64_t* p) { *p = n; }")
    assert stored(Runner().execute([macro, storing(1)])) == [7, 1]


def test_names_declarations_and_parameter_types():
    declared = Function("log it", Block(()))
    call = cpp_symbol(declared.name)
    units = [
        plain(
            f"void {call}(int32_t);\nvoid kernel(int64_t* p) {{ {call}(1); *p = 1; }}", functions=(declared,)
        ),
        plain(f"static void {cpp_symbol('a.b')}(int64_t* p) {{ *p = 2; }}", kernel="a.b"),
        plain(f"void {cpp_symbol('v1')}(int64_t* p) {{ *p = 3; }}", kernel="v1"),
        plain("void kernel(int64_t* p, int32_t i, half h, bool b) { *p = i * h + b; }", -6, 0.5, 1),
        plain("void kernel(uint64_t* p, uint64_t u) { *p = u; }", 2**64 - 5),
    ]
    assert stored(Runner().execute(units)) == [1, 2, 3, -2, -5]


@pytest.mark.parametrize(
    ("cpp", "args", "expected"),
    [
        ("void kernel(__gm__ int64_t* p, int8_t i, uint16_t u) { *p = i + u; }", (-3, -1), 65532),
        ("void kernel(__gm__ half* p, float f, int32_t i) { *(int64_t*)p = f * i; }", (0.5, 6), 3),
        ("using Word = int64_t; void kernel(__gm__ Word* p, Word w) { *p = w; }", (4,), 4),
        ("template <class A, class B> using P = A*; void kernel(P<int64_t, int> p) { *p = 5; }", (), 5),
        ("// void kernel(__gm__ float* p, int8_t i)\nvoid kernel(long* p, float f) { *p = f; }", (6.0,), 6),
        ("void helper(__gm__ float* p, int8_t i); void kernel(long* p, float f) { *p = f; }", (7.0,), 7),
    ],
)
def test_an_argument_reaches_its_parameter_however_that_is_spelled(cpp, args, expected):
    assert stored(Runner().execute([plain(cpp, *args)])) == [expected]


def test_a_launch_that_hangs_or_crashes_spares_the_others():
    cpp = "void kernel(int64_t* p, int n) { while (n == 1) {} if (n == 2) __builtin_trap(); *p = n; }"
    moody = replace(plain(cpp), launches=[Launch("kernel", (WORD, n)) for n in (2, 3, 1, 1)])
    endless = plain("void kernel(int64_t* p) { kernel(p); }")
    first, second, third = Runner(time_limit=0.5).execute([moody, endless, storing(4)])
    assert [run.status for run in first.runs] == ["trapped", "finished", "hung", "hung"]
    assert second.runs[0].diagnostic.startswith("SIGSEGV: access to no buffer")
    assert stored([third]) == [4]


def test_arithmetic_is_the_same_on_every_cpu():
    product = "void kernel(int64_t* p, float x) { *p = (x * x - 1) * 0x1p26f; }"
    units = [plain(product, 1 + 2.0**-13), plain("void kernel(int64_t* p, int n) { *p = char(n); }", 255)]
    *done, divided = Runner().execute([*units, plain("void kernel(int64_t* p, int n) { *p = 7 / n; }", 0)])
    assert stored(done) == [2**14, -1]  # A fused multiply-add would keep the product's last bit.
    assert divided.runs[0].diagnostic.startswith("SIGFPE")


def test_a_huge_buffer_returns_its_segments_and_the_pages_written():
    size, ones = 16 << 30, np.ones(20_000, np.uint8)
    sparse = Buffer(size, (Segment(0, ones), Segment(8 << 30, ones)))
    cpp = "void kernel(uint8_t* p, uint8_t* q) { p[9000] = 2; p[(16L << 30) - 1] = p[8L << 30] + q[0]; }"
    launch = Launch("kernel", (sparse, buffer(np.uint8([4]))))
    (run,) = Runner().execute([replace(plain(cpp), launches=[launch])])[0].runs
    after = run.buffers[0]
    assert after.read(0, 20_001).tolist() == [1] * 9000 + [2] + [1] * 10_999 + [0]
    assert after.read(8 << 30, 20_000).all()
    assert after.read(size - 2, 2).tolist() == [0, 5]
    assert sum(data.size for _, data in after.segments) < 2**20
    assert run.buffers[1].read(0, 1).tolist() == [4]


@pytest.mark.parametrize("cxx", ["no-such-compiler", "false", "true", ""])
def test_an_unusable_compiler_is_named(cxx):
    with pytest.raises(ToolError, match=f"{cxx}'.*Install g"):
        Runner(cxx=cxx)


def test_an_unknown_fault_is_refused():
    with pytest.raises(ValueError, match="no fault named nonsense"):
        Runner(faults=["nonsense"])


def test_workers_build_the_cache_once_and_leave_no_scratch(tmp_path, monkeypatch, unoptimized_host):
    cache, scratch = tmp_path / "caché dir", tmp_path / "tëmp dir"
    scratch.mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    builds, build = [], toolchain._build_entry
    monkeypatch.setattr(toolchain, "_build_entry", lambda *args: builds.append(build(*args)))
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda number: stored(Runner().execute([storing(number)])), range(3)))
    assert results == [[0], [1], [2]]
    assert len(builds) == 1
    assert list(scratch.iterdir()) == []

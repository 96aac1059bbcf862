import json

import pytest
from typer.testing import CliRunner

import ptofuzz
from compiler.builtin import BuiltinCompiler
from ptofuzz.cli.app import app
from ptofuzz.execute.sources import read_case
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.fitting import fitted
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.printer import print_module
from tests.labelled import CASES

MODULE = simple_kernel("pto.tabs")
KERNEL, CPP = print_module(MODULE), BuiltinCompiler().compile(MODULE).cpp
NAME = MODULE.kernels[0].name
PAIR = """module {
  func.func @k_aic(%a: !pto.ptr<i32>) attributes {pto.kernel_kind = #pto.kernel_kind<cube>} { return }
  func.func @k_aiv(%a: !pto.ptr<i32>) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
    %at = arith.constant 0 : index
    %one = arith.constant 1 : i32
    pto.store_scalar %one, %a[%at] : !pto.ptr<i32>, i32
    return
  }
}"""
WRAPPED = """#include "pto/pto-inst.hpp"
AICORE void k_aic(__gm__ int32_t* v1) {}
AICORE void k_aiv(__gm__ int32_t* v1) {
  v1[0] = 1;
}
extern "C" __global__ AICORE void k(__gm__ int32_t* v1) {
  #if defined(__DAV_VEC__)
  v1[0] = 2;
  #endif
}
"""


@pytest.fixture
def saved(tmp_path):
    def save(cpp):
        (path := tmp_path / "k.cpp").write_text(cpp)
        return path

    return save


def line_with(word, text):
    return next(number for number, line in enumerate(text.split("\n"), 1) if word in line)


def test_right_cpp_passes_as_windows_saves_it_whatever_compiler_the_settings_name(monkeypatch, tmp_path):
    (tmp_path / "k.pto").write_text(KERNEL)
    (tmp_path / "ptofuzz.toml").write_text('ptoas = "no-such-ptoas"')
    (tmp_path / "ops.h").write_text("#define MAGNITUDE TABS\n")
    cpp = '#include "ops.h"\n' + CPP.replace("TABS", "MAGNITUDE")
    (path := tmp_path / "k.cpp").write_text(cpp, encoding="utf-8-sig", newline="\r\n")
    path.write_bytes(path.read_bytes() + "// 加法\n".encode("gbk"))
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, "check k.pto --cpp k.cpp --json")
    assert (done.exit_code, json.loads(done.stdout)["compared_share"]) == (0, 1)


def test_an_edit_is_found_at_its_line(saved):
    by_hand = CPP.replace("TABS", "TNEG").replace("AICORE", "[aicore]") + '#include "kernel_operator.h"\n'
    launcher = f"void launch(float* a, void* stream) {{ {NAME}<<<1, nullptr, stream>>>(a, a); }}"
    (found,) = ptofuzz.check(KERNEL, cpp=saved(by_hand + launcher)).findings
    assert (found.kind, found.blame, found.pass_name) == ("divergence", "compiler", None)
    assert (found.site.spots[0].op, found.line) == ("pto.tabs", line_with("TABS", CPP))


def test_it_answers_no_experiment(saved):
    given, job = Target(cpp=saved(CPP)).compiler(), read_case(KERNEL, None, {}).job
    assert given.compile(job).compilation.cpp == CPP
    edited = given.compile(job._replace(text=None))
    assert edited.excuse and not edited.compilation.cpp


def test_a_wrapper_of_a_pair_is_what_runs(saved):
    (found,) = ptofuzz.check(PAIR, cpp=saved(WRAPPED)).findings
    assert found.kind == "divergence"


def test_an_invalid_kernel_is_no_escape_from_a_verifier(saved):
    case = read_case(CASES["add-dtypes-differ"].path, None, {})
    (kernel,) = case.module.kernels
    parameters = ", ".join("GM_ADDR" for _ in kernel.args)
    result = ptofuzz.check(case.text, cpp=saved(f"void {kernel.name}({parameters}) {{}}"))
    assert (result.status, result.program, result.findings) == ("SKIP", "invalid", [])


@pytest.mark.parametrize(
    ("cpp", "message"),
    [
        ("void other(float* a) {}", f"is not the C++ of @{NAME}: it defines no such function, but other"),
        (f"// void {NAME}(float* a, float* b) {{}}", "defines no such function"),
        (f"void {NAME}(float* a, float* b, int c, int d) {{}}", "the C++ has 4 parameters"),
        (CPP.replace("__gm__ float*", "__gm__ half*", 1), "parameter 1 is `__gm__ half*"),
        (CPP.replace("__gm__ float*", "int32_t", 1), "parameter 1 is `int32_t"),
    ],
)
def test_cpp_of_another_kernel_is_refused(tmp_path, cpp, message):
    with pytest.raises(UsageError) as error:
        fitted(cpp, tmp_path / "k.cpp", MODULE)
    assert message in str(error.value)


def test_a_syntax_error_is_named_with_its_line(saved):
    with pytest.raises(UsageError, match=rf"k\.cpp:{line_with('TABS', CPP)}: the C\+\+ does not build"):
        ptofuzz.check(KERNEL, cpp=saved(CPP.replace("TABS(", "TABS(,")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ptoas": "ptoas"}, "--cpp takes the place of a compiler"),
        ({"baseline_ptoas": "ptoas"}, "--baseline-ptoas compares two compilers"),
        ({"function": "k"}, "for C.. that is checked alone"),
    ],
)
def test_options_that_clash(saved, options, message):
    with pytest.raises(UsageError, match=message):
        ptofuzz.check(KERNEL, cpp=saved(CPP), **options)


def test_it_is_for_one_kernel(saved, tmp_path):
    (tmp_path / "k.pto").write_text(KERNEL)
    done = CliRunner().invoke(app, ["check", str(tmp_path), "--cpp", str(saved(CPP))])
    assert "one .pto file" in str(done.exception)

import subprocess
import sys

import pytest

from compiler.builtin import BuiltinCompiler
from compiler.symbols import cpp_symbol
from ptoir.ir import Block, Function, Module, Op
from ptoir.parser import parse, parse_file
from tests.compiler.builtin.shorthand import compiled, cpp, kernel
from tests.labelled import CASES

PLANNED = "%a = tile vec, 8x16xf32; tabs %a -> %a; "
PLACED = "%b = tile addr = %q64 : vec, 8x16xf32; tabs %b -> %b; "


@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_a_labelled_case_gets_its_verdict(case):
    compilation = compiled(parse_file(case.path, case.arch))
    assert compilation.status == {"valid": "accepted", "invalid": "rejected"}[case.expect]


def test_the_model_kernels_compile(ptoas_source):
    paths = list(ptoas_source.glob("test/samples/Qwen3DecodeA[35]/*.pto"))
    assert len(paths) == 34
    assert {compiled(parse_file(path)).diagnostic for path in paths} == {""}


@pytest.mark.parametrize(
    ("body", "level", "complaint"),
    [
        (PLANNED, 3, "requires addr at level3"),
        (PLACED, 2, "takes no addr at level2"),
        (PLACED, 1, "takes no addr at level1"),
        (PLANNED + PLACED, None, "requires addr at level3"),
    ],
)
def test_addresses_must_match_the_level(body, level, complaint):
    assert complaint in compiled(kernel(body), level=level).diagnostic


def test_sync_is_inserted_unless_the_file_places_flags_or_the_caller_decides():
    body = PLANNED + "%w = window %dst 8x16; tstore %a -> %w; "
    plain, flagged = kernel(body), kernel(body + "pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID1>]")
    assert "wait_flag" in cpp(plain)
    assert "wait_flag" not in cpp(plain, insert_sync=False)
    assert "wait_flag" not in cpp(flagged)
    assert "wait_flag" in cpp(flagged, insert_sync=True)


def test_a_public_function_with_several_results_is_refused():
    module = parse("func.func @f(%i: i32) -> (i32, i32) {\nreturn %i, %i : i32, i32\n}")
    assert "or return several values" in compiled(module).diagnostic


def test_an_exception_is_a_crash_with_the_end_of_its_traceback():
    compilation = compiled(Module((Function("k", Block((Op("pto.barrier"), Op("func.return")))),)))
    assert compilation.status == "crashed"
    assert compilation.diagnostic.startswith("KeyError: 'pipe'\n  in ")


def test_an_unknown_fault_is_an_error():
    with pytest.raises(ValueError, match="no fault is named 'nope'"):
        BuiltinCompiler(["nope"])


UNSAFE = [
    "int",
    "main",
    "TADD",
    "half",
    "v1",
    "T1",
    "a.b",
    "a-b",
    "aZ2eZb",
    '"); x("',
    "核",
    "__x",
    "pto_fn_int",
    "",
]


def test_unsafe_names_are_mangled_apart_and_safe_ones_kept():
    symbols = [cpp_symbol(name) for name in UNSAFE]
    assert len(set(symbols)) == len(UNSAFE)
    assert all(symbol.isascii() and symbol.isidentifier() for symbol in symbols)
    assert [name for name in UNSAFE if cpp_symbol(name) == name] == ["aZ2eZb"]


def test_no_name_of_the_user_reaches_the_code():
    text = cpp(kernel("%secret = tile vec, 8x16xf32; tabs %secret -> %secret", "hidden:*f32", name="class"))
    assert "void pto_fn_class(__gm__ float* v1)" in text
    assert "secret" not in text
    assert "hidden" not in text


def test_the_compiler_does_not_import_numpy():
    check = "import sys, compiler.builtin; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0

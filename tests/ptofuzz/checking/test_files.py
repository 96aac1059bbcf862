"""Files as people save them give the clean file's result, or a message that names the cause."""

import json
import os
import re

import pytest

import ptofuzz
from compiler.runner.toolchain import SHIM
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.rewrite import rename_functions

TILE = "!pto.tile_buf<vec, 8x8xf32>"
VIEW, WINDOW = "!pto.tensor_view<?x?xf32>", "!pto.partition_tensor_view<8x8xf32>"
NEGATE = f"pto.tneg ins(%t : {TILE}) outs(%t : {TILE})"
FUNCTION = f"""  func.func @k(%p: !pto.ptr<f32>) {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %v = pto.make_tensor_view %p, shape = [%c8, %c8], strides = [%c8, %c1] : {VIEW}
    %w = pto.partition_view %v, offsets = [%c0, %c0], sizes = [%c8, %c8] : {VIEW} -> {WINDOW}
    %t = pto.alloc_tile : {TILE}
    pto.tload ins(%w : {WINDOW}) outs(%t : {TILE})
    {NEGATE}
    pto.tstore ins(%t : {TILE}) outs(%w : {WINDOW})
    return
  }}
"""
CLEAN = f"module {{\n{FUNCTION}}}\n"

ALIKE = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": "// a comment\r" + CLEAN.replace("\n", "\r"),
    "bom": "\N{BOM}" + CLEAN,
    "tabs": CLEAN.replace(" ", "\t"),
    "no final newline": CLEAN + "// the end",
    "comments": CLEAN.replace("\n", ' // 注释 "未闭合 <\n'),
    "locations": re.sub(r"(?<=[>x)])\n", ' loc("模型.py":1:2)\n', CLEAN).replace("return", "return loc(#l)")
    + '#l = loc("\\E6\\A8\\A1.py":3:4)',
    "aliases": f"!tile = {TILE}\n" + CLEAN.replace(TILE, "!tile"),
    "aliases in types": "!f = f32\n!e = !f\n#gm = #pto.address_space<gm>\n"
    + CLEAN.replace("f32", "!e").replace("ptr<!e>", "ptr<!e, #gm>"),
    "metadata": CLEAN + '{-# external_resources: { mlir_reproducer: { pipeline: "any(cse)" } } #-}',
    "generic": CLEAN.replace(NEGATE, f'"pto.tneg"(%t, %t) : ({TILE}, {TILE}) -> ()'),
    "attributes": CLEAN.replace(NEGATE, NEGATE + ' {by = "\\E5\\90\\8D", my.cost = [1, {a = #my.unit<ms>}]}'),
    "no module": FUNCTION,
    "核 with 'quotes' & $(spaces)": CLEAN,
    os.fsdecode("核".encode("gbk")): CLEAN,
}
REFUSED = {
    "empty": (b"", "empty"),
    "only a comment": (b"// nothing", "only comments"),
    "utf-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "UTF-16"),
    "gbk": (ALIKE["comments"].encode("gbk"), ":1:15: the file is not UTF-8"),
    "pto bytecode": (b"PTOBC\0\x01", "PTO bytecode"),
    "mlir bytecode": (b"ML\xefR\x01", "MLIR bytecode"),
    "open metadata": (CLEAN.encode() + b"{-# a: {", "expected '#-}'"),
    "elided": (CLEAN.replace("8x8xf32>)", "...>)").encode(), "'...' stands in"),
}


def test_each_way_of_saving_gives_the_clean_result_or_its_cause(cli, tmp_path):
    files = {name: text.encode() for name, text in {"clean": CLEAN, **ALIKE}.items()}
    for name, data in (files | {name: data for name, (data, _) in REFUSED.items()}).items():
        (tmp_path / f"{name}.pto").write_bytes(data)
    done = cli("check", ".", "--json", "--jobs=1")
    results = {each.pop("file")[:-4]: each for each in map(json.loads, done.stdout.splitlines())}
    clean = results["clean"]
    assert (clean["program"], clean["findings"], clean["compared_share"]) == ("valid", [], 1)
    for name, text in ALIKE.items():
        assert results[name] == clean, name
        assert text != CLEAN or "核" in name or not name.isprintable()
    for name, (_, cause) in REFUSED.items():
        assert results[name]["program"] == "unparsable" and cause in results[name]["reason"], name
    assert done.returncode == 2


def test_a_path_that_is_not_utf8_is_printed(cli, tmp_path):
    (tmp_path / os.fsdecode(b"\xba\xcb.pto")).write_text("func.func @k() { pto.comm.treduce }")
    done = cli("check", ".", env=os.environ | {"PYTHONIOENCODING": "utf-8"}, errors="replace")
    assert (done.returncode, done.stdout[:4]) == (2, "SKIP")


ODD_NAMES = ("class", "main", "a b", 'x() {} void y("', "*/ #error \n", "名", "pto_fn_class", "v1", "")


def _calling(kernel, defined, declared):
    """The clean kernel, which first calls functions of these names."""
    names = {"k": kernel} | {f"f{index}": name for index, name in enumerate((*defined, *declared))}
    calls = "".join(f"call @{name}() : () -> ()\n" for name in names if name != "k")
    bodies = ["{ return }"] * len(defined) + [""] * len(declared)
    others = "".join(f"func.func private @f{index}() {body}\n" for index, body in enumerate(bodies))
    function = FUNCTION.replace(") {", ") attributes {pto.entry} {\n" + calls, 1)
    return print_module(rename_functions(parse(others + function), names.__getitem__))


def _assert_runs(result):
    assert (result.program, result.findings, result.compared_share) == ("valid", [], 1)


def test_a_name_never_becomes_code():
    words = {word for path in SHIM.glob("pto/*.hpp") for word in re.findall(r"\w+", path.read_text())}
    _assert_runs(ptofuzz.check(_calling('"kernel"', sorted(words - {*ODD_NAMES}), ODD_NAMES)))


@pytest.mark.parametrize("is_real", [False, True])
def test_a_ptoas_is_handed_no_name_that_could_become_code(is_real, request, fake_ptoas):
    refusing = 'if grep -qs -e \'@"\' -e \'@class\' "$1"; then exit 9; fi; builtin_compile "$@"'
    command = request.getfixturevalue("ptoas") if is_real else fake_ptoas(refusing)
    _assert_runs(ptofuzz.check(_calling("delete", ODD_NAMES, ()), ptoas=command))

import math

import pytest

from ptoir.errors import ParseError, Unsupported
from ptoir.generations import APRIL, AUGUST
from ptoir.parser import parse, parse_file
from ptoir.printer import print_module
from ptoir.types import F16, F32, Pointer, Tile, View
from tests.labelled import CASES
from tests.ptoir.spelling import T, kernel, last_op, same_program

LONG = (
    "!pto.tile_buf<loc=vec, dtype=f32, rows=8, cols=16, v_row=8, v_col=16, blayout=row_major, "
    "slayout=none_box, fractal=512, pad=0>"
)


@pytest.mark.parametrize("case", CASES.values(), ids=str)
@pytest.mark.parametrize("syntax", [APRIL, AUGUST])
def test_either_spelling_reads_back_as_the_same_program(case, syntax):
    module = parse_file(case.path, case.arch)
    assert print_module(parse(print_module(module, syntax))) == print_module(module)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LONG, Tile("vec", F32, (8, 16), (8, 16))),
        (LONG.replace("v_row=8", "v_row=-1"), Tile("vec", F32, (8, 16), (None, 16))),
        ("!pto.tile_buf<vec, 8x16xf16, pad=2, valid=3x?>", Tile("vec", F16, (8, 16), (3, None), pad="max")),
        ("!pto.ptr<f32, gm>", Pointer(F32)),
        ("!pto.ptr<f32, l0c>", Pointer(F32, "acc")),
        ("!pto.tensor_view<2xf32>", View((2,), F32)),
        ("!pto.partition_tensor_view<8x?xf16>", View((8, None), F16, is_partition=True)),
    ],
)
def test_types(text, expected):
    assert parse(kernel("", f"%a: {text}")).kernels[0].args[0].type == expected


@pytest.mark.parametrize(
    ("attributes", "flag", "arch", "left"),
    [
        ("", None, "a3", "row_major"),
        ('pto.target_arch = "a2a3"', None, "a3", "row_major"),
        ('pto.target_arch = "a5"', None, "a5", "col_major"),
        ('"pto.device-spec" = "Ascend950"', None, "a5", "col_major"),
        ('source = "http://a/b.py", pto.target_arch = "a5"', None, "a5", "col_major"),
        ('pto.target_arch = "a5"', "a3", "a3", "row_major"),
    ],
)
def test_the_arch_decides_the_layout_of_left_tiles(attributes, flag, arch, left):
    body = kernel(
        "%l = pto.alloc_tile : !pto.tile_buf<left, 16x16xf16, blayout=col_major, slayout=row_major>"
    )
    module = parse(f'// pto.target_arch = "a5"\nmodule attributes {{{attributes}}} {{ {body} }}', flag)
    assert (module.arch, module.kernels[0].body.ops[0].result.tile.blayout) == (arch, left)


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("0.1 : f32", 0.10000000149011612),
        ("1.00390625 : bf16", 1.0),
        ("1.01171875 : bf16", 1.015625),
        ("6.0e-08 : f16", 2.0**-24),
        ("65520.0 : f16", math.inf),
        ("0xFF80 : bf16", -math.inf),
        ("255 : i8", -1),
        ("0x10 : index", 16),
        ("true", 1),
    ],
)
def test_a_constant_holds_what_its_type_can(literal, value):
    text = kernel(f"%c = arith.constant {literal}")
    for module in (parse(text), parse(print_module(parse(text)))):
        assert module.kernels[0].body.ops[0].attrs["value"] == value


def test_negative_zero_keeps_its_sign():
    assert "-0.0 : f32" in print_module(parse(kernel("%c = arith.constant -0.0 : f32")))


def test_a_subset_takes_its_type_from_its_uses():
    used = "!pto.tile_buf<vec, 4x16xf32, valid=3x16>"
    body = f"%s = pto.subset %t[%i, %i] sizes [4, 16] : {T}\npto.tabs ins(%s : {used}) outs(%s : {used})"
    assert last_op(body, f"%t: {T}, %i: index")["src"].tile.valid == (3, 16)


def test_both_spellings_of_an_fp_store_are_one_op():
    window = "!pto.partition_tensor_view<8x16xf32>"
    args = f"%a: {T}, %f: {T}, %w: {window}"
    april = f"pto.tstore_fp ins(%a, %f : {T}, {T}) outs(%w : {window})"
    august = f"pto.tstore ins(%a : {T} fp %f : {T}) outs(%w : {window})"
    assert same_program(kernel(april, args), kernel(august, args))
    assert august in print_module(parse(kernel(april, args)), AUGUST)
    assert "pto.tstore_fp" in print_module(parse(kernel(august, args)), APRIL)


@pytest.mark.parametrize("key", ["sat_mode", "satmode"])
def test_saturation_has_two_spellings(key):
    line = f"pto.tcvt ins(%t {{{key} = #pto<saturation_mode ON>}} : {T}) outs(%t : {T})"
    assert last_op(line, f"%t: {T}").attrs == {"sat_mode": "ON"}


def test_tdivs_remembers_its_operand_order():
    op = last_op(f"pto.tdivs ins(%x, %t : f32, {T}) outs(%t : {T})", f"%t: {T}, %x: f32")
    assert (op["scalar"].name, op.attrs) == ("x", {"scalar_first": True})


def test_aliases_locations_and_unknown_attributes_change_nothing():
    dressed = f"""!t = {LONG}
    #mode = #pto<round_mode ROUND>
    module @m attributes {{vendor.x = [1, "two"]}} {{
      func.func @k(%a: !t {{pto.note}} loc("m.py":1:2)) attributes {{inline = true}} {{
        pto.tcvt ins(%a {{rmode = #mode, cost = 2.5 : f32}} : !t) outs(%a : !t) loc(#later)
        return loc(callsite("f"("m.py":3:4) at #later))
      }} loc(unknown)
    }}
    #later = loc("m.py":9:9)"""
    plain = f"pto.tcvt ins(%a {{rmode = #pto<round_mode ROUND>}} : {T}) outs(%a : {T})"
    assert same_program(dressed, kernel(plain, f"%a: {T}"))


def test_a_cache_policy_leaves_a_load_as_it_is():
    window = "!pto.partition_tensor_view<8x16xf32>"
    load, args = f"pto.tload ins(%w : {window}) outs(%a : {T})", f"%w: {window}, %a: {T}"
    hinted = load + " {cache_policy = #pto.load_cache_policy<l2_bypass>}"
    assert same_program(kernel(hinted, args), kernel(load, args))


def test_the_generic_form_is_the_custom_one():
    generic = f""""builtin.module"() ({{
      "func.func"() <{{function_type = (index, i64) -> (), sym_name = "k"}}> ({{
      ^bb0(%n: index, %q: i64):
        %t = "pto.alloc_tile"(%q) <{{operandSegmentSizes = array<i32: 1, 0, 0>}}> : (i64) -> {T}
        %c = "arith.constant"() <{{value = 1 : index}}> : () -> index
        %p = "arith.cmpi"(%c, %n) <{{predicate = 2 : i64}}> : (index, index) -> i1
        "scf.if"(%p) ({{
          "pto.tmov"(%t, %t, %q) : ({T}, {T}, i64) -> ()
          "scf.yield"() : () -> ()
        }}, {{}}) : (i1) -> ()
        "func.return"() : () -> ()
      }}) : () -> ()
    }}) : () -> ()"""
    custom = f"""%t = pto.alloc_tile addr = %q : {T}
      %c = arith.constant 1 : index
      %p = arith.cmpi slt, %c, %n : index
      scf.if %p {{ pto.tmov ins(%t : {T}, %q : i64) outs(%t : {T}) }}"""
    assert same_program(generic, kernel(custom, "%n: index, %q: i64"))


def test_results_may_be_named_as_a_group():
    body = """%r:2 = scf.for %i = %n to %n step %n iter_args(%a = %n, %b = %n) -> (index, index) {
      scf.yield %b, %a : index, index
    }
    %s = arith.addi %r#1, %r#0 : index"""
    loop, add, _ = parse(kernel(body, "%n: index")).kernels[0].body.ops
    assert add.operands == loop.results[::-1]


@pytest.mark.parametrize(
    ("line", "column", "message"),
    [
        ("%y = arith.addi %x, %nope : index", 21, "%nope is not defined"),
        ("%x = arith.constant 1 : index", 1, "defined twice"),
        ("%y = arith.addi %x, %x : i32", 26, "used as i32, but its type is index"),
        ("%y = arith.addf %x, %x : index", 6, "must be of kind float"),
        ("%y = arith.constant 300 : i8", 6, "not a literal of type i8"),
        ("%y = arith.constant 1 : ui8", 6, "signless"),
        ("%t = pto.alloc_tile : !pto.tile_buf<loc=vec, dtype=f32, ...>", 23, "'...' stands in"),
        ("%t = pto.alloc_tile : !pto.tile_buf<vec, 8x8xf32, pad=9>", 23, "pad must be one of"),
        ("pto.tabs ins(%x : index) outs(%x : index)", 1, "must be of kind tile"),
        ("pto.tadd ins(%x : index) outs(%x : index)", 1, "takes the operands"),
        ("pto.barrier <PIPE_X>", 1, "has no pipe 'PIPE_X'"),
        ("func.call @gone() : () -> ()", 1, "not declared"),
        ("scf.for %i = %x to %x step %x { scf.yield %i : index }", 1, "yields and results"),
        ("hello world", 1, "expected an op"),
        ("%y = arith.constant ² : index", 23, "bad literal"),
        (
            "%y = arith.addi %x\N{FULLWIDTH COMMA} %x : index",
            19,
            "FULLWIDTH COMMA can stand only in a comment",
        ),
        ("pto.tadd ins(...)", 14, "'...' stands in"),
        ("pto.set_flag[<PIPE_V>, <PIPE_M>, <EVENT_ID0>, <PIPE_V>] {}", 57, "two pipes and an event"),
    ],
)
def test_errors_give_line_and_column(line, column, message):
    with pytest.raises(ParseError, match=message) as caught:
        parse(kernel(line, "%x: index"))
    assert caught.value.located("f.pto").startswith(f"f.pto:2:{column}: ")


def test_a_value_is_not_seen_outside_its_region():
    with pytest.raises(ParseError, match="%i is not defined"):
        parse(kernel("scf.for %i = %x to %x step %x {}\n%y = arith.addi %i, %i : index", "%x: index"))


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("pto.comm.treduce(%x : index)", "pto.comm.treduce"),
        ('"vendor.op"() : () -> ()', "vendor.op"),
        ("%m = memref.alloc() : memref<8xf32>", "memref.alloc"),
        ("%p = pto.alloc_tile : !pto.async_event", "!pto.async_event"),
    ],
)
def test_what_is_unknown_is_named(line, named):
    with pytest.raises(Unsupported, match=named):
        parse(kernel(line, "%x: index"))


def test_every_truncation_of_a_file_gets_a_message():
    text = CASES["while-if-in-for"].path.read_text().rstrip()
    for end in range(0, len(text), 7):
        with pytest.raises((ParseError, Unsupported)):
            parse(text[:end])


def test_odd_names_survive_printing():
    module = parse('func.func @"a \\"b\\" 名"(%0: index, %a-b: index) { return }')
    again = parse(print_module(module)).kernels[0]
    assert (again.name, [arg.name for arg in again.args]) == ('a "b" 名', ["0", "a-b"])


@pytest.mark.parametrize(
    ("short", "plain"),
    [
        ("pto.addptr %p, %i : <f32> -> <f32>", "pto.addptr %p, %i : !pto.ptr<f32> -> !pto.ptr<f32>"),
        ("pto.alloc_tile : !pto<tile_buf<vec, 8x16xf32>>", f"pto.alloc_tile : {T}"),
        ("pto.barrier #pto<pipe <PIPE_V>>", "pto.barrier <PIPE_V>"),
        ("pto.barrier #v", "pto.barrier <PIPE_V>"),
    ],
)
def test_the_other_spellings_that_mlir_allows(short, plain):
    args = "%p: !pto.ptr<f32>, %i: index"
    assert same_program("#v = #pto.pipe<PIPE_V>\n" + kernel(short, args), kernel(plain, args))


def test_the_kernel_kind_of_a_module_is_not_its_functions():
    kind = "attributes {pto.kernel_kind = #pto.kernel_kind<vector>}"
    module = parse(f"module {kind} {{ func.func @a() {{ return }} func.func @b() {kind} {{ return }} }}")
    assert [each.kernel_kind for each in module.functions] == [None, "vector"]


def test_modules_that_share_a_name_are_legal_but_unsupported():
    with pytest.raises(Unsupported, match="@k in two modules"):
        parse(f"module {{ {kernel('')} }}" * 2)
    with pytest.raises(ParseError, match="@k is defined twice"):
        parse(f"module {{ {kernel('') * 2} }}")

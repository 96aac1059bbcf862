"""Every op in each of its forms: read, printed, and shown to ptoas."""

import re
import shlex
import subprocess
from itertools import chain, product

import pytest

from ptoir.dialect import OPS
from ptoir.errors import ParseError, Unsupported
from ptoir.generations import APRIL, AUGUST, Syntax, unreadable_part
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.query import fingerprint
from ptoir.types import F32, I32, I64, INDEX, Tile, View
from tests.ptoir.spelling import T, kernel, last_op, same_program

U = "!pto.tile_buf<vec, 8x16xi32>"
V = "vector<4xi16>"
A = "!pto.local_array<2x3xi32>"
ARGS = f"%a: {T}, %b: {T}, %t: {T}, %d: {T}, %u: {U}, %v: {V}, %x: f32, %n: i32, %i: index, %p: !pto.ptr<f32>"
PATTERN = "{maskPattern = #pto.mask_pattern<P0101>}"
SEGMENTS = "<{{operandSegmentSizes = array<i32: {}>{}}}>".format

# The custom form, its roles with the operands' names, its attributes, and the generic form.
FORMS = [
    (
        f"pto.tgather ins(%a, %u, %t : {T}, {U}, {T}) outs(%d : {T})",
        "src=a indices=u tmp=t dst=d",
        {},
        f'"pto.tgather"(%a, %d, %u, %t) {SEGMENTS("1, 1, 0, 1, 1, 0", "")} : ({T}, {T}, {U}, {T}) -> ()',
    ),
    (
        f"pto.tgather ins(%a, {PATTERN} : {T}) outs(%d : {T})",
        "src=a dst=d",
        {"maskPattern": "P0101"},
        f'"pto.tgather"(%a, %d) {SEGMENTS("1, 1, 0, 0, 0, 0", "")} {PATTERN} : ({T}, {T}) -> ()',
    ),
    (
        f'pto.tgather ins(%a, {PATTERN} : {T}, "row") outs(%d : {T})',
        "src=a dst=d",
        {"maskPattern": "P0101"},
        None,
    ),
    (
        f"pto.tgather ins(%a, %x, %t : {T}, f32, {T}) outs(%d, %u : {T}, {U})"
        " {cmpMode = #pto<cmp gt>, offset = 7 : i32}",
        "src=a scalar=x tmp=t dst=d count=u",
        {"cmpMode": "gt", "offset": 7},
        '"pto.tgather"(%a, %d, %u, %t, %x) '
        + SEGMENTS("1, 1, 1, 0, 1, 1", ", offset = 7 : i32, cmpMode = #pto<cmp gt>")
        + f" : ({T}, {T}, {U}, {T}, f32) -> ()",
    ),
    (
        f'pto.tscatter ins(%a, {PATTERN} : {T}, "col") outs(%d : {T})',
        "src=a dst=d",
        {"maskPattern": "P0101", "axis": "col"},
        None,
    ),
    *(
        (f"pto.tscatter ins(%a, %u : {T}, {U}) outs(%d : {T})", "src=a indices=u dst=d", {}, generic)
        for generic in (
            f'"pto.tscatter"(%a, %u, %d) : ({T}, {U}, {T}) -> ()',
            f'"pto.tscatter"(%a, %d, %u) : ({T}, {T}, {U}) -> ()',
        )
    ),
    (
        f"pto.tmrgsort ins(%a, %n : {T}, i32) outs(%d : {T})",
        "src=a block_len=n dst=d",
        {},
        f'"pto.tmrgsort"(%a, %n, %d) {SEGMENTS("1, 1, 1, 0, 0", "")} : ({T}, i32, {T}) -> ()',
    ),
    (
        f"pto.tmrgsort ins(%a, %b, %t {{exhausted = true}} : {T}, {T}, {T}) outs(%d, %v : {T}, {V})",
        "src=a src=b tmp=t dst=d executed=v",
        {"exhausted": True},
        f'"pto.tmrgsort"(%a, %b, %d, %t, %v) {SEGMENTS("2, 0, 1, 1, 1", ", exhausted = true")}'
        f" : ({T}, {T}, {T}, {T}, {V}) -> ()",
    ),
    (
        f"pto.tmrgsort ins(%a, %b, %t no_tmp : {T}, {T}, {T}) outs(%d, %v : {T}, {V})",
        "src=a src=b src=t dst=d executed=v",
        {},
        None,
    ),
    (
        f"pto.tsetval ins(%i, %x : index, f32) outs(%d : {T})",
        "offset=i value=x dst=d",
        {},
        f'"pto.tsetval"(%d, %i, %x) : ({T}, index, f32) -> ()',
    ),
    (
        f"%r = pto.tgetval ins(%a, %i : {T}, index) outs : f32",
        "src=a offset=i",
        {},
        f'%r = "pto.tgetval"(%a, %i) : ({T}, index) -> f32',
    ),
    (f"pto.tsels ins(%u, %a, %x : {U}, {T}, f32) outs(%d : {T})", "mask=u src=a scalar=x dst=d", {}, None),
    (
        "%r = arith.muli %n, %n overflow<nuw, nsw> : i32",
        "lhs=n rhs=n",
        {"overflow": "nsw, nuw"},
        '%r = "arith.muli"(%n, %n) <{overflowFlags = #arith.overflow<nsw, nuw>}> : (i32, i32) -> i32',
    ),
    ("%r = arith.addi %n, %n overflow<none> : i32", "lhs=n rhs=n", {}, None),
    (
        f"%r = arith.constant dense<65535> : {V}",
        "",
        {"values": (-1,) * 4},
        f'%r = "arith.constant"() <{{value = dense<[-1, -1, -1, -1]> : {V}}}> : () -> {V}',
    ),
    ("%r = builtin.unrealized_conversion_cast %n : i32 to ui32", "src=n", {}, None),
    ("%r = pto.get_subblock_num", "", {}, '%r = "pto.get_subblock_num"() : () -> i64'),
    (
        f"%l = pto.declare_local_array -> {A}\npto.local_array_set %l[%i, %i], %n : {A}, i32",
        "dst=l indices=i indices=i value=n",
        {},
        f'%l = "pto.declare_local_array"() : () -> {A}\n'
        f'"pto.local_array_set"(%l, %i, %i, %n) : ({A}, index, index, i32) -> ()',
    ),
    (
        f"%l = pto.declare_local_array -> {A}\n%r = pto.local_array_get %l[%i, %i] : {A} -> i32",
        "src=l indices=i indices=i",
        {},
        None,
    ),
    ("pto.cmo.cacheinvalid all #pto.address_space<gm>", "", {"space": "gm"}, None),
    (
        "pto.cmo.cacheinvalid %p single_cache_line : !pto.ptr<f32>",
        "src=p",
        {"space": "gm"},
        '"pto.cmo.cacheinvalid"(%p) <{space = #pto.address_space<gm>}> : (!pto.ptr<f32>) -> ()',
    ),
    ("pto.fence.barrier_all #pto.fence_scope<gm>", "", {"scope": "gm"}, None),
]

_TYPES = {"scalar": F32, "int": I32, "i64": I64, "index": INDEX, "window": View((8, 8), F32, True)}
_BOOLS = ("descending", "isBinary", "interleave", "scalar_first")
_INTS = {"byte": 2, "upperOrLower": 1, "rounds": 7}


def _variants(spec):
    """With and without `tmp`, and with and without the attributes."""
    words = {key: values[-1] if values else _INTS.get(key, True) for key, values in spec.attrs.items()}
    assert all(values or key in (*_BOOLS, *_INTS) for key, values in spec.attrs.items())
    required = {key: words[key] for key in words.keys() & {"quant_type"}}
    for has_tmp, attrs in product((False, True), (required, words)):
        # Each tile has a type of its own, so that two swapped operands show.
        operands = {
            role: Value(_TYPES.get(kind) or Tile("vec", F32, (8, 8 * size), (8, 8)))
            for size, (role, kind, arity) in enumerate(spec.operands, 1)
            if not arity or (has_tmp and role == "tmp")
        }
        body = Block((make_op(spec.name, attrs=attrs, **operands), Op("func.return")), (*operands.values(),))
        yield Module((Function("k", body),))


REGULAR = {
    name: list(_variants(spec))
    for name, spec in OPS.items()
    if spec.is_ins_outs and name not in ("pto.tgather", "pto.tscatter", "pto.tmrgsort")
}


@pytest.mark.parametrize("name", REGULAR)
def test_an_op_reads_back_from_either_spelling(name):
    for module, syntax in product(REGULAR[name], (APRIL, AUGUST)):
        assert fingerprint(parse(print_module(module, syntax))) == fingerprint(module)


@pytest.mark.parametrize(("custom", "roles", "attrs", "generic"), FORMS, ids=lambda each: str(each)[:24])
def test_a_form_gives_its_roles(custom, roles, attrs, generic):
    op, text = last_op(custom, ARGS), kernel(custom, ARGS)
    assert [
        f"{role}={value.name}" for role, value in zip(op.roles, op.operands, strict=True)
    ] == roles.split()
    assert op.attrs == attrs
    for syntax in (APRIL, AUGUST):
        assert same_program(print_module(parse(text), syntax), text)
    assert generic is None or same_program(kernel(generic, ARGS), text)


def test_ptoas_reads_whatever_april_is_said_to_spell(ptoas):
    """It verifies only once all is parsed, so its first complaint must be of the stray word at the end."""
    modules = [parse(kernel(form[0], ARGS)) for form in FORMS] + list(chain(*REGULAR.values()))
    text = "".join(print_module(each) for each in modules if not unreadable_part(each, APRIL))
    errors = subprocess.run(
        [*shlex.split(ptoas), "-"], input=text + "stray", capture_output=True, text=True
    ).stderr
    assert int(re.findall(r":(\d+):\d+\)?: error", errors)[0]) == text.count("\n") + 1, errors


@pytest.mark.parametrize(
    ("line", "syntax", "part"),
    [
        (f"pto.ttrans ins(%a : {T}) outs(%d : {T})", APRIL, "pto.ttrans without tmp"),
        (f"pto.trowexpandadd ins(%a, %b, %t : {T}, {T}, {T}) outs(%d : {T})", APRIL, "with tmp"),
        (f'pto.tgather ins(%a, {PATTERN} : {T}, "col") outs(%d : {T})', APRIL, "with axis"),
        (f"%l = pto.declare_local_array -> {A}", APRIL, "pto.declare_local_array"),
        (f"pto.tfillpad_expand ins(%a : {T}) outs(%d : {T})", AUGUST, "pto.tfillpad_expand"),
    ],
)
def test_a_generation_names_what_it_cannot_read(line, syntax, part):
    module = parse(kernel(line, ARGS))
    assert part in unreadable_part(module, syntax)
    april = Syntax(APRIL.forms | {"tile-parameters"})
    assert unreadable_part(module, april if syntax == AUGUST else AUGUST) is None


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        (f"pto.tgather ins(%a, %x : {T}, f32) outs(%d, %u : {T}, {U}) {PATTERN}", ParseError, "mixes its"),
        (f"pto.tmrgsort ins(%a, %t : {T}, {T}) outs(%d, %v : {T}, {V})", ParseError, "two to four"),
        (f"pto.tadd ins(%a : {T}) outs(%b, %d : {T}, {T})", ParseError, "2 operands in outs"),
        (f'"pto.tgather"(%a, %d) : ({T}, {T}) -> ()', ParseError, "operandSegmentSizes"),
        (f'"pto.tscatter"(%u, %u, %u) : ({U}, {U}, {U}) -> ()', Unsupported, "order varies"),
        ("%r = builtin.unrealized_conversion_cast %n : i32 to f32", Unsupported, "one width"),
        ("%l = pto.declare_local_array -> !pto.local_array<?xi32>", ParseError, "static sizes"),
    ],
)
def test_what_is_no_form_is_refused(line, error, message):
    with pytest.raises(error, match=message):
        parse(kernel(line, ARGS))

"""The spellings of the indexed and printing ops that are not plain `ins(...) outs(...)`."""

import pytest

from ptoir.errors import ParseError
from ptoir.generations import APRIL, AUGUST, unreadable_part
from ptoir.parser import parse
from ptoir.printer import print_module

TILE, WINDOW = "!pto.tile_buf<vec, 8x8xf32>", "!pto.partition_tensor_view<8x8xf32>"
HISTOGRAM = f"pto.thistogram ins(%a, %b : {TILE}, {TILE}) outs(%c : {TILE})"


def kernel(line):
    tiles = " ".join(f"%{name} = pto.alloc_tile : {TILE}" for name in "abcd")
    windows = "".join(f"%{name}: {WINDOW}, " for name in "uvw" if f"%{name}" in line)
    return parse(f"func.func @k({windows}%x: f32) {{ {tiles} {line} return }}")


@pytest.mark.parametrize(
    ("line", "roles", "attrs"),
    [
        (
            f'"pto.tpow"(%a, %b, %c, %d) : ({TILE}, {TILE}, {TILE}, {TILE}) -> ()',
            "src0=a src1=b tmp=d dst=c",
            {},
        ),
        (
            '"pto.mgather"(%u, %v, %a, %w) {coalesce = #pto<coalesce elem>,'
            " gatherOob = #pto<gather_oob undefined>}"
            f" : ({WINDOW}, {WINDOW}, {TILE}, {WINDOW}) -> ()",
            "src=u indices=v scratch=w dst=a",
            {"coalesce": "elem"},
        ),
        (HISTOGRAM + " {isMSB = false}", "src=a indices=b dst=c", {"byte": 0}),
        (HISTOGRAM + " {isMSB = true, byte = 1 : i32}", "src=a indices=b dst=c", {"byte": 1}),
        (
            f"pto.tprint ins(%a, %u : {TILE}, {WINDOW}) "
            "{printFormat = #pto<print_format width8_precision2>}",
            "src=a scratch=u",
            {"printFormat": "width8_precision2"},
        ),
        (
            r'pto.print ins("a \22b\22 \\ \CF\80 %f\n", %x : f32)',
            "scalar=x",
            {"format": 'a "b" \\ \u03c0 %f\n'},
        ),
    ],
)
def test_a_spelling_gives_its_roles_and_reads_back(line, roles, attrs):
    for module in (kernel(line), parse(print_module(kernel(line), AUGUST))):
        *_, op, _ = module.walk()
        assert [
            f"{role}={each.name}" for role, each in zip(op.roles, op.operands, strict=True)
        ] == roles.split()
        assert op.attrs == attrs


def test_a_histogram_may_not_name_two_bytes():
    with pytest.raises(ParseError, match="disagree"):
        kernel(HISTOGRAM + " {isMSB = true, byte = 0 : i32}")


@pytest.mark.parametrize(
    ("word", "unread"), [("default", None), ("high_precision", "pto.tdivs with precisionType")]
)
def test_only_a_precision_that_is_not_the_default_is_a_form(word, unread):
    attr = f"precisionType = #pto<div_precision {word}>"
    module = kernel(f"pto.tdivs ins(%a, %x : {TILE}, f32) outs(%b : {TILE}) {{{attr}}}")
    assert unreadable_part(module, APRIL) == unread
    assert (attr in print_module(module, AUGUST)) == bool(unread)

"""A broken file is unparsable, also where something unsupported comes before the damage."""

import re

import pytest

from ptoir.errors import ParseError, Unsupported
from ptoir.parser import parse

PLAIN = """#loc = loc("a ) \\"b.py":1:2)
!tile = !pto.tile_buf<vec, 8x32xf32>
module attributes {pto.target_arch = "a3"} {
  func.func @k(%a: !pto.ptr<f32>) {
    %t = pto.alloc_tile : !pto.tile_buf<vec, 8x32xf32> loc(#loc1) // (
    pto.tabs ins(%t : !tile) outs(%t : !tile)
    return
  } loc(#loc)
}
#loc1 = loc("c.py":3:4)"""
UNSUPPORTED = {
    "op": PLAIN.replace("pto.alloc_tile", "pto.novel {s = affine_set<(d) : (d >= 0, d <= 9)>}"),
    "type": PLAIN.replace("!pto.ptr<f32>", "memref<?xf32, affine_map<(d) -> (d)>>"),
    "top": PLAIN.replace("module", "llvm.func @printf(!llvm.ptr, ...) -> i32\nmodule"),
}


@pytest.mark.parametrize("text", [PLAIN, *UNSUPPORTED.values()], ids=["plain", *UNSUPPORTED])
def test_a_file_cut_at_any_byte_is_unparsable(text):
    first = text.index("module") + len("mod") if "llvm" in text else 0
    # A file that has lost all that follows its module is whole, as far as brackets tell.
    ends = [] if text is PLAIN else [text.rindex("}")]
    ends += [text.index("}")] if first else []  # Brackets cannot tell that a module lacks its body.
    for size in {*range(first, len(text))} - {end + step for end in ends for step in (1, 2)}:
        with pytest.raises(ParseError):
            parse(text[:size])
            pytest.fail(text[:size])


@pytest.mark.parametrize("text", UNSUPPORTED.values(), ids=UNSUPPORTED)
@pytest.mark.parametrize(
    "ending", ["", "\n#n = -1", '\nemitc.include "a.h"', "\n{-# a: {b: 1} #-}", "\n#a = #x.y<a;'b'> // é {"]
)
def test_a_whole_file_stays_unsupported(text, ending):
    with pytest.raises(Unsupported):
        parse(text + ending)


@pytest.mark.parametrize("text", UNSUPPORTED.values(), ids=UNSUPPORTED)
def test_any_lost_or_doubled_bracket_or_quote_is_unparsable(text):
    line = re.search(r".*pto\.tabs.*\n.*\n.*\n}", text)
    places = [at for at in range(*line.span()) if text[at] in "(){}"]
    for at in [*places, text.index("<vec", text.index("%t =")), text.rindex('"')]:
        for damaged in (text[:at] + text[at + 1 :], text[: at + 1] + text[at:]):
            with pytest.raises(ParseError):
                parse(damaged)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("...", "write it out"),
        ("\uff0c", "FULLWIDTH COMMA"),
        ("```", "cannot stand here"),
        ("\n<<<<<<< ours\n=======\n>>>>>>> theirs\n", "merge conflict"),
        ("(]", "expected '\\)'"),
    ],
)
def test_damage_after_an_unsupported_op_is_named_at_its_line(damage, said):
    with pytest.raises(ParseError, match=said) as caught:
        parse(UNSUPPORTED["op"].replace("return", f"{damage} return"))
    assert caught.value.position.line == 7 + damage.startswith("\n")


@pytest.mark.parametrize(
    "text", ["", " \n", "// module {}", "#a = 1", "{-# #-}", "func.fun", "!t = !pto.til"]
)
def test_a_file_with_no_program_is_unparsable(text):
    with pytest.raises(ParseError):
        parse(text)

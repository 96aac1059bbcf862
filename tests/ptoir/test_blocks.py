import pytest

from ptoir.errors import ParseError, Unsupported
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.query import fingerprint

DIAMOND = """func.func @k(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^left, ^join(%x : i32)
^left:
  %y = arith.addi %x, %x : i32
  cf.br ^join(%y : i32)
^join(%z: i32):
  return %z : i32
}"""


def test_a_function_of_blocks_is_printed_as_blocks_and_reads_back():
    text = print_module(module := parse(DIAMOND))
    assert "execute_region" not in text
    assert "cf.cond_br %c, ^bb1, ^bb2(%x : i32)" in text
    assert fingerprint(parse(text)) == fingerprint(module)


def test_the_generic_form_of_a_branch_is_the_same_op():
    sizes = "<{operandSegmentSizes = array<i32: 1, 0, 1>}>"
    generic = f'"cf.cond_br"(%c, %x)[^left, ^join] {sizes} : (i1, i32) -> ()'
    text = DIAMOND.replace("cf.cond_br %c, ^left, ^join(%x : i32)", generic)
    assert fingerprint(parse(text)) == fingerprint(parse(DIAMOND))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("return %z", "return %y", "not every way has defined it"),
        ("^join(%y : i32)", "^join", "operands and block arguments"),
        ("^join(%y : i32)", "^elsewhere", "no later block"),
        ("cf.br ^join(%y : i32)", "", "does not end in"),
        ("^join(%z", "^left(%z", "defined twice"),
        ("return %z", "scf.yield %z", "does not end in func.return"),
    ],
)
def test_an_ill_formed_graph_is_refused(old, new, words):
    with pytest.raises(ParseError, match=words):
        parse(DIAMOND.replace(old, new))


def test_a_declaration_stands_for_a_public_function_of_another_module():
    text = """module { module { func.func private @f() }
    module { func.func public @f() { return } } }"""
    (function,) = parse(text).functions
    assert not function.is_declaration
    with pytest.raises(Unsupported, match="two modules"):
        parse(text.replace("public", "private"))

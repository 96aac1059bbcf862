"""Text that is small but would cost much to read is refused, and large text costs in proportion."""

import sys
import tracemalloc

import pytest

from ptoir.errors import ParseError
from ptoir.parser import parse, parse_file
from ptoir.parser.bounded import MAX_FILE_BYTES
from ptoir.parser.ops import MAX_NESTING
from ptoir.printer import print_module
from tests.ptoir.spelling import T, kernel


def _attribute(text):
    return f"module attributes {{x = {text}}} {{}}"


def _doubling(mark, seed, pair):
    lines = [f"{mark}a{n + 1} = " + pair.format(f"{mark}a{n}") for n in range(60)]
    return "\n".join([f"{mark}a0 = {seed}", *lines, ""])


REFUSED = {
    "regions": (kernel("scf.if %p {" * 5000 + "}" * 5000, "%p: i1"), f"limit of {MAX_NESTING}"),
    "modules": ("module {" * 5000, f"limit of {MAX_NESTING}"),
    "brackets": (_attribute("[" * 50000), "nested too deeply"),
    "open string": (_attribute('"' + "a" * 5000), "not closed"),
    "attribute aliases": (_doubling("#", 1, "[{0}, {0}]") + _attribute("#a60"), "written out"),
    "type aliases": (_doubling("!", "i8", "tuple<{0}, {0}>") + kernel("", "%a: !a60"), "written out"),
    "splat": (_attribute("dense<0> : tensor<999999x999999xi8>"), "written out"),
    "integer type": (_attribute("1 : i99999999999"), "limit of 999 bits"),
    "integer": (kernel(f"%c = arith.constant 0x{'f' * 9000} : index"), "over 100 digits"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_costly_text_is_refused(text, message):
    with pytest.raises(ParseError, match=message):
        parse(text)


def test_a_file_over_the_limit_is_not_read_to_its_end(tmp_path):
    with (tmp_path / "huge.pto").open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(ParseError, match="limit of 16 MiB"):
        parse_file(tmp_path / "huge.pto")
    with pytest.raises(ParseError, match="limit of 16 MiB"):
        parse(" " * (MAX_FILE_BYTES + 1))


def test_a_message_is_short_and_holds_no_control_codes():
    with pytest.raises(ParseError) as caught:
        parse(kernel(f'func.call @"\\1B[2J{"a" * 9000}"() : () -> ()'))
    assert caught.value.message.isprintable()
    assert "\\x1b[2J" in caught.value.message and len(caught.value.message) < 1000


def _cost(text):
    """Calls and peak bytes, which unlike seconds are the same on every machine."""
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    tracemalloc.start()
    sys.setprofile(count)
    try:
        print_module(parse(text))
        return calls, tracemalloc.get_traced_memory()[1]
    finally:
        sys.setprofile(None)
        tracemalloc.stop()


@pytest.mark.parametrize(
    "text",
    [
        lambda n: kernel(f"scf.if %p {{ %t = pto.alloc_tile {{a = #x.y<1>}} : {T} }}\n" * n, "%p: i1"),
        lambda n: "".join(f"func.func @f{i}() {{ call @f0() : () -> () return }}" for i in range(n)),
    ],
    ids=["ops", "functions"],
)
def test_ten_times_the_text_costs_ten_times_as_much(text):
    small, large = _cost(text(20)), _cost(text(200))
    assert large[0] < 11 * small[0] and large[1] < 11 * small[1]

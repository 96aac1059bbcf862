import pickle
import re

import pytest

from oracles.finding import Finding, Mismatch
from ptofuzz.signature import Signature, sign
from ptoir.parser import parse, parse_file
from tests.labelled import CASES

WRONG = Finding("divergence", "", "", "")


def program(*names, tile="8x32xf32"):
    tile = f"!pto.tile_buf<vec, {tile}>"
    ops = "\n".join(f"pto.{name} ins(%a : {tile}) outs(%b : {tile})" for name in names)
    return parse(
        f"func.func @k() {{\n%a = pto.alloc_tile : {tile}\n%b = pto.alloc_tile : {tile}\n{ops}\nreturn }}"
    )


def case(name):
    return parse_file(CASES[name].path)


def test_sizes_do_not_count_but_ops_and_features_do():
    plain = sign(WRONG, program("tabs"))
    assert str(plain) == "divergence [pto.tabs]"
    assert sign(WRONG, program("tabs", tile="1x8xf32")) == plain
    assert sign(WRONG, program("tneg")) != plain
    assert sign(WRONG, program("tabs", tile="8x32xf16, valid=3x32")).traits == (
        "pto.tabs",
        "16-bit float",
        "tail",
    )


def test_a_diagnostic_that_names_its_op_is_one_bug_for_the_family():
    first, second = (
        sign(Finding("false-rejection", f"'pto.{name}' op expects T", "", ""), program(name))
        for name in ("tabs", "texp")
    )
    assert (
        first == second == Signature("false-rejection", "'<elementwise>' op expects T", ("elementwise op",))
    )


def test_an_escape_is_told_by_its_rule_even_unreduced():
    escape = Finding("verifier-escape", "store-window", "", "")
    signature = sign(escape, case("tstore-window-too-large"))
    assert str(signature) == "verifier-escape: store-window [memory op]"
    assert signature.may_explain(escape, case("tstore-window-transposed"))


def test_it_explains_only_its_own_symptom_in_programs_with_all_its_traits():
    signature = sign(WRONG, program("tabs", tile="1x16xf16"))
    assert signature.may_explain(WRONG, program("tneg", "tabs", tile="8x32xbf16, valid=3x3"))
    assert not signature.may_explain(WRONG, program("tabs"))
    assert not signature.may_explain(WRONG, program("tneg", tile="8x32xf16"))
    assert not signature.may_explain(Finding("bad-cpp", "", "", ""), program("tabs", tile="1x16xf16"))


def test_a_sharp_signature_also_explains_a_trap():
    trap, narrow = Finding("fault", "TSTORE: out of bounds", "", ""), program("tabs", tile="1x16xf16")
    assert sign(WRONG, narrow).may_explain(trap, narrow)
    assert not sign(WRONG, program("tabs")).may_explain(trap, narrow)
    assert not sign(trap, narrow).may_explain(WRONG, narrow)


@pytest.mark.parametrize(
    ("got", "traits"),
    [("1.001 [0x3c01]", ("pre_quant", "last digit")), ("1.5 [0x3e00]", ("pre_quant", "vector payload"))],
)
def test_the_matmul_before_a_conversion_is_scaffolding(got, traits):
    mismatch = Mismatch("dst", "f16", 1, 0.5, 0, "1 [0x3c00]", got, is_stray=False)
    assert (
        sign(Finding("divergence", "", "", "", mismatch=mismatch), case("store-fp-unsynced")).traits == traits
    )


def test_loads_and_stores_are_no_suspects():
    assert sign(WRONG, case("subset-column-stride")).suspects == {"pto.subset"}
    transfer = sign(WRONG, case("offset-past-32-bits"))
    assert "pto.tload" in transfer.traits
    assert not transfer.suspects


def test_slugs_are_short_safe_and_distinct():
    first, second = (Signature("crash", "../../é $(x) " + "word " * 50 + end, ()) for end in "ab")
    assert re.fullmatch(r"crash(-[a-z0-9]{2,16}){1,6}", first.slug)
    assert first.slug != second.slug
    assert pickle.loads(pickle.dumps(first)) == first

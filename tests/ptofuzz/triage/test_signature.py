import pickle
import re

import pytest

from oracles.finding import NEGATIVE_BOUND, PLANNED, Finding, Mismatch
from ptofuzz.triage.signature import Signature, sign
from ptoir.launch import Launch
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


def test_a_loop_below_zero_is_one_bug_whatever_its_symptom():
    endless, trap, wrong = (
        Finding(kind, key, "", "", circumstances=frozenset([NEGATIVE_BOUND]))
        for kind, key in (("fault", "never ends"), ("fault", "TLOAD: out of bounds"), ("divergence", ""))
    )
    module = case("zero-trip-loop")
    signature = sign(endless, module)
    assert signature.traits == ("scf.for", NEGATIVE_BOUND)
    assert [signature.may_explain(each, module) for each in (trap, wrong, WRONG)] == [True, True, False]
    stored_without_it = Signature("fault", "<memory>: out of bounds", ("scf.for",))
    assert stored_without_it.may_explain(trap, module)


def test_what_may_share_bytes_in_a_single_op_stays_a_bug_of_that_op():
    planned = Finding("divergence", "", "", "", circumstances=frozenset([PLANNED]))
    assert sign(planned, program("tabs")).traits == ("pto.tabs",)
    assert sign(planned, program("tabs", "tneg")).traits == (PLANNED,)
    assert not sign(planned, program("tabs", "tneg")).may_explain(WRONG, program("tabs", "tneg"))


def wrong_scalar(*lines, argument="dst"):
    body = "\n".join(("%c0 = arith.constant 0 : index", *lines))
    store = "pto.store_scalar %y, %dst[%c0] : !pto.ptr<i32>, i32"
    module = parse(f"func.func @k(%dst: !pto.ptr<i32>, %a: i32, %if: i1) {{\n{body}\n{store}\nreturn }}")
    mismatch = Mismatch(argument, "i32", 1, 5, 0, "0", "5", is_stray=False)
    return Finding("divergence", "", "", "", launch=Launch("k", ()), mismatch=mismatch), module


def test_every_wrong_nest_of_scalar_ops_is_one_bug():
    nested = ("%x = arith.ori %a, %a : i32", "%y = arith.remui %x, %a : i32")
    signature = sign(*wrong_scalar(*nested))
    assert str(signature) == "divergence [scalar expression]"
    assert signature.may_explain(
        *wrong_scalar("%x = arith.addi %a, %a : i32", "%y = arith.muli %x, %a : i32")
    )
    assert not signature.may_explain(*wrong_scalar(*nested, argument="other"))

    chosen = "%x = scf.if %if -> (i32) { scf.yield %a : i32 } else { scf.yield %a : i32 }"
    assert not signature.may_explain(*wrong_scalar(chosen, nested[1]))
    assert sign(*wrong_scalar("%y = arith.remui %a, %a : i32")).traits == ("arith.remui",)
    stored_by_its_ops = Signature("divergence", "", ("arith.ori", "arith.remui"))
    assert stored_by_its_ops.may_explain(*wrong_scalar(*nested))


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

"""The names of findings, and what a cause asks of a failure. Nothing is run."""

import pickle
import re
from dataclasses import replace

import pytest

from oracles.finding import PLANNED, Finding, Race
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.triage.causes.audits import Audits
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import at_first_sight
from ptofuzz.triage.signature import Signature
from ptoir.parser import parse, parse_file
from reference.results import Judgement
from tests.labelled import CASES

WRONG = Finding("divergence", "", "", "")
RACE = Finding("race", "unordered", "", "", race=Race((), (), "", "set_flag/wait_flag(PIPE_MTE2, PIPE_V)"))


def program(*names, tile="8x32xf32"):
    tile = f"!pto.tile_buf<vec, {tile}>"
    ops = "\n".join(f"pto.{name} ins(%a : {tile}) outs(%b : {tile})" for name in names)
    return parse(
        f"func.func @k() {{\n%a = pto.alloc_tile : {tile}\n%b = pto.alloc_tile : {tile}\n{ops}\nreturn }}"
    )


def case(name):
    return parse_file(CASES[name].path)


def failure(finding, module, *options):
    return at_first_sight(
        Trial(Case(module, options=frozenset(options)), Judgement("valid"), finding=finding)
    )


def cause(*arguments):
    return Cause.of(failure(*arguments), is_reduced=True)


def test_sizes_do_not_count_but_ops_and_features_do():
    plain = cause(WRONG, program("tabs"))
    assert str(plain.signature) == "divergence [pto.tabs]"
    assert cause(WRONG, program("tabs", tile="1x8xf32")) == plain
    assert not cause(WRONG, program("tneg")).is_same_as(plain)
    detailed = cause(WRONG, program("tabs", tile="8x32xf16, valid=3x32"))
    assert detailed.signature.traits == ("pto.tabs", "16-bit float", "tail")


def test_a_further_detail_makes_another_bug_unless_nothing_shows_that_it_is_needed():
    plain, narrow = (cause(WRONG, program("tabs", tile=tile)) for tile in ("8x32xf32", "8x32xf16"))
    stuck = replace(narrow, spare=frozenset({"16-bit float"}))
    assert [plain.is_same_as(each) for each in (narrow, stuck)] == [False, True]
    assert [each.is_same_as(plain) for each in (narrow, stuck)] == [False, True]


def test_a_diagnostic_that_names_its_op_is_one_bug_for_the_family():
    first, second = (
        cause(Finding("false-rejection", f"'pto.{name}' op expects T", "", ""), program(name)).signature
        for name in ("tabs", "texp")
    )
    assert (
        first == second == Signature("false-rejection", "'<elementwise>' op expects T", ("elementwise op",))
    )


def test_an_escape_is_told_by_its_rule_even_unreduced():
    escape = Finding("verifier-escape", "store-window", "", "")
    known = cause(escape, case("tstore-window-too-large"))
    assert str(known.signature) == "verifier-escape: store-window [memory op]"
    assert known.fits(failure(escape, case("tstore-window-transposed")))


def test_it_fits_only_its_own_place_in_programs_with_all_its_traits():
    known = cause(WRONG, program("tabs", tile="1x16xf16"))
    assert known.fits(failure(WRONG, program("tneg", "tabs", tile="8x32xbf16, valid=3x3")))
    assert not known.fits(failure(WRONG, program("tabs")))
    assert not known.fits(failure(WRONG, program("tneg", tile="8x32xf16")))
    assert not known.fits(failure(Finding("bad-cpp", "", "", ""), program("tabs", tile="1x16xf16")))


def test_what_may_share_bytes_in_a_single_op_stays_a_bug_of_that_op():
    planned = replace(WRONG, circumstances=frozenset([PLANNED]))
    assert cause(planned, program("tabs")).signature.traits == ("pto.tabs", PLANNED)
    general = cause(planned, program("tabs", "tneg"))
    assert general.signature.traits == (PLANNED,)
    assert not general.fits(failure(WRONG, program("tabs", "tneg")))


@pytest.mark.parametrize(
    ("known", "met", "fits"),
    [
        ((), (), True),
        ((), ("fusion",), True),
        ((), ("graph-sync",), False),
        (("graph-sync",), (), False),
        (("graph-sync",), ("graph-sync", "modern-planner"), True),
    ],
)
def test_a_race_fits_only_those_of_its_own_sync_pass(known, met, fits):
    module = program("tmov")
    assert cause(RACE, module, *known).fits(failure(RACE, module, *met)) == fits


def test_a_plain_race_is_told_by_its_pipes():
    other = replace(RACE, race=replace(RACE.race, missing="set_flag/wait_flag(PIPE_V, PIPE_MTE3)"))
    known = cause(RACE, program("tmov"))
    assert str(known.signature) == "race: unordered [MTE2 to V]"
    assert not known.fits(failure(other, program("tmov")))


def test_only_an_op_that_fails_all_by_itself_is_steered_round():
    assert cause(WRONG, program("tabs")).suspect == "pto.tabs"
    assert cause(WRONG, program("tabs", tile="8x32xf16")).suspect is None
    for construct in ("scf.for", "scf.if", "pto.tmatmul", "pto.tmov", "pto.subview"):
        signature = Signature("divergence", "", (construct,))
        assert replace(cause(WRONG, program("tabs")), signature=signature).suspect is None


def test_audits_thin_out_but_a_new_construct_gets_one_at_once():
    known, audits, due = cause(WRONG, program("tabs")), Audits(), []
    for number in range(1, 31):
        audits.add(failure(WRONG, program("tabs")), known, number)
        due += [tag for _, tag in filter(None, [audits.next()])]
    assert due == [1, 3, 9, 27]
    audits.add(in_a_loop := failure(WRONG, case("zero-trip-loop")), known, 31)
    assert audits.next() == (in_a_loop, 31)


def test_slugs_are_short_safe_and_distinct():
    first, second = (Signature("crash", "../../é $(x) " + "word " * 50 + end, ()) for end in "ab")
    assert re.fullmatch(r"crash(-[a-z0-9]{2,16}){1,6}", first.slug)
    assert first.slug != second.slug
    assert pickle.loads(pickle.dumps(first)) == first


def test_the_numbers_in_a_generated_name_part_no_bugs():
    first, second = (
        cause(Finding("bad-cpp", f"'MARK__{name}' was not declared", "", ""), program(op))
        for op, name in (("tabs", "TABS__0__1"), ("texp", "TEXP__0__0__0"))
    )
    assert first.is_same_as(second)


def test_an_unusual_op_decides_a_race_only_in_straight_code():
    race = replace(RACE, key="unordered: TCI on S")
    assert [cause(race, each).is_decisive for each in (program("tmov"), case("zero-trip-loop"))] == [
        True,
        False,
    ]


def test_failures_without_a_site_share_a_cause_only_in_like_programs():
    small, large, other = (
        failure(WRONG, each).id
        for each in (program("tabs", tile="1x8xf32"), program("tabs"), program("tneg"))
    )
    assert small == large != other

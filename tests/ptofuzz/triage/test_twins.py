import pytest

from oracles.finding import NEGATIVE_BOUND, PLANNED, Finding
from ptofuzz.triage.signature import Signature
from ptofuzz.triage.twins import is_twin, resembles
from ptoir.parser import parse_file
from tests.labelled import CASES


@pytest.mark.parametrize(
    ("kind", "one", "other", "are_twins"),
    [
        ("false-rejection", ("takes T/T", "pto.tabs"), ("takes T/T/T", "pto.tabs"), True),
        ("false-rejection", ("not yet", "pto.tdiv", "scf.if"), ("not yet", "pto.tneg", "scf.if"), True),
        ("false-rejection", ("not yet", "pto.tdiv", "scf.if"), ("not yet", "pto.tmaxs", "integer"), False),
        ("false-rejection", ("not yet", "scf.if"), ("no such", "scf.if"), False),
        ("crash", ("SIGABRT: bad size", "pto.tstore"), ("SIGABRT: bad size", "pto.tload", "NZ tile"), True),
        ("bad-cpp", ("no load", "DN tile", "tail"), ("no load", "ZN tile", "mat tile"), True),
        ("divergence", ("", "simulator", "pto.tabs"), ("", "pto.tabs"), False),
        ("crash", ("SIGSEGV", "scf.if", "tail"), ("SIGSEGV", "pto.tabs", "tail"), False),
        ("divergence", ("", "pto.tabs", "tail", "a5"), ("", "pto.tabs", "tail"), True),
        ("divergence", ("", "pto.tabs", "tail"), ("", "pto.tneg", "tail"), False),
        ("divergence", ("", "pto.tload", "pto.tstore"), ("", "pto.tneg"), False),
        ("race", ("unordered", "scf.for"), ("unordered", "scf.for", "scf.if"), False),
        ("divergence", ("", "scf.for", PLANNED), ("", "scf.for", "scf.if", PLANNED), True),
        ("divergence", ("", "scf.for", PLANNED), ("", PLANNED), False),
        ("divergence", ("", "scf.for", PLANNED), ("", "scf.for"), False),
        ("race", ("unordered", "TMOV with fp"), ("unordered", "TSTORE with fp"), True),
        ("race", ("unordered", "TMOV with fp"), ("unordered", "TMOV to scaling"), False),
        ("race", ("unordered", "TCI on S"), ("unordered", "TSETVAL on S"), False),
        ("race", ("unordered", "write after read of GM"), ("unordered", "read after write of GM"), True),
        ("race", ("unordered", "write after read of GM"), ("unordered", "write after read"), False),
        ("divergence", ("", "pto.subview", "DN tile"), ("", "pto.subset", "DN tile", "tail"), False),
        ("divergence", ("", "pto.subset", "DN tile"), ("", "pto.subview", "DN tile", "tail"), True),
    ],
)
def test_twins_are_reductions_of_one_bug(kind, one, other, are_twins):
    a, b = (Signature(kind, key, tuple(traits)) for key, *traits in (one, other))
    assert is_twin(a, b) == is_twin(b, a) == are_twins


@pytest.mark.parametrize(
    ("trap", "kind", "traits", "are_twins"),
    [
        (("pto.subset", "tail"), "divergence", ("pto.subset", "integer", "tail"), True),
        (("pto.subset", "tail"), "fault", ("elementwise op", "pto.subset", "tail"), True),
        (("pto.subset", "integer", "tail"), "divergence", ("pto.subset", "tail"), True),
        (("pto.set_validshape", "pto.subset", "tail"), "fault", ("pto.set_validshape", "tail"), False),
        ((PLANNED,), "divergence", ("scf.if", PLANNED), True),
        (("scf.if", PLANNED), "divergence", ("scf.if", PLANNED), True),
        (("scf.if", "tail"), "divergence", ("scf.if", "tail", PLANNED), False),
        (("pto.subset", "tail"), "divergence", ("pto.subset", "strided sub-tile"), False),
        (("pto.subset", "tail"), "divergence", ("simulator", "pto.subset", "tail"), False),
        (("pto.subset", "tail"), "false-rejection", ("pto.subset", "tail"), False),
        (("scf.for", NEGATIVE_BOUND), "divergence", ("scf.for",), False),
        (("memory op", "DN tile"), "fault", ("memory op", "DN tile", "tail"), False),
    ],
)
def test_a_trap_with_rare_traits_is_the_twin_of_a_wrong_run_that_needs_them(trap, kind, traits, are_twins):
    a, b = Signature("fault", "out of bounds", trap), Signature(kind, "", traits)
    assert is_twin(a, b) == are_twins


@pytest.mark.parametrize(
    ("cause", "met", "is_alike"),
    [
        ("shifted overlap", ["shifted overlap"], True),
        ("shifted overlap", ["shifted overlap", "zero-trip loop"], True),
        ("shifted overlap", [], False),
        ("TMOV with fp", [], True),
        ("scf.for", [], False),
        ("TCI on S", [], False),
    ],
)
def test_an_unreduced_race_resembles_a_known_cause_but_not_a_mere_loop(cause, met, is_alike):
    race = Finding("race", "unordered: TSTORE with fp", "", "", circumstances=frozenset(met))
    with_a_loop = parse_file(CASES["zero-trip-loop"].path)
    assert resembles(Signature("race", "unordered", (cause,)), race, with_a_loop) == is_alike

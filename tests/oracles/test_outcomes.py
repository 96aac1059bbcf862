import pytest

from compiler.results import Compilation, Execution, Run
from oracles.diagnostics import normalize
from oracles.outcomes import check_compilation, check_execution
from ptofuzz.targets.simple_kernel import simple_kernel
from reference.judge import judge
from reference.results import Judgement, Violation

POLICY = Violation("only-ptoas-asks", "policy", "", None)
OPTIONAL = Violation("capacity-planning", "optional", "", None)
CONFINED = Violation("mask-form", "open", "", None, is_confined=True)
HARD = Violation("store-window", "hard-rt", "8x24 into 24x8", None)


@pytest.mark.parametrize(
    ("verdict", "violations", "status", "expected"),
    [
        ("valid", (), "accepted", None),
        ("valid", (), "rejected", ("false-rejection", "no")),
        ("valid", (POLICY,), "rejected", None),
        ("valid", (OPTIONAL,), "rejected", None),
        ("valid", (OPTIONAL,), "crashed", ("crash", "no")),
        ("valid", (CONFINED,), "rejected", None),
        ("invalid", (POLICY, OPTIONAL, HARD), "accepted", ("verifier-escape", "store-window")),
        ("invalid", (HARD,), "rejected", None),
        ("invalid", (HARD,), "crashed", ("crash", "no")),
        ("unspecified", (), "accepted", None),
        ("unspecified", (), "rejected", None),
        ("unspecified", (), "hung", ("hang", "")),
    ],
)
def test_what_each_verdict_demands(verdict, violations, status, expected):
    found = check_compilation(Judgement(verdict, "", violations), Compilation(status, diagnostic="error: no"))
    assert (found and (found.kind, found.key)) == expected


def test_what_goes_wrong_after_the_compiler():
    module = simple_kernel()
    judgement = judge(module)
    nothing_stored = Run("finished", dict(enumerate(judgement.expectations[0].launch.args)))
    executions = [
        Execution("error: static assertion failed"),
        Execution(runs=(Run("trapped", diagnostic="TLOAD: outside GM -- 12 > 8"),)),
        Execution(runs=(Run("hung"),)),
        Execution(runs=(nothing_stored,)),
    ]
    found = [check_execution(module, judgement, execution).finding for execution in executions]
    assert [(each.kind, each.key) for each in found] == [
        ("bad-cpp", "static assertion failed"),
        ("fault", "TLOAD: outside GM"),
        ("fault", "the kernel never ends"),
        ("divergence", ""),
    ]


def test_names_sizes_and_places_do_not_tell_diagnostics_apart():
    first = "loc(\"a\":20:2): error: use of '%s' expects '!pto.tile_buf<vec, 3x8xf32>', 3x8 or [1, 2] of f16"
    second = (
        "loc(\"b.pto\":7:1): error: use of '%t_1' expects '!pto.tile_buf<mat, 8x8xi8>', ?x8 or [4] of ui8"
    )
    assert normalize(first) == normalize(second) == "use of '%x' expects 'T', N or [N] of T"


def test_assertions_are_told_apart_by_what_they_assert():
    text = "SIGABRT: ptoas: /a/Casting.h:578: auto cast(From *) [To = {}]: Assertion `isa<To>(Val)' failed."
    assert (
        normalize(text.format("ConditionOp")) == "SIGABRT [To = ConditionOp] Assertion `isa<To>(Val)' failed."
    )


@pytest.mark.parametrize(
    ("by_gcc", "by_clang"),
    [
        (
            "T = std::__cxx11::basic_string<char>; <template-parameter-1-2> = void; size_type = unsigned int",
            "T = std::basic_string<char>",
        ),
        ("To = Box<Box<ir::Op> >; From = ir::Op*", "To = Box<Box<ir::Op>>, From = ir::Op *"),
        ("T = const ir::Op&; int Size = 4", "T = const ir::Op &, Size = 4"),
    ],
)
def test_an_assertion_is_the_same_whether_gcc_or_clang_built_the_compiler(by_gcc, by_clang):
    text = "SIGABRT: ptoas: List.h:5: {}: Assertion `is_inside' failed."
    assert normalize(text.format(f"T& List<T>::operator[](size_type) [with {by_gcc}]")) == normalize(
        text.format(f"T &List<ir::Op>::operator[](size_type) [{by_clang}]")
    )

"""A planted fault about cores shows on a small kernel, and not on one that lacks any of its conditions."""

import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target
from tests.compiler.builtin.core_shorthand import spanning
from tests.compiler.builtin.shorthand import compiled, cpp
from tests.compiler.core_exhibits import CORE_EXHIBITS
from tests.compiler.exhibits import variants


@pytest.fixture(scope="module")
def trials():
    """Each fault's kernel without it and with it, all in one build."""
    harness, tried = Harness(Target()), {}
    for name, (_, template, way) in CORE_EXHIBITS.items():
        case = Case(spanning(variants(template)[0], way), fixed={"n": 5})
        (tried[name, False],) = harness.compile([case])
        (tried[name, True],) = Harness(Target(faults=(name,))).compile([case])
    return dict(zip(tried, harness.execute(list(tried.values())), strict=True))


@pytest.mark.parametrize("name", CORE_EXHIBITS)
def test_a_kernel_is_clean_without_the_fault_and_fails_with_it(trials, name):
    clean, faulty = trials[name, False], trials[name, True]
    assert clean.was_compared, clean.judgement.reason
    assert clean.finding is None
    assert faulty.finding and faulty.finding.kind == CORE_EXHIBITS[name].kind


@pytest.mark.parametrize("name", CORE_EXHIBITS)
def test_without_one_of_its_conditions_a_fault_changes_nothing(name):
    _, template, way = CORE_EXHIBITS[name]
    shown, *spared = (spanning(text, way) for text in variants(template))
    assert compiled(shown, name) != compiled(shown)
    assert [cpp(module, name) for module in spared] == [cpp(module) for module in spared]

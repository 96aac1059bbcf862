from collections import Counter
from functools import cache
from itertools import islice

import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.variants import Variants
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.generations import APRIL, AUGUST, EVERY_FORM, unreadable_part
from ptoir.query import fingerprint
from reference.judge import judge
from reference.tally import writes_only_undefined


def variants_of(modules, count, syntax=AUGUST, seen=None):
    variants = Variants(Choices.seeded(1), syntax, seen or {})
    for module in modules:
        variants.note(module)
    return [variants.make() for _ in range(count)]


@cache
def of_generated(arch, syntax):
    choices = Choices.seeded(arch)
    return variants_of([generate(choices, Profile(arch, syntax)).module for _ in range(25)], 70, syntax)


@cache
def of_an_exponential():
    others = {f"variant pto.{name} a3 src dst": 10**6 for name in ("tload", "tstore")}
    made = variants_of([simple_kernel("pto.texp")], 160, seen=others)
    return [(module, judge(module, external=True)) for way, module in made if "texp" in way]


def test_one_op_meets_every_verdict_and_many_rules():
    assert {judgement.verdict for _, judgement in of_an_exponential()} == {"valid", "invalid", "unspecified"}
    broken = {each.rule for _, judgement in of_an_exponential() for each in judgement.violations}
    assert {"vector-dtype", "operand-dtype", "operand-valid", "vector-loc"} <= broken


def test_a_variant_that_keeps_the_rules_has_a_result_to_compare():
    clean = [judgement for _, judgement in of_an_exponential() if not judgement.violations]
    assert clean and not any(writes_only_undefined(each.expectations) for each in clean)


def test_an_invalid_variant_has_no_other_op_that_could_be_refused_first():
    invalid = [module for module, judgement in of_an_exponential() if judgement.verdict == "invalid"]
    names = {op.name for module in invalid for op in module.walk()}
    assert names - {"arith.constant"} == {"pto.alloc_tile", "pto.texp", "func.return"}


def test_the_forms_that_have_had_the_fewest_come_first():
    first = Counter(way for way, _ in variants_of([simple_kernel("pto.texp")], 12))
    assert first["variant pto.texp a3 src dst"]
    later = variants_of([simple_kernel("pto.texp")], 12, seen={"variant pto.texp a3 src dst": 100})
    assert not any("texp" in way for way, _ in later)


def test_there_is_none_before_an_op_is_shown():
    assert variants_of([], 1) == [None]


@pytest.mark.parametrize(("arch", "syntax"), [("a3", APRIL), ("a5", AUGUST)], ids=["a3", "a5"])
def test_they_are_readable_and_the_builtin_compiler_agrees_with_their_verdicts(arch, syntax):
    modules = [module for _, module in of_generated(arch, syntax)]
    assert len(set(map(fingerprint, modules))) > 0.9 * len(modules)
    assert not any(unreadable_part(module, syntax) for module in modules)
    trials = Harness(Target()).run(map(Case, modules), build=False)
    assert [each.finding for each in trials if each.finding] == []


@pytest.mark.parametrize(
    ("syntax", "has_some"), [(AUGUST, True), (EVERY_FORM, False)], ids=["ptoas", "builtin"]
)
def test_only_a_campaign_on_a_ptoas_has_them(syntax, has_some):
    ways = (case.way for case in islice(supply(SupplySpec("1", "a3", syntax)), 20))
    assert any(way.startswith("variant") for way in ways) == has_some

import itertools
import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate, recipes, weights
from ptoir.dialect import DATA_FAMILIES, OPS, PRE_QUANT_MODES, ROUND_MODES
from ptoir.generations import APRIL, AUGUST, unreadable_part
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.query import places_own_flags
from ptoir.types import ARCHS
from reference import rules
from reference.judge import judge
from reference.tally import tally

FUZZED_POLICIES = {"quant-spelling", "while-placement", "blocks-placement", "helper-query"}
"""What ptoas refuses on purpose and the builtin compiler must get right."""
ONLY_FOR_PTOAS = {"fused-lowering"}
"""What ptoas need not lower to C++, and the builtin compiler does."""


def generated(seed, **settings):
    return generate(Choices.seeded(seed), Profile(**{"arch": ARCHS[seed % 2], **settings}))


@cache
def samples():
    return [generated(seed) for seed in range(500)]


@cache
def judgements(external=False):
    return [judge(each.module, external=external, suggestions=each.suggestions) for each in samples()[:60]]


def text(sample):
    return print_module(sample.module, sample.syntax)


def names(some):
    return {op.name for sample in some for op in sample.module.walk()}


def words(some, attribute):
    return {op.attrs[attribute] for sample in some for op in sample.module.walk() if attribute in op.attrs}


def broken(module, **options):
    return {violation.rule for violation in rules.check(module, **options)}


def test_no_rule_is_broken_but_a_few_policies_and_those_never_for_april():
    for sample in samples():
        allowed = set() if sample.syntax == APRIL else FUZZED_POLICIES | ONLY_FOR_PTOAS
        assert broken(sample.module, external=True) - {"capacity-planning"} <= allowed


def test_every_suggestion_is_a_defined_run():
    for sample, judgement in zip(samples(), judgements(), strict=False):
        assert judgement.verdict == "valid", judgement.reason
        assert len(judgement.expectations) == len(sample.suggestions)


def test_a_program_without_scalars_has_one_run():
    assert {len(sample.suggestions) for sample in samples()} >= {1, 2, 3}
    for sample in samples():
        if not any(isinstance(given, int | float | np.ndarray) for given in sample.suggestions[0].values()):
            assert len(sample.suggestions) == 1


def test_nearly_every_op_is_run_by_some_suggestion():
    written = run = 0
    for sample, judgement in zip(samples(), judgements(), strict=False):
        written += len(list(sample.module.walk()))
        run += len(frozenset().union(*(each.executed for each in judgement.expectations)))
    assert run / written > 0.97


def test_outputs_are_comparable_against_an_external_target():
    written, compared = tally([each for judgement in judgements(True) for each in judgement.expectations])
    assert compared / written > 0.93


def test_programs_survive_printing_and_parsing():
    for sample in samples()[:25]:
        assert print_module(parse(text(sample)), sample.syntax) == text(sample)


def test_every_rounding_is_reached():
    # Only f32 to f16 rounds to odd.
    favoured = {"conversions": 200, "pto.tcvt": 2000, "f32": 200, "f16": 300}
    favoured |= dict.fromkeys(
        ("contention", "cube", "aimed-tcvt", "bf16", "int8", "int16", "int32", "int64"), 0
    )
    some = (generated(seed, weights=favoured) for seed in range(1000))
    missing = set(ROUND_MODES) - words(samples(), "rmode")
    assert any(not (missing := missing - words([each], "rmode")) for each in some)


def test_every_pre_quant_mode_is_reached():
    favoured = {"cube": 1000, "micro-ops": 1000, "mixed": 0, "fp8-products": 0, "contention": 0}
    some = [generated(seed, arch="a5", syntax=AUGUST, weights=favoured) for seed in range(250)]
    assert words(some, "pre_quant") == set(PRE_QUANT_MODES)


def test_programs_have_a_moderate_size():
    data_ops = sum(OPS[op.name].family in DATA_FAMILIES for each in samples() for op in each.module.walk())
    assert 10 <= data_ops / len(samples()) <= 14


def test_there_is_one_kernel_whose_arguments_have_distinct_names():
    for sample in samples():
        (kernel,) = sample.module.kernels
        assert kernel.name == "kernel"
        assert len({arg.name for arg in kernel.args}) == len(kernel.args)


def test_every_flag_is_awaited_at_once():
    flagged = [sample for sample in samples() if places_own_flags(sample.module)]
    assert flagged
    for sample in flagged:
        ops = list(sample.module.walk())
        sets = [(at + 1, op.attrs) for at, op in enumerate(ops) if op.name == "pto.set_flag"]
        assert sets == [(at, op.attrs) for at, op in enumerate(ops) if op.name == "pto.wait_flag"]


def test_the_same_choices_give_the_same_program_and_runs():
    for seed in range(30):
        again = generated(seed)
        assert text(again) == text(samples()[seed])
        assert repr(again.suggestions) == repr(samples()[seed].suggestions)


def test_a_program_suits_its_syntax():
    assert {sample.syntax for sample in samples()} == {APRIL, AUGUST}
    for sample in samples():
        assert unreadable_part(sample.module, sample.syntax) is None


@pytest.mark.parametrize("syntax", [APRIL, AUGUST])
def test_the_profile_sets_arch_and_syntax(syntax):
    for seed in range(10):
        sample = generated(seed, arch="a5", syntax=syntax)
        assert (sample.module.arch, sample.syntax) == ("a5", syntax)


def test_excluded_ops_are_left_out():
    excluded = frozenset({"pto.tadd", "pto.tmatmul.acc", "pto.subset", "scf.if", "arith.muli", "pto.barrier"})
    some = [generated(seed, excluded=excluded) for seed in range(100)]
    assert names(some).isdisjoint(excluded)
    assert all(
        names([each]) & {"pto.alloc_tile", "pto.alloc_multi_tile", "pto.store_scalar"} for each in some
    )


def test_a_profile_that_allows_nothing_gives_an_empty_kernel():
    assert names([generated(0, excluded=frozenset(OPS) - {"func.return"})]) == {"func.return"}


def test_weights_favour_and_silence_toggles_and_ops():
    chosen = {"cube": 0, "mixed": 0, "elementwise": 200, "pto.tmul": 0, "pto.texp": 2000}
    some = [generated(seed, weights=chosen) for seed in range(60)]
    assert names(some).isdisjoint({"pto.tmatmul", "pto.tmul"})
    usual = [generated(seed, weights=chosen | {"pto.texp": 100}) for seed in range(60)]
    with_texp = [sum("pto.texp" in names([each]) for each in programs) for programs in (some, usual)]
    assert with_texp[0] > 2 * with_texp[1]


def test_a_profile_can_be_sent_to_a_worker():
    profile = Profile("a5", APRIL, frozenset({"pto.texp"}), {"cube": 50})
    assert pickle.loads(pickle.dumps(profile)) == profile


@pytest.mark.parametrize("arch", ARCHS)
def test_choices_of_zero_give_a_small_valid_program(arch):
    sample = generate(Choices(lambda _: 0), Profile(arch))
    judgement = judge(sample.module, suggestions=sample.suggestions)
    assert judgement.verdict == "valid"
    assert tally(judgement.expectations).compared > 0
    assert len(list(sample.module.walk())) < 30


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 1 << 16), min_size=1, max_size=30), st.sampled_from(ARCHS))
def test_any_repeating_choices_give_a_valid_program(pattern, arch):
    endless = itertools.cycle(pattern)
    sample = generate(Choices(lambda bound: -next(endless) % bound), Profile(arch))
    assert broken(sample.module) <= FUZZED_POLICIES


def test_every_recipe_has_a_weight_and_needs_known_toggles():
    assert set(recipes.functions()) == set(weights.RECIPES)
    assert {need for row in weights.RECIPES.values() for need in row.needs} <= set(weights.TOGGLES)

from collections import Counter
from functools import cache
from itertools import count, islice

import pytest

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import cores, generate
from ptofuzz.programs.generate.profile import Profile
from ptofuzz.programs.near_misses import MUTATIONS, WAYS, Breaker, near_miss
from ptoir.generations import APRIL, AUGUST, EVERY_FORM, unreadable_part
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.types import ARCHS
from reference.rules import INVALIDATING, RULES, check
from tests.op_examples import favouring
from tests.ptofuzz.programs.spanning import spanning


@cache
def generated(seed, syntax=EVERY_FORM):
    return generate(Choices.seeded(seed), Profile(arch=ARCHS[seed % 2], syntax=syntax)).module


@cache
def of_each_recipe(seed):
    return favouring(seed).module


def break_rule(module, rule, choices):
    """Return a near miss for one rule, if a few attempts find it."""
    breaker = Breaker(module, choices, APRIL)
    return next(filter(None, map(breaker.attempt, choices.shuffled(MUTATIONS[rule]))), None)


def has_pto_op(module):
    return any(op.name.startswith("pto.") for op in module.walk())


def invalidating(module):
    return {violation.rule for violation in check(module) if violation.grade in INVALIDATING}


def test_every_rule_that_invalidates_has_a_mutation():
    assert set(MUTATIONS) == {rule.name for rule in RULES.values() if rule.grade in INVALIDATING}


@pytest.mark.parametrize("rule", MUTATIONS)
def test_each_rule_is_broken_alone_and_stays_so_as_text(rule):
    is_for_cores = all(name in cores.OPS for each in MUTATIONS[rule] for name in each.ops)
    programs = (spanning(seed).module if is_for_cores else of_each_recipe(seed) for seed in range(1500))
    mutants = (break_rule(module, rule, Choices.seeded(seed)) for seed, module in enumerate(programs))
    mutant = next(filter(None, mutants))
    text = print_module(mutant, AUGUST if unreadable_part(mutant, APRIL) else APRIL)
    assert invalidating(parse(text, mutant.arch)) == {rule}


def test_near_misses_are_varied_and_keep_their_generation():
    broken = Counter()
    # A kernel that only calls declarations has no rule to break.
    seeds = (seed for seed in count() if has_pto_op(generated(seed, APRIL)))
    for seed in islice(seeds, 300):
        mutant = near_miss(generated(seed, APRIL), Choices.seeded(seed))
        assert unreadable_part(mutant, APRIL) is None
        (rule,) = invalidating(mutant)
        broken[rule] += 1
    assert len(broken) >= 35
    assert max(broken.values()) <= 60


def test_a_near_miss_within_a_helper_keeps_its_calls_whole():
    tile = "!pto.tile_buf<vec, 8x8xf32>"
    module = parse(f"""
    func.func private @fill(%t: {tile}, %x: f32) {{
      pto.texpands ins(%x : f32) outs(%t : {tile})
      pto.tadds ins(%t, %x : {tile}, f32) outs(%t : {tile})
      return
    }}
    func.func @k(%x: f32) {{
      %t = pto.alloc_tile : {tile}
      func.call @fill(%t, %x) : ({tile}, f32) -> ()
      return
    }}""")
    for seed in range(40):
        assert invalidating(parse(print_module(near_miss(module, Choices.seeded(seed), AUGUST), AUGUST)))


def test_a_ring_with_one_lowered_end_stays_broken_as_text():
    module = parse("""
    module attributes {pto.target_arch = "a5"} {
      func.func @aic() attributes {pto.kernel_kind = #pto.kernel_kind<cube>} {
        %at = pto.import_reserved_buffer {name = "c2v", peer_func = @aiv} -> i32
        %ring = pto.initialize_l2l_pipe {dir_mask = 1, slot_size = 64, slot_num = 1} (%at : i32) -> !pto.pipe
        return
      }
      func.func @aiv() attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
        %at = pto.reserve_buffer
          {name = "c2v", size = 64, location = #pto.address_space<vec>, auto = true} -> i32
        pto.aiv_initialize_pipe {dir_mask = 1, slot_size = 64, slot_num = 1} (c2v_consumer_buf = %at : i32)
        return
      }
    }""")
    mutants = filter(None, map(Breaker(module, Choices.seeded(0), AUGUST).attempt, MUTATIONS["ring-ends"]))
    assert {frozenset(invalidating(parse(print_module(each, AUGUST)))) for each in mutants} == {
        frozenset({"ring-ends"})
    }


def test_the_simplest_choices_give_a_near_miss():
    assert len(invalidating(near_miss(generated(0), Choices(lambda bound: 0)))) == 1


def test_an_empty_kernel_has_none():
    assert near_miss(parse("func.func @empty() { return }"), Choices.seeded(0)) is None


def test_a_way_that_has_fallen_behind_is_rare():
    breaker, times = Breaker(generated(3), Choices.seeded(0), AUGUST), Counter()
    assert breaker.choose(times, only_rare=True) is None
    way, _ = breaker.choose(times)
    times.update({each: 100 for each in WAYS if each != way})
    assert breaker.choose(times, only_rare=True)[0] == way


def test_a_rule_is_also_broken_beside_a_run_time_size():
    def loaded_sizes(module):
        return [size for op in module.walk() if op.name == "pto.tload" for size in op["dst"].tile.valid]

    module = next(each for each in map(generated, range(99)) if all(loaded_sizes(each) or [None]))
    mutants = filter(None, (break_rule(module, "load-window", Choices.seeded(seed)) for seed in range(40)))
    assert any(None in loaded_sizes(mutant) for mutant in mutants)

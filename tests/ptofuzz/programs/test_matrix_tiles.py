"""Generated, mutated and broken programs against the pitch of left, right and acc tiles."""

from dataclasses import replace
from functools import cache

import pytest

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.flow import SUB_TILES, Flow
from ptofuzz.programs.edit.retype import map_tiles
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.mutate import mutate_once, shapes
from ptofuzz.programs.near_misses import MUTATIONS, Breaker
from ptofuzz.reduce.size import size_of
from ptoir.generations import AUGUST
from ptoir.rewrite import map_functions
from ptoir.types import ARCHS
from reference.judge import judge
from reference.rules import check

WEIGHTS = {"cube": 400, "micro-ops": 0, "matrix-subtiles": 200, "contention": 0}


@cache
def samples():
    return [generate(Choices.seeded(seed), Profile(ARCHS[seed % 2], weights=WEIGHTS)) for seed in range(120)]


def breaks_pitch(module):
    return any(violation.rule == "matrix-pitch" for violation in check(module))


def without_compact(module, loc):
    def change(tile):
        return replace(tile, compact=0) if tile.loc == loc else tile

    return map_functions(module, lambda function: map_tiles(Flow(function), change))


def assert_every_run_is_defined(sample):
    judgement = judge(sample.module, suggestions=sample.suggestions)
    assert judgement.verdict == "valid", judgement.reason
    assert len(judgement.expectations) == len(sample.suggestions)


@pytest.mark.parametrize("loc", ["left", "right", "acc"])
def test_valid_programs_rely_on_compact_in_each_space(loc):
    reliant = [sample for sample in samples() if breaks_pitch(without_compact(sample.module, loc))]
    assert reliant
    for sample in reliant[:4]:
        assert_every_run_is_defined(sample)
        assert size_of(without_compact(sample.module, loc)) < size_of(sample.module)


@pytest.mark.parametrize("loc", ["left", "right", "acc"])
def test_valid_programs_multiply_sub_tiles_of_each_space(loc):
    def has_one(sample):
        return any(op.name in SUB_TILES and op.result.tile.loc == loc for op in sample.module.walk())

    found = list(filter(has_one, samples()))
    assert found
    for sample in found[:4]:
        assert_every_run_is_defined(sample)


@pytest.mark.parametrize("mutator", [shapes.pad_shape, shapes.shrink_valid], ids=lambda each: each.__name__)
def test_a_mutant_with_short_lines_becomes_compact(mutator):
    plain = (
        generate(Choices.seeded(seed), Profile(ARCHS[seed % 2], weights=WEIGHTS | {"compact": 0})).module
        for seed in range(60)
    )
    mutants = [mutate_once(module, Choices.seeded(seed), {mutator: 1}) for seed, module in enumerate(plain)]
    mutants = list(filter(None, mutants))
    assert not any(map(breaks_pitch, mutants))
    assert any(
        breaks_pitch(without_compact(each, loc)) for each in mutants for loc in ("left", "right", "acc")
    )


@pytest.mark.parametrize("mutation", MUTATIONS["matrix-pitch"], ids=lambda each: each.change.__name__)
def test_near_misses_misread_each_operand(mutation):
    mutants = (
        Breaker(sample.module, Choices.seeded(seed), AUGUST).attempt(mutation)
        for seed, sample in enumerate(samples()[:30])
    )
    messages = [each.message for mutant in mutants if mutant for each in check(mutant)]
    for role in ("lhs", "rhs", "src"):
        assert any(f"steps through {role}" in message for message in messages)


def test_accumulators_are_read_in_part_by_every_way():
    """Such a read steps by more rows than it takes, which a read of all that a product wrote never does."""
    ways = set()
    favoured = {"cube": 400, "micro-ops": 0, "part-of-product": 5000, "mixed": 600}
    for seed in range(60):
        sample = generate(Choices.seeded(seed), Profile("a5", AUGUST, weights=favoured))
        flow = Flow(sample.module.kernels[0])
        cut = {op.result: op.name for op in flow.named("pto.subview") if op["src"].tile.loc == "acc"}
        cut |= {op["src"]: op.name for op in flow.named("pto.set_validshape")}
        for op in flow.named("pto.tmov", "pto.tstore"):
            way = cut.get(op["src"]), op["dst"].tile.loc if op.name == "pto.tmov" else "gm"
            if way[0] and op["src"].tile.loc == "acc" and way not in ways:
                ways.add(way)
                assert_every_run_is_defined(sample)
    assert ways == {
        *(("pto.subview", space) for space in ("gm", "mat", "vec")),
        *(("pto.set_validshape", space) for space in ("gm", "mat")),
    }

import pytest

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.well_formed import is_well_formed
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.mutate import (
    CONTENDING,
    MUTATORS,
    addresses,
    aliases,
    elements,
    mutant_suggestions,
    mutate,
    mutate_once,
    shapes,
    structure,
)
from ptofuzz.programs.near_misses import near_miss
from ptoir.generations import unreadable_part
from ptoir.parser import parse, parse_file
from ptoir.printer import print_module
from ptoir.query import literals, places_own_flags
from ptoir.types import ARCHS
from reference.judge import judge
from reference.rules import check
from reference.tally import tally
from tests.labelled import CASES
from tests.op_examples import examples

MUTANTS = 16


def tile(rows, cols, blayout="row_major"):
    return (
        f"!pto.tile_buf<loc=vec, dtype=f32, rows={rows}, cols={cols}, v_row={rows}, v_col={cols}, "
        f"blayout={blayout}, slayout=none_box, fractal=512, pad=0>"
    )


WIDE, COLUMN, ROW = tile(16, 32), tile(16, 1, "col_major"), tile(1, 16)
VIEW, WINDOW = "!pto.tensor_view<?x?xf32>", "!pto.partition_tensor_view<16x32xf32>"

# As in a model kernel, %sums and %row are two names for one address, and the tiles lie back to back.
ALIASING = parse(f"""
func.func @scale_rows(%src: !pto.ptr<f32>, %dst: !pto.ptr<f32>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %at0 = arith.constant 0 : i64
  %at2048 = arith.constant 2048 : i64
  %at4096 = arith.constant 4096 : i64
  %in = pto.make_tensor_view %src, shape = [%c16, %c32], strides = [%c32, %c1] : {VIEW}
  %out = pto.make_tensor_view %dst, shape = [%c16, %c32], strides = [%c32, %c1] : {VIEW}
  %from = pto.partition_view %in, offsets = [%c0, %c0], sizes = [%c16, %c32] : {VIEW} -> {WINDOW}
  %into = pto.partition_view %out, offsets = [%c0, %c0], sizes = [%c16, %c32] : {VIEW} -> {WINDOW}
  %x = pto.alloc_tile addr = %at0 : {WIDE}
  %tmp = pto.alloc_tile addr = %at2048 : {WIDE}
  %sums = pto.alloc_tile addr = %at4096 : {COLUMN}
  %row = pto.alloc_tile addr = %at4096 : {ROW}
  pto.tload ins(%from : {WINDOW}) outs(%x : {WIDE})
  pto.trowmax ins(%x, %tmp : {WIDE}, {WIDE}) outs(%sums : {COLUMN})
  pto.tabs ins(%row : {ROW}) outs(%row : {ROW})
  pto.trowexpandmul ins(%x, %sums : {WIDE}, {COLUMN}) outs(%x : {WIDE})
  pto.tstore ins(%x : {WIDE}) outs(%into : {WINDOW})
  return
}}
""")


@pytest.fixture(scope="module")
def samples():
    return [generate(Choices.seeded(seed), Profile(ARCHS[seed % 2])) for seed in range(120)]


def assert_mostly_valid_and_compared(judgements):
    valid = [each for each in judgements if each.verdict == "valid"]
    assert len(valid) >= 0.75 * len(judgements) > 0, [each.reason for each in judgements]
    tallies = [tally(each.expectations) for each in valid]
    assert sum(compared >= 0.9 * written for written, compared in tallies) >= 0.75 * len(valid)


@pytest.mark.parametrize("mutator", MUTATORS, ids=lambda mutator: mutator.__name__)
def test_each_mutator_changes_generated_programs_and_keeps_them_valid(mutator, samples):
    judgements = []
    for seed, sample in enumerate(samples):
        if len(judgements) < MUTANTS and (
            mutant := mutate_once(sample.module, Choices.seeded(seed), {mutator: 1})
        ):
            assert print_module(mutant) != print_module(sample.module)
            assert is_well_formed(mutant.kernels[0])
            judgements.append(judge(mutant, suggestions=sample.suggestions[:1]))
    assert_mostly_valid_and_compared(judgements)


def broken_rules(module):
    return {violation.rule for violation in check(module) if violation.grade != "policy"}


def test_no_op_keeps_a_program_from_being_mutated_within_the_rules():
    modules = dict.fromkeys(sample.module for sample in examples().values())
    # Mutators change the tiles and windows of a kernel's own ops, and leave called functions alone.
    parents = [each for each in modules if Flow(each.kernels[0]).named("pto.tload", "pto.tstore")]
    mutants = [mutate(parent, Choices.seeded(seed)) for seed, parent in enumerate(parents)]
    broken = [
        rule
        for parent, mutant in zip(parents, mutants, strict=True)
        for rule in broken_rules(mutant or parent) - broken_rules(parent)
    ]
    assert len(broken) + mutants.count(None) <= len(mutants) // 50, broken


def test_mutants_of_written_kernels_are_valid():
    parents = [parse_file(case.path) for case in CASES.values() if case.expect == "valid"]
    mutants = (mutate(parent, Choices.seeded(seed)) for seed, parent in enumerate(parents * 2))
    assert_mostly_valid_and_compared([judge(mutant) for mutant in mutants if mutant])


def test_mutants_of_mutants_are_valid(samples):
    judgements = []
    for seed, sample in enumerate(samples[:10]):
        module, choices = sample.module, Choices.seeded(seed)
        for _ in range(6):
            module = mutate(module, choices) or module
        judgements.append(judge(module, suggestions=sample.suggestions))
    assert_mostly_valid_and_compared(judgements)


def test_a_mutant_keeps_its_arguments_and_its_syntax_and_follows_from_its_seed(samples):
    for seed, sample in enumerate(samples[:30]):
        mutant, again = (mutate(sample.module, Choices.seeded(seed), sample.syntax) for _ in range(2))
        old, new = ([arg.name for arg in each.kernels[0].args] for each in (sample.module, mutant))
        assert new[: len(old)] == old
        assert unreadable_part(mutant, sample.syntax) is None
        assert print_module(parse(print_module(mutant, sample.syntax))) == print_module(again)


def test_an_invalid_parent_raises_nothing(samples):
    for seed, sample in enumerate(samples[:40]):
        broken = near_miss(sample.module, Choices.seeded(seed))
        for mutator in MUTATORS:
            mutant = mutate_once(broken, Choices.seeded(seed), {mutator: 1})
            assert mutant is None or is_well_formed(mutant.kernels[0])


@pytest.mark.parametrize("text", ["func.func @empty() {\n return\n}", "func.func private @declared()"])
def test_there_is_no_mutant_of_nothing(text):
    assert mutate(parse(text), Choices.seeded(0)) is None


def tiles_by_name(module):
    numbers = literals(module.kernels[0])
    allocations = (op for op in module.walk() if op.name == "pto.alloc_tile")
    return {op.result.name: (op.result.tile, numbers[op["addr"]]) for op in allocations}


@pytest.mark.parametrize("mutator", [shapes.pad_shape, shapes.shrink_valid, elements.change_element])
@pytest.mark.parametrize("seed", range(4))
def test_names_for_one_address_change_together(mutator, seed):
    mutant = mutate_once(ALIASING, Choices.seeded(seed), {mutator: 1})
    tiles = tiles_by_name(mutant)
    (sums, sums_at), (row, row_at) = tiles["sums"], tiles["row"]
    assert (sums_at, sums.element, sums.shape, sums.valid) == (
        row_at,
        row.element,
        row.shape[::-1],
        row.valid[::-1],
    )
    written, compared = tally(judge(mutant).expectations)
    assert compared == written > 0


def test_a_tile_that_grows_pushes_its_neighbours_up():
    tiles = tiles_by_name(mutate_once(ALIASING, Choices.seeded(0), {shapes.pad_shape: 1}))
    rows, cols = tiles["x"][0].shape
    assert tiles["tmp"][1] == 4 * rows * cols > 2048
    assert tiles["sums"][1] == 8 * rows * cols


def test_addresses_that_carry_data_are_not_left_to_the_planner():
    assert mutate_once(ALIASING, Choices.seeded(0), {addresses.switch_level: 1}) is None


def test_the_launches_of_a_mutant_take_a_new_loop_zero_one_and_two_times():
    mutant = mutate_once(ALIASING, Choices.seeded(0), {structure.wrap_in_loop: 1})
    launches = mutant_suggestions(ALIASING, [{}], mutant, Choices(lambda _: 0))
    assert [min(launch["knob0"], 2) for launch in launches] == [2, 0, 1]


def test_a_program_with_its_own_flags_keeps_its_structure(samples):
    flagged = [each.module for each in samples if places_own_flags(each.module)]
    movers = {each: 1 for each in CONTENDING if each.__module__ in (structure.__name__, aliases.__name__)}
    assert flagged and not any(mutate_once(module, Choices.seeded(0), movers) for module in flagged)

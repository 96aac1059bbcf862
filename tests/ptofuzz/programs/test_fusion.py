"""The chains that a compiler may fuse."""

import shlex
from functools import cache
from itertools import groupby

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.targets.compiler import Job
from ptofuzz.targets.target import Target
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.generations import AUGUST
from reference.judge import judge
from reference.results import Knowledge
from reference.rules.rule import pto
from reference.tally import TIGHT_BOUND, count, tally

FUSABLE = pto(
    "tadd tsub tmul tdiv tmax tmin tadds tsubs tmuls tdivs tmaxs tmins texp texpands "
    "trowexpandsub trowexpandmul trowexpanddiv trowsum trowmax trowmin tcolsum tcolmax tcolmin"
)
"""What ptoas 0.60 plans for fusion."""
LEAST_INPUT = 0.5
FAVOURED = {
    "fusable-chains": 1000,
    "fusable-chain": 10**5,
    "cube": 0,
    "mixed": 0,
    "own-flags": 0,
    "contention": 0,
}


@cache
def sample_of(seed):
    return generate(Choices.seeded(seed), Profile("a5", AUGUST, weights=FAVOURED))


def samples():
    return [*map(sample_of, range(100))]


def fusable_ops():
    return [op for sample in samples() for op in sample.module.walk() if op.name in FUSABLE]


def shape_of(block):
    """Return the block's data ops as runs: how many are fusable, and minus how many are not."""
    names = (op.name for op in block.ops if OPS[op.name].family in DATA_FAMILIES)
    return [len(list(run)) * (1 if fuses else -1) for fuses, run in groupby(names, FUSABLE.__contains__)]


def widest_bound(expectations):
    ranges = (known for each in expectations for buffer in each.buffers.values() for known in buffer.ranges)
    bounded = ((known, known.knowledge == Knowledge.BOUNDED) for known in ranges if known.low is not None)
    return max((known.high[where] - known.low[where]).max(initial=0) for known, where in bounded)


def writes_through(name, module):
    aliases = {op.result for op in module.walk() if op.name == name}
    return any(op["dst"] in aliases for op in module.walk() if op.name in FUSABLE)


def test_chains_are_defined_and_compared():
    for sample in samples()[:20]:
        judgement = judge(sample.module, external=True, suggestions=sample.suggestions)
        assert len(judgement.expectations) == len(sample.suggestions), judgement.reason
        written, compared = tally(judgement.expectations)
        assert written > 0 == count(judgement.expectations, Knowledge.UNDEFINED)
        # Where a difference cancels, the tally has no magnitude to hold the bounds against. The inputs have.
        assert compared == written or widest_bound(judgement.expectations) <= TIGHT_BOUND * LEAST_INPUT


def test_chains_have_every_fusable_op_also_in_place_and_through_an_alias():
    assert {op.name for op in fusable_ops()} == set(FUSABLE)
    assert any(op.operands.count(op["dst"]) > 1 for op in fusable_ops())
    for name in pto("subview treshape"):
        # About one program in a hundred does, so the search goes on until it meets one.
        assert any(writes_through(name, sample_of(seed).module) for seed in range(600))


def test_a_loop_holds_two_chains_with_one_other_op_between():
    loops = (op for sample in samples() for op in sample.module.walk() if op.name == "scf.for")
    shapes = [shape_of(loop.regions[0]) for loop in loops]
    assert any(len(runs) > 2 and runs[1] == -1 and min(runs[0], runs[2]) >= 2 for runs in shapes)


def test_ptoas_marks_last_uses_in_most_of_them(ptoas_060):
    flags = ("--pto-arch=a5", "--enable-op-fusion")
    compiler = Target(tuple(shlex.split(ptoas_060)), ptoas_flags=flags).compiler()
    codes = [compiler.compile(Job(sample.module)).compilation.cpp for sample in samples()[:20]]
    assert sum("last_use" in code for code in codes) > 10

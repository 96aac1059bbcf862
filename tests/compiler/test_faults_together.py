"""Planted faults that are given together are all in effect, or are refused."""

import re
from itertools import combinations, permutations

import pytest

from compiler.faults import FAULTS, plant
from compiler.pipeline import Pipeline
from compiler.runner import Runner
from compiler.runner.toolchain import SHIM
from ptofuzz.cli.compile import compile_main
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target

RIVALS = [
    ("gm-unsynced", "back-edge-unsynced", "the pass insert-sync"),
    ("gap-too-small", "alias-not-live", "the pass plan-memory"),
    ("store-attributes-dropped", "padded-dn-inferred-nd", "the pass infer-layouts"),
    ("operands-unchecked", "operands-need-same-shape", "the rule operand-valid"),
    ("ties-away", "round-twice", "the shim's rounding"),
]


def _changes(pipeline):
    """Each rule and pass that is not the clean one, and each wrapper around an emitter."""
    clean = Pipeline()
    checks = {name: rule.check for name, rule in pipeline.rules.items()}
    found = [(name, checks.get(name)) for name, rule in clean.rules.items() if checks.get(name) != rule.check]
    found += [(name, run) for name, run in pipeline.passes.items() if run is not clean.passes[name]]
    for name, emit in pipeline.emitters.items():
        while emit is not clean.emitters[name]:
            found.append((name, emit.func))
            (emit,) = emit.args
    return found


def test_any_two_faults_are_both_planted_in_one_order_or_refused():
    alone = {name: set(_changes(plant([name]))) for name in FAULTS}
    planted = 0
    for first, second in combinations(FAULTS, 2):
        try:
            both = _changes(plant([first, second]))
        except ValueError:
            assert dict(alone[first]).keys() & dict(alone[second]).keys()
        else:
            assert set(both) == alone[first] | alone[second]
            assert both == _changes(plant([second, first]))
            planted += 1
    assert planted


def test_a_fault_given_twice_is_planted_once():
    for name in FAULTS:
        assert _changes(plant([name, name])) == _changes(plant([name]))


@pytest.mark.parametrize(("first", "second", "part"), RIVALS)
def test_faults_that_replace_one_part_are_refused_by_name(first, second, part):
    for faults in permutations((first, second)):
        with pytest.raises(UsageError, match=f"both replace {part}") as refusal:
            Target(faults=faults)
        assert first in str(refusal.value) and second in str(refusal.value)


def test_the_shim_refuses_exactly_the_faults_that_share_a_seam():
    seams = dict(re.findall(r'\{"([\w-]+)", \[\] \{ seams\.(\w+)', (SHIM / "runtime/faults.cpp").read_text()))
    assert len(set(seams.values())) > 1
    for pair in permutations(seams, 2):
        if seams[pair[0]] == seams[pair[1]]:
            with pytest.raises(ValueError, match="both replace"):
                Runner(faults=pair)
        else:
            assert Runner(faults=pair).faults == pair


def test_the_compile_command_refuses_them_as_bad_usage(capsys):
    with pytest.raises(SystemExit, match="1"):
        compile_main(["kernel.pto", "--inject", "gm-unsynced", "--inject", "back-edge-unsynced"])
    assert "both replace the pass insert-sync" in capsys.readouterr().err

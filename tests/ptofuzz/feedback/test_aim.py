from collections import Counter
from itertools import islice

import pytest

from oracles.kinds import KINDS
from ptofuzz.cli.aims import aim_of
from ptofuzz.execute.trial import Case
from ptofuzz.feedback import aim as aim_module
from ptofuzz.feedback.aim import NO_AIM, Aim
from ptofuzz.feedback.leanings import LEANINGS
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate, weights
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.configuration import varied_options
from ptoir.dialect import OPS
from ptoir.generations import EVERY_FORM
from ptoir.query import op_names
from ptoir.types import ARCHS
from reference.rules import INVALIDATING, check


def supplied(aim, count, **more):
    return list(islice(supply(SupplySpec("1", "a5", EVERY_FORM, aim=aim, **more)), count))


def test_every_program_has_one_of_the_ops_and_each_op_has_its_share():
    aim = Aim(("pto.tmul", "pto.tmatmul.acc"))
    parents = tuple(Case(generate(Choices.seeded(seed), Profile("a5")).module) for seed in range(3))
    cases = supplied(aim, 50, parents=parents, suspects=frozenset({"pto.tmul"}))
    counts = Counter(op for case in cases if not case.way for op in op_names(case.module))
    assert all(op_names(case.module).intersection(aim.ops) for case in cases)
    assert min(counts[op] for op in aim.ops) >= 10


def test_an_op_that_needs_a_suspect_gets_it():
    cases = supplied(Aim(("pto.wait_flag",), ("race",)), 3, suspects=frozenset({"pto.set_flag"}))
    assert all("pto.wait_flag" in op_names(case.module) for case in cases)


def test_near_misses_break_a_rule_at_the_op():
    missed = [case for case in supplied(Aim(("pto.tcvt",)), 25) if case.way]
    at = [{it.op.name for it in check(case.module) if it.grade in INVALIDATING} for case in missed]
    assert sum("pto.tcvt" in names for names in at) > len(at) / 2 > 2


def test_an_op_of_one_arch_gets_as_many_programs_as_an_op_of_both(monkeypatch):
    able = {"both": ["a3", "a5"], "one": ["a5"]}
    monkeypatch.setattr(aim_module, "archs_with", lambda op, archs, syntax: able[op])
    turns, shares = Aim(tuple(able)).turns(ARCHS, EVERY_FORM), Counter()
    for arch, aim in turns:
        assert all(arch in able[op] for op in aim.ops)
        for op in aim.ops:
            shares[op] += 1 / len(aim.ops) / len(turns)
    assert shares == pytest.approx({"both": 0.5, "one": 0.5})


def test_kinds_set_the_share_of_near_misses():
    aims = Aim(kinds=("race",)), NO_AIM, Aim(kinds=("verifier-escape",))
    none, usual, many = (sum(bool(case.way) for case in supplied(aim, 36)) for aim in aims)
    assert none == 0 < usual < 20 < many


def test_every_kind_has_a_leaning_and_each_names_only_what_exists():
    assert LEANINGS.keys() == KINDS.keys()
    for leaning in LEANINGS.values():
        assert leaning.weights.keys() <= weights.TOGGLES.keys()
        assert leaning.options.keys() <= set(varied_options())


def test_names_may_be_spelled_in_the_usual_ways():
    spelled = ["tadd, pto.tadd,TADD", "TMATMUL_ACC TMatmulAccOp", "for", "set-flag", "pto.load", "bitcast"]
    meant = "pto.tadd", "pto.tmatmul.acc", "scf.for", "pto.set_flag", "pto.load_scalar", "pto.bitcast"
    assert aim_of(spelled, ["Race,bad_cpp"]) == Aim(meant, ("race", "bad-cpp"))
    assert aim_of(list(OPS), None).ops == tuple(OPS)


@pytest.mark.parametrize(
    ("ops", "kinds", "words"),
    [
        (["tadd,tcvtt"], None, "no op 'tcvtt'; did you mean pto.tcvt"),
        (None, ["races"], "did you mean race?"),
        ([","], None, "got none"),
    ],
)
def test_a_wrong_name_is_refused(ops, kinds, words):
    with pytest.raises(UsageError, match=words):
        aim_of(ops, kinds)

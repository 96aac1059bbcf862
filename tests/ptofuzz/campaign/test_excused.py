"""What a run does not hold against the compiler: ignored bugs, and those that OLD has too."""

from ptofuzz.execute.harness import Harness
from ptofuzz.store import State
from ptofuzz.support.ignoring import Ignore
from ptofuzz.targets.target import Target

LAX = "subset-may-grow"


def test_a_table_ignores_a_new_finding_for_as_long_as_it_stands(night, tmp_path):
    (found,) = night(LAX, ignores=(Ignore("verifier-escape*", "meant"),))["findings"]
    assert (found["state"], found["ignore_reason"]) == ("ignored", "meant")
    with State.read(tmp_path / "state") as state:
        assert state.standing(found["signature"]).status == "new"


def test_a_stored_bug_that_old_has_too_is_neither_reported_nor_fixed(night, tmp_path, monkeypatch):
    monkeypatch.setattr("ptofuzz.campaign.engine.old_harness", Harness)
    (found,) = night(LAX, old=Target())["findings"]
    again = night(LAX, old=Target(faults=(LAX,)))
    assert (again["findings"], again["fixed"]) == ([], [])
    with State.read(tmp_path / "state") as state:
        assert state.standing(found["signature"]).status == "known"

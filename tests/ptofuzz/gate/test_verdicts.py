import json
import shutil

import pytest

from ptofuzz.campaign import planner
from ptofuzz.gate import rulings
from ptofuzz.store import State
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.simple_kernel import simple_kernel
from ptoir.printer import print_module
from tests.compiler.exhibits import EXHIBITS, Exhibit

ESCAPE = "tstore-window-unchecked"


def standings(result):
    return result.has_passed, [bug.standing for bug in result.bugs]


@pytest.fixture
def stored(gate, put_in_corpus, tmp_path):
    """The finding.json of a known finding."""
    put_in_corpus("tstore-window-too-large")
    (bug,) = gate(ESCAPE).bugs
    (tmp_path / "new").rename(tmp_path / "crashes")
    return tmp_path / "crashes" / bug.path.name / "finding.json"


def edit(record, **changes):
    record.write_text(json.dumps(json.loads(record.read_text()) | changes))


def test_a_broken_commit_fails_twice(gate, put_in_corpus, tmp_path):
    put_in_corpus("tstore-window-too-large")
    first, second = gate(ESCAPE), gate(ESCAPE)
    assert standings(first) == standings(second) == (False, ["new"])
    assert first.rows == second.rows
    assert first.bugs[0].record.reduced and (first.bugs[0].path / "repro.pto").exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gate", "new"]


def test_a_known_bug_passes_in_any_program_and_hides_no_other(gate, stored, put_in_corpus):
    put_in_corpus("tstore-window-transposed", "subset-grows")
    result = gate(ESCAPE)
    assert standings(result) == (True, ["known"]) and result.bugs[0].hits == 3
    assert standings(gate(ESCAPE, "subset-may-grow")) == (False, ["known", "new"])


def test_a_bug_that_hits_a_known_reproducer_elsewhere_is_new(gate, stored):
    edit(stored, **{"pass": "another"})
    assert standings(gate(ESCAPE)) == (False, ["new"])


def test_the_name_of_a_finding_that_passes_now_excuses_nothing(gate, stored):
    (stored.parent / "repro.pto").write_text(print_module(simple_kernel()))
    (stored.parent / "inputs.npz").unlink()
    assert standings(gate(ESCAPE)) == (False, ["new"])


def test_a_known_wrong_result_passes_in_another_program_and_another_bug_does_not(gate, tmp_path):
    fault = "subtile-loses-stride"
    first = EXHIBITS[fault]
    second = Exhibit(
        "divergence",
        """
        %a = tile vec, 8x16xf32; load %a 8x16; %s = subset %a[%c0, %c0] 8x8
        %b = tile vec, 8x8xf32; tneg %s -> %b; store %b 8x8
        """,
    )

    def put(name, exhibit):
        (tmp_path / "gate/corpus").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"gate/corpus/{name}.pto").write_text(print_module(exhibit.cases()[0].module))

    put("first", first)
    assert standings(gate(fault)) == (False, ["new"])
    (tmp_path / "new").rename(tmp_path / "crashes")
    put("second", second)
    assert standings(gate(fault)) == (True, ["known"])
    put("atomic", EXHIBITS["store-attributes-dropped"])
    assert standings(gate(fault, "store-attributes-dropped")) == (False, ["known", "new"])


def test_the_baseline_alone_makes_a_return_a_regression(gate, stored):
    assert "1 known findings pass now" in gate().notes[-1]
    gate(updates=True)
    assert standings(gate(ESCAPE)) == (False, ["regression"])
    assert standings(gate(ESCAPE, updates=True)) == standings(gate(ESCAPE)) == (True, ["known"])


def test_the_state_says_what_is_fixed_and_what_is_ignored(gate, stored, tmp_path):
    signature = json.loads(stored.read_text())["signature"]
    with State.open(tmp_path / "state") as state:
        state.mark_fixed(signature, "builtin")
        assert standings(gate(ESCAPE)) == (False, ["regression"])
        state.set_ignored(signature, True)
        assert standings(gate(ESCAPE)) == (True, ["ignored"])


def test_a_regression_by_the_state_can_be_accepted_until_it_is_fixed_again(gate, stored, tmp_path):
    with State.open(tmp_path / "state") as state:
        state.mark_fixed(json.loads(stored.read_text())["signature"], "builtin")
    assert standings(gate(ESCAPE, updates=True)) == standings(gate(ESCAPE)) == (True, ["known"])
    gate(updates=True)
    assert standings(gate(ESCAPE)) == (False, ["regression"])


def test_another_compilers_finding_is_skipped_and_excuses_nothing(gate, stored):
    edit(stored, compiler="ptoas 0.27")
    result = gate(ESCAPE)
    assert standings(result) == (False, ["new"])
    assert (result.rows[0].status, result.rows[0].name) == ("SKIP", stored.parent.name)


def test_a_damaged_finding_is_an_error(gate, stored):
    stored.write_text("{")
    with pytest.raises(UsageError, match=r"finding\.json is damaged"):
        gate()


def test_a_reduction_is_bounded_by_programs_and_its_finding_can_be_known(
    gate, put_in_corpus, tmp_path, monkeypatch
):
    put_in_corpus("subset-runtime-offset")
    with monkeypatch.context() as patch:
        patch.setattr(rulings, "_PROGRAMS_FOR_A_REDUCTION", 1)
        (bug,) = gate("runtime-offset-dynamic-valid").bugs
    assert not bug.record.reduced
    shutil.copytree(tmp_path / "new", tmp_path / "crashes")
    assert standings(gate("runtime-offset-dynamic-valid")) == (True, ["known"])


def test_failures_past_the_limit_of_reductions_still_fail(gate, put_in_corpus, monkeypatch):
    monkeypatch.setattr(rulings, "_MOST_REDUCTIONS", 1)
    put_in_corpus("tstore-window-too-large", "subset-grows")
    result = gate(ESCAPE, "subset-may-grow")
    failing = sorted(row.info.partition(":")[0] for row in result.rows if row.status == "FAIL")
    assert failing == ["new", "not reduced"]


def test_the_programs_depend_on_the_seed_and_not_on_the_jobs(gate, monkeypatch):
    monkeypatch.setattr(planner, "UNTIMED_BATCH", 3)
    monkeypatch.setattr(planner, "_LEAST_AHEAD", 2)
    one, three = (gate(programs=11, jobs=jobs) for jobs in (1, 3))
    assert one == three and one.programs == 11
    assert gate(programs=1).digest != gate(programs=1, seed=2).digest


def test_a_build_older_than_the_fix_has_no_regression(gate, stored, tmp_path, monkeypatch):
    edit(stored, compiler="ptoas 0.27")
    with State.open(tmp_path / "state") as state:
        state.mark_fixed(json.loads(stored.read_text())["signature"], "ptoas 0.61")
    for version, expected in ("ptoas 0.60", (True, ["known"])), ("ptoas 0.61", (False, ["regression"])):
        monkeypatch.setattr("ptofuzz.targets.builtin.Builtin.version", version)
        assert standings(gate(ESCAPE)) == expected

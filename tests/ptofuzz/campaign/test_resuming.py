import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs, to_builtins

from ptofuzz.campaign.nightly import reducing
from ptofuzz.campaign.nightly.failures import Failures
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import read_case
from ptofuzz.feedback.corpus import Corpus
from ptofuzz.store import Checkpoint, State
from ptofuzz.store.catalog import Catalog
from ptofuzz.store.folders import amend
from ptofuzz.store.reading import read_findings, stored_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target
from ptofuzz.triage.causes.diagnosis import at_first_sight
from ptofuzz.triage.steps import untriaged
from tests.labelled import CASES

FAULT = "subset-may-grow"
RELEASED = Path(__file__).parents[2] / "released"


def states(summary):
    return [found["state"] for found in summary["findings"]]


def stop_at_a_failure(nightly):
    if nightly.failures.has_any:
        nightly.campaign.stop()


def failing(fault, case):
    harness = Harness(Target(faults=(fault,)))
    return harness, harness.run([read_case(CASES[case].path, None, {})])[0]


def test_a_finding_is_new_then_known_fixed_a_regression_and_ignored(night, tmp_path):
    first = night(FAULT)
    second = night(FAULT)
    assert (states(first), states(second), second["run"]) == (["new"], ["known"], 2)
    assert "reducing" in first["cpu_seconds"] and "reducing" not in second["cpu_seconds"]

    (found,) = first["findings"]
    mended = night()
    assert (mended["findings"], [each["path"] for each in mended["fixed"]]) == ([], [found["path"]])
    assert night()["fixed"] == []
    assert states(night(FAULT, case="valid-rows-negative")) == ["regression"]

    with State.open(tmp_path / "state") as state:
        state.set_ignored(found["signature"], True)
    assert states(night(FAULT)) == ["ignored"]
    assert len(stored_findings(tmp_path / "crashes")) == 1


def test_stored_findings_are_known_without_the_state_and_under_an_older_signature(night, tmp_path):
    folder = Path(night(FAULT)["findings"][0]["path"])
    amend(folder, signature="verifier-escape: as it was once called [pto.subset]")
    folder.rename(folder.with_name("old-name"))
    shutil.rmtree(tmp_path / "state")
    (found,) = night(FAULT)["findings"]
    assert (found["state"], found["hits"], Path(found["path"]).name) == ("known", 2, "old-name")


def test_a_reproducer_that_passes_gives_way_to_one_that_fails(night):
    repro = Path(night(FAULT)["findings"][0]["path"], "repro.pto")
    failing_text = repro.read_text()
    # An escape passes only by being refused, so the stand-in must be invalid too.
    repro.write_text(CASES["add-dtypes-differ"].path.read_text())
    summary = night(FAULT)
    assert (states(summary), summary["fixed"], repro.read_text()) == (["regression"], [], failing_text)


def test_the_next_run_reduces_what_was_stored_unreduced(night, tmp_path):
    (cut_short,) = night(FAULT, watch=stop_at_a_failure)["findings"]
    Path(cut_short["path"], "notes.txt").write_text("mine")
    night(FAULT, case="valid-rows-negative")
    (stored,) = stored_findings(tmp_path / "crashes")
    assert not cut_short["reduced"] and stored.record.reduced and stored.record.ops < cut_short["ops"]
    assert (stored.folder / "notes.txt").read_text() == "mine"


def test_a_reduction_out_of_time_goes_on_in_the_same_run(night, monkeypatch):
    monkeypatch.setattr(reducing, "REDUCE_SECONDS", 0.0)
    (found,) = night(FAULT, seconds=3600.0)["findings"]
    assert (found["reduced"], found["state"]) == (True, "new")


def die(*_):
    os._exit(1)


def test_a_failure_whose_reduction_kills_every_worker_is_still_stored(night, monkeypatch):
    monkeypatch.setattr(reducing, "triage", die)
    summary = night(FAULT)
    assert ([each["reduced"] for each in summary["findings"]], summary["internal_errors"]) == ([False], 1)


@pytest.fixture(scope="module")
def long_and_short():
    """One bug, unreduced and reduced, under two signatures."""
    long = untriaged(*failing("subtile-loses-stride", "subset-column-stride"))
    short = replace(long.signature, traits=long.signature.traits[:1])
    assert short != long.signature
    long = replace(long, record=structs.replace(long.record, cause="0" * 12))
    return long, replace(
        long,
        cause=replace(long.cause, signature=short),
        record=structs.replace(long.record, signature=str(short), reduced=True),
    )


def failures_on(crashes, state):
    failures, catalog = Failures(), Catalog(crashes, state)
    catalog.untried = set(catalog.findings)
    failures.active.keep_in(catalog, state)
    return failures


def test_a_reduced_finding_takes_the_place_of_the_unreduced_one(long_and_short, tmp_path):
    state, (long, short) = State.empty(), long_and_short
    active = failures_on(tmp_path, state).active
    active.add(long, 0.0)
    active.improve(long.record.signature, short)
    (stored,) = stored_findings(tmp_path)
    assert stored.record.names == [each.record.signature for each in long_and_short]
    assert state.standing(stored.record.signature).hits == 1


def test_a_finding_keeps_its_id_under_a_new_signature(long_and_short, tmp_path):
    long, short = long_and_short
    catalog = Catalog(tmp_path, State.empty())
    catalog.keep(
        replace(short, record=structs.replace(short.record, id="0" * 12)), replacing=catalog.keep(long)
    )
    (stored,) = stored_findings(tmp_path)
    assert (stored.record.id, stored.record.signature) == (long.record.id, short.record.signature)


def test_a_run_that_ends_before_its_replays_stores_no_bug_again(long_and_short, tmp_path):
    long, short = long_and_short
    Catalog(tmp_path, State.empty()).keep(short)
    failures_on(tmp_path, State.empty()).active.add(long, 0.0)
    assert [each.record for each in stored_findings(tmp_path)] == [short.record]


def test_every_failing_probe_gets_its_turn(tmp_path):
    _, trial = failing(FAULT, "subset-grows")
    failures, turns = failures_on(tmp_path, State.empty()), 0
    unrelated = untriaged(*failing("operands-unchecked", "add-dtypes-differ"))
    failures.add_probes([at_first_sight(trial)] * 10, 0.0)
    while due := failures.next_to_reduce(only_unreported=False):
        failures.settle(due, unrelated)
        turns += 1
    assert turns == 10


def test_coverage_and_corpus_carry_over_and_a_timed_run_tries_other_programs(night, tmp_path):
    first, second = (night(programs=6, seconds=3600.0, own_kernels=(), is_guided=True) for _ in range(2))
    with State.read(tmp_path / "state") as state:
        (coverage,) = state.coverage().values()
    assert coverage["op pto.tload"] == sum(each["ops_executed"]["pto.tload"] for each in (first, second))
    assert first["ops_executed"] != second["ops_executed"]
    assert first["corpus"] < second["corpus"] == len(list(tmp_path.glob("state/corpus/*/*.pto")))


def test_the_corpus_is_pruned_on_disk_too(night, tmp_path, monkeypatch):
    monkeypatch.setattr("ptofuzz.feedback.corpus.CAPACITY", 2)
    assert night(programs=8, own_kernels=())["corpus"] == 2
    assert len(list(tmp_path.glob("state/corpus/*/*.pto"))) == 2


def test_old_runs_keep_only_their_last_checkpoint():
    state = State.empty()
    for _ in range(40):
        run = state.begin_run("builtin", 1)
        for programs in (1, 2):
            state.checkpoint(Checkpoint(run, "builtin", 0.0, 0.0, programs, 0, 0), {})
    assert [(each.run, each.programs) for each in state.history() if each.run in (1, 40)] == [
        (1, 2),
        (40, 1),
        (40, 2),
    ]


@pytest.mark.parametrize(("spoil", "is_refused"), [({"format": 3}, True), ({"signature": 5}, False)])
def test_a_newer_finding_is_refused_and_a_damaged_one_passed_over(night, tmp_path, caplog, spoil, is_refused):
    shutil.copytree(RELEASED / "crashes", tmp_path / "crashes")
    for each in stored_findings(tmp_path / "crashes"):
        amend(each.folder, **spoil)
    if is_refused:
        with pytest.raises(UsageError, match="format 3, from a newer ptofuzz"):
            night()
    else:
        assert night()["programs"] == 1 and "got `int` - at `$.signature`" in caplog.text


def test_what_the_first_release_stored_opens_whole(night, tmp_path):
    """`tests/released` is what `run` of ptofuzz 0.1.0 wrote, with two planted faults."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in tmp_path.glob("crashes/*/*")}
    records, damaged = read_findings(tmp_path / "crashes", lambda stored: stored)
    assert (len(records), damaged) == (2, [])
    for each in records:
        written = json.loads(before[each.folder / "finding.json"]) | {"format": 2}
        read = json.loads(json.dumps(to_builtins(each.record)))
        if mismatch := read["mismatch"]:
            assert mismatch.pop("others") == []
        assert written.items() <= read.items()
        assert each.record.flags[0].startswith("--pto-arch=")
    (folder,) = tmp_path.glob("state/corpus/*")
    corpus = Corpus()
    corpus.load(folder)
    assert len(corpus.members) == len(list(folder.iterdir())) > 0

    summary = night(FAULT, "subtile-loses-stride", archs=("a3", "a5"))
    assert (states(summary), summary["corpus"]) == (["known", "known"], len(corpus.members))
    assert {path: path.read_bytes() for path in tmp_path.glob("crashes/*/*")} == before

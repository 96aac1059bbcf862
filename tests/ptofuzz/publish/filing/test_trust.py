"""Whose markers count, which tracker a finding goes to, and what a closed or locked issue is told."""

import shutil
import time
from datetime import UTC, datetime

import pytest

from ptofuzz.publish.filing.markers import Marker, identity, markers_in
from ptofuzz.store import DEFAULT_FOLDER, State
from tests.github_mock import by
from tests.made_findings import make_finding
from tests.ptofuzz.publish.filing.test_filing import A, change, done, once

FOUND = str(Marker(identity(A)))
ACCOUNTS = ["fuzzer", "github-actions[bot]", "our-app[bot]"]


@pytest.fixture(autouse=True)
def finding(crashes):
    make_finding(crashes, "a")


def told(hub):
    return [marker.event for each in hub.comments.get(1, []) for marker in markers_in(each["body"])]


def close(hub, reason):
    hub.issues[0] |= {"state": "closed", "state_reason": reason, "closed_at": datetime.now(UTC).isoformat()}


@pytest.mark.parametrize("login", ACCOUNTS)
def test_a_strangers_issue_silences_nothing(file, hub, login):
    hub.login = login
    for author in (by("stranger"), by("once", "CONTRIBUTOR"), by("echo[bot]"), {"user": None}):
        hub.add("Mine", FOUND, **author)
    assert done(file("--submit", "--json")) == {"a": "create"}
    assert [(each["action"], each["number"]) for each in file("--json").actions] == [("exists", 5)]


@pytest.mark.parametrize(
    "author",
    [by("fuzzer"), by(ACCOUNTS[1]), *(by("other", each) for each in ("OWNER", "MEMBER", "COLLABORATOR"))],
)
def test_our_own_and_an_insiders_issue_count_without_a_state(file, hub, author):
    hub.add("Filed before", FOUND, **author)
    assert done(file("--submit", "--json")) == {"a": "exists"}


@pytest.mark.parametrize("login", ACCOUNTS)
def test_a_strangers_comment_silences_nothing_and_ours_is_made_once(file, hub, login):
    hub.login = login
    file("--submit")
    hub.add_comment(1, str(Marker(identity(A), "fixed", 9, 10**17)), **by("stranger"))
    shutil.copytree(DEFAULT_FOLDER, "backup")
    change("mark_fixed", "ptoas 0.28")
    assert done(file("--submit", "--json")) == {"a": "comment"}
    shutil.rmtree(DEFAULT_FOLDER)
    shutil.copytree("backup", DEFAULT_FOLDER)
    change("mark_fixed", "ptoas 0.28")
    assert done(file("--submit", "--json")) == {"a": "exists"}


@pytest.mark.parametrize("login", ACCOUNTS)
@pytest.mark.parametrize("mishap", ["request-lost", "reply-lost"])
def test_a_strangers_issue_is_not_taken_for_a_write_in_doubt(file, hub, login, mishap):
    hub.login, hub.mishap = login, once(mishap)
    hub.add("Mine", FOUND, **by("stranger"))
    assert file("--submit", "--json").actions[0]["number"] == 2 and len(hub.filed()) == 1


def test_the_recorded_issue_beats_an_older_one_with_the_marker(file, hub):
    hub.add("Older", "", **by("other", "MEMBER"))
    file("--submit")
    hub.issues[0]["body"] = FOUND
    assert file("--submit", "--json").actions[0]["number"] == 2


def test_the_simulators_findings_go_to_a_tracker_of_their_own(file, crashes):
    make_finding(crashes, "b", blame="simulator", runtime="simulator", compiler="ptoas 0.60")
    make_finding(crashes, "c", blame="unknown", runtime="simulator", compiler="builtin")
    assert done(file("--json")) == {"a": "create", "b": "skip", "c": "skip"}
    assert done(file("--json", "--only-simulator")) == {"a": "skip", "b": "create", "c": "create"}


def test_a_locked_issue_fails_no_run_and_is_told_once_it_is_unlocked(file, hub):
    file("--submit")
    change("mark_fixed", "ptoas 0.28")
    hub.issues[0]["locked"] = True
    result = file("--submit", "--json")
    assert (result.code, done(result), len(hub.write_times())) == (0, {"a": "exists"}, 1)
    assert "locked" in result.actions[0]["reason"]
    hub.issues[0]["locked"] = False
    hub.mishap = once((403, "Unable to create comment because issue is locked."))
    assert file("--submit").code == 0 and told(hub) == []
    assert file("--submit").code == 0 and told(hub) == ["fixed"]


@pytest.mark.parametrize("reason", ["completed", None])
def test_a_bug_that_outlives_its_closing_is_mentioned_once(file, hub, reason):
    change("saw")
    file("--submit")
    close(hub, reason)
    assert done(file("--submit", "--json")) == {"a": "exists"}
    shutil.rmtree(DEFAULT_FOLDER)
    with State.open(DEFAULT_FOLDER) as state:
        state.adopt({A: time.time() + 1})
    assert done(file("--submit", "--json")) == {"a": "exists"}
    for _ in range(2):
        shutil.rmtree(DEFAULT_FOLDER)
        change("saw")
        file("--submit")
    assert told(hub) == ["persists"] and "still fails" in hub.comments[1][0]["body"]
    for step in (("mark_fixed", "ptoas 0.28"), ("saw",), ("saw",)):
        change(*step)
        file("--submit")
    assert told(hub) == ["persists", "fixed", "returned"]


@pytest.mark.parametrize("reason", ["not_planned", "duplicate"])
def test_a_dismissed_issue_is_left_alone(file, hub, reason):
    file("--submit")
    close(hub, reason)
    for step in (("saw",), ("mark_fixed", "ptoas 0.28"), ("saw",)):
        change(*step)
        assert done(file("--submit", "--json")) == {"a": "exists"}
    assert len(hub.write_times()) == 1

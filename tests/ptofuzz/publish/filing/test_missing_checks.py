"""The one issue of the verifier's missing checks."""

import random
import shutil
from datetime import UTC, datetime

import pytest

from ptofuzz.publish.filing.markers import Marker, identity, markers_in
from ptofuzz.store import DEFAULT_FOLDER
from tests.github_mock import by
from tests.made_findings import HOSTILE, make_finding, make_hostile_finding
from tests.ptofuzz.publish.filing.test_filing import LOSSES, change, done
from tests.ptofuzz.publish.filing.test_texts import outside_code

KERNEL = "// A line of a kernel.\n" * 170


def signature(name):
    return f"verifier-escape: {name} []"


def make_escapes(crashes, names, **more):
    for name in names:
        actual = f"accepted although it breaks {name}: pto.tci: rule {name} is broken"
        fields = {"kind": "verifier-escape", "key": name, "signature": signature(name), "actual": actual}
        make_finding(crashes, name, mismatch=None, **fields | more)


def told(hub, names, number=1):
    """For the issue and each comment, what it says of which check."""
    known = {identity(signature(name)): name for name in names}
    posts = [hub.issues[number - 1], *hub.comments.get(number, [])]
    marked = (markers_in(post["body"]) for post in posts)
    return [
        [f"{known[each.identity]} {each.event}" for each in its if each.identity in known] for its in marked
    ]


def test_they_share_one_issue_which_comes_last_and_counts_once(file, hub, crashes):
    make_escapes(crashes, "abc")
    make_finding(crashes, "x", kind="bad-cpp")
    make_finding(crashes, "y", kind="crash")
    make_finding(crashes, "z")
    assert "would join    2 missing verifier checks" in file().out
    first = done(file("--submit", "--json", "--max-issues", 2))
    assert [*first.items()] == [("z", "create"), ("y", "create"), *((name, "postpone") for name in "xabc")]
    second = done(file("--submit", "--json", "--max-issues", 2))
    assert [second[name] for name in "xabc"] == ["create", "create", "join", "join"]
    assert len(hub.issues) == 4 and hub.issues[3]["body"].count("```mlir") == 3
    assert "already filed 3 missing verifier checks" in file("--submit").out and not hub.comments


@pytest.mark.parametrize("loses_state", [False, True])
def test_one_comment_brings_it_up_to_date(file, hub, crashes, loses_state):
    def night(*changes):
        if loses_state:
            shutil.rmtree(DEFAULT_FOLDER)
        for name, *how in changes:
            change(*how, signature=signature(name))
        assert file("--submit", "--max-issues", 0).code == file("--submit").code == 0

    make_escapes(crashes, "ab")
    file("--submit")
    make_escapes(crashes, "cd")
    night(("a", "mark_fixed", "ptoas 0.61"))
    night(("a", "saw"), ("c", "mark_fixed", "ptoas 0.62"))
    assert len(hub.issues) == 1 and "rule c is broken`, with `ptoas 0.62`" in hub.comments[1][1]["body"]
    expected = [["a found", "b found"], ["a fixed", "c found", "d found"], ["a returned", "c fixed"]]
    assert told(hub, "abcd") == expected


def test_a_check_that_has_an_issue_of_its_own_keeps_it(file, hub, crashes):
    hub.add("Filed by an earlier release", str(Marker(identity(signature("a")))))
    make_escapes(crashes, "ab")
    change("mark_fixed", "ptoas 0.61", signature=signature("a"))
    assert done(file("--submit", "--json")) == {"a": "comment", "b": "create"}
    assert told(hub, "ab") == [["a found"], ["a fixed"]] and told(hub, "ab", 2) == [["b found"]]


@pytest.mark.parametrize(
    ("fate", "action"),
    [
        ({"state": "closed", "state_reason": "completed"}, "create"),
        ({"state": "closed", "state_reason": "not_planned"}, "skip"),
        ({"locked": True}, "skip"),
        ({"body": "Rewritten, without the markers."}, "comment"),
    ],
)
def test_a_new_check_after_the_maintainers_have_been_there(file, hub, crashes, fate, action):
    make_escapes(crashes, "a")
    file("--submit")
    hub.issues[0] |= fate | {"closed_at": datetime.now(UTC).isoformat()}
    make_escapes(crashes, "b")
    assert done(file("--submit", "--json")) == {"a": "exists", "b": action}
    assert done(file("--submit", "--json"))["b"] == ("skip" if action == "skip" else "exists")


def test_neither_a_stranger_nor_a_planted_fault_gets_into_it(file, hub, crashes):
    make_escapes(crashes, "a")
    hub.add("Mine", file("--json").actions[0]["body"], **by("stranger"))
    file("--submit")
    hub.add_comment(2, str(Marker(identity(signature("b")))), **by("stranger"))
    make_escapes(crashes, "b")
    make_escapes(crashes, "c", options=["--inject", "subset-may-grow"])
    assert done(file("--submit", "--json")) == {"a": "exists", "b": "comment", "c": "create"}
    assert "(planted fault)" in hub.issues[2]["title"]


def test_too_many_for_one_post_are_each_told_once_whatever_is_lost(file, hub, crashes):
    chance, names = random.Random(1), [f"r{number:02}" for number in range(30)]
    make_escapes(crashes, names, repro=KERNEL)
    hub.mishap = lambda verb: chance.choice(LOSSES) if verb == "POST" and chance.random() < 0.6 else None
    for _ in range(3):
        file("--submit")
        shutil.rmtree(DEFAULT_FOLDER)
    posts = told(hub, names)
    assert len(hub.issues) == 1 and len(posts) > 2
    assert [each for post in posts for each in post] == [f"{name} found" for name in names]


def test_any_text_stays_in_code_and_fits(file, hub, crashes):
    make_hostile_finding(crashes, "@octocat", HOSTILE * 100, kind="verifier-escape", signature="@octocat")
    assert file("--submit").code == 0
    prose = outside_code(hub.issues[0]["body"])
    assert "octocat" not in prose and "<img" not in prose and prose.count("</details>") == 1

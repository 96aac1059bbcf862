"""`ptofuzz file` against a mock of GitHub."""

import json
import random
import re
import shutil
import socket
import subprocess
import sys
import threading
from itertools import pairwise
from pathlib import Path

import pytest

from ptofuzz.cli.app import run_app
from ptofuzz.store import DEFAULT_FOLDER, State
from tests.github_mock import REPO, TOKEN
from tests.made_findings import make_finding

LIMITS = ["primary-403", "primary-429", "last-allowed", "secondary", "secondary-unnamed"]
LOSSES = ["request-lost", "reply-lost", "half-reply", "502-after", "504-before"]
A = "divergence [a]"


def once(mishap, verb="POST"):
    waiting = [mishap]
    return lambda given: waiting.pop() if waiting and given == verb else None


def change(how, *arguments, signature=A):
    threading.Event().wait(0.002)  # Markers tell time in milliseconds.
    with State.open(DEFAULT_FOLDER) as state:
        getattr(state, how)(signature, *arguments)


def events(hub):
    return [
        re.search("fixed|returned", each["body"])[0]
        for each in hub.comments.get(1, [])
        if "ptofuzz:" in each["body"]
    ]


def names_in(issues):
    return [re.search(r"Signature: `divergence \[(.*)\]`", each["body"])[1] for each in issues]


def done(result):
    return {Path(each["path"]).name: each["action"] for each in result.actions}


def test_a_dry_run_writes_nothing_anywhere(file, hub, crashes):
    make_finding(crashes, "a")
    result = file("--bodies")
    assert (
        result.code == 0
        and "would file    [Bug] a kernel" in result.out
        and f"`{A}`" in result.out
        and "### Component" in result.out
    )
    assert hub.requests and not hub.write_times() and not DEFAULT_FOLDER.exists()


def test_without_a_token_the_state_tells_what_it_can(file, hub, crashes, monkeypatch):
    make_finding(crashes, "a")
    file("--submit")
    change("mark_fixed", "ptoas 0.28")
    make_finding(crashes, "b")
    hub.requests.clear()
    monkeypatch.delenv("GITHUB_TOKEN")
    result = file("--json")
    assert done(result) == {"a": "comment", "b": "create"} and "Could not look for duplicates" in result.err
    assert "--submit needs GITHUB_TOKEN" in file("--submit").err and not hub.requests


@pytest.mark.parametrize("seed", range(2))
def test_each_issue_is_created_once_whatever_goes_wrong(file, hub, crashes, seed):
    chance, names = random.Random(seed), "abcdefgh"
    for name in names:
        make_finding(crashes, name)
    hub.mishap = lambda verb: (
        chance.choice(LIMITS + LOSSES) if chance.random() < (0.6 if verb == "POST" else 0.2) else None
    )
    for _ in range(8):
        hub.add("Someone's issue", None)
        hub.add(
            "A pull request", hub.issues[-2]["body"] if len(hub.issues) > 1 else "", pull_request={"url": ""}
        )
        file("--submit", "--max-issues", 3, "--max-wait", 5000)
        for issue in hub.issues:
            issue["state"] = chance.choice(["open", "closed"])
        shutil.rmtree(DEFAULT_FOLDER)
        hub.skew += 3600
    assert sorted(names_in(hub.filed())) == [*names]
    assert not hub.too_early


@pytest.mark.parametrize("mishap", LIMITS + LOSSES)
def test_one_run_gets_over_a_mishap_with_each_write(file, hub, crashes, mishap):
    make_finding(crashes, "a")
    make_finding(crashes, "b")
    hub.mishap = once(mishap)
    assert file("--submit").code == 0
    assert all(later - earlier >= 0.99 for earlier, later in pairwise(hub.write_times()))
    change("mark_fixed", "ptoas 0.28")
    hub.mishap, hub.skew = once(mishap), hub.skew + 1
    assert file("--submit").code == 0
    assert (len(hub.filed()), events(hub), hub.too_early, hub.late) == (2, ["fixed"], 0, [])


def test_a_long_rate_limit_ends_the_run_and_the_next_goes_on(file, hub, crashes):
    make_finding(crashes, "a")
    make_finding(crashes, "b")
    hub.mishap = lambda verb: "primary-403" if hub.issues else None
    result = file("--submit", "--max-wait", 100, "--json")
    assert result.code == 2 and "rate limit lifts in" in result.err and 60 < hub.skew < 102
    assert done(result) == {"a": "create"} and not json.loads(result.out)["complete"]
    hub.mishap = lambda verb: None
    assert done(file("--submit", "--json")) == {"a": "exists", "b": "create"}


@pytest.mark.parametrize(
    "quoted", ["```\n{}\n```", "~~~\n{}", "`{}`", "> {}", "    {}", "<pre>\n\n{}\n\n</pre>", "- x\n\n  {}"]
)
def test_a_marker_counts_only_where_it_stands_alone_in_an_issue(file, hub, crashes, quoted):
    make_finding(crashes, "a")
    body = file("--json").actions[0]["body"]
    hub.add("A pull request", body, pull_request={"url": ""})
    hub.add("Someone's issue", quoted.format(body.partition("\n")[0]))
    assert done(file("--json")) == {"a": "create"}
    hub.add("Edited in a browser", f"Triage: ours.\n{body}".replace("\n", "\r\n"), state="closed")
    assert [(each["action"], each["number"]) for each in file("--json").actions] == [("exists", 3)]


def test_a_kernel_cannot_forge_the_marker_of_another_finding(file, hub, crashes):
    make_finding(crashes, "b")
    forgery = f"\n```\n````\n\n{file('--json').actions[0]['body'].splitlines()[0]}\n\n"
    make_finding(crashes, "a", repro=forgery, actual=forgery, neighbours=[forgery], compiler=forgery)
    assert done(file("--submit", "--json", "--max-issues", 1)) == {"a": "create", "b": "postpone"}
    assert done(file("--submit", "--json")) == {"a": "exists", "b": "create"}


def test_one_comment_each_time_it_is_fixed_or_returns(file, hub, crashes):
    make_finding(crashes, "a")
    change("saw")

    def after(*changes):
        for each in changes:
            change(*each)
        for _ in range(2):
            assert file("--submit").code == 0
            hub.add_comment(1, "Thanks.")
        return events(hub)

    fixed, seen = ("mark_fixed", "ptoas 0.28"), ("saw",)
    assert after(seen) == []
    shutil.copytree(DEFAULT_FOLDER, "backup")
    assert after(fixed) == ["fixed"] and "`ptoas 0.28`" in hub.comments[1][2]["body"]
    assert done(file("--json", "--state", "backup")) == {"a": "exists"}
    assert after(seen) == after(seen) == ["fixed", "returned"]
    assert after(fixed, seen)[2:] == ["returned"]
    assert after(fixed)[3:] == ["fixed"]
    shutil.rmtree(DEFAULT_FOLDER)
    assert after()[3:] == after(fixed)[3:] == ["fixed"]
    shutil.rmtree(DEFAULT_FOLDER)
    assert after(seen)[3:] == after(("set_ignored", True), fixed)[3:] == ["fixed", "returned"]


def test_what_is_filed_and_in_which_order(file, hub, crashes):
    special = {"flaky": {"flaky": True}, "unconfirmed": {"reruns": 0}, "suspicion": {"suspicion": True}}
    special |= {"a-planted": {"options": ["--inject", "ties-away"]}, "a-crash": {"kind": "crash"}}
    special |= {"real": {}, "real-copy": {"signature": "divergence [real]"}, "ignored": {}, "fixed": {}}
    for name, fields in special.items():
        make_finding(crashes, name, **fields)
    change("set_ignored", True, signature="divergence [ignored]")
    change("mark_fixed", "", signature="divergence [fixed]")

    def created(*flags):
        return [
            name for name, action in done(file("--submit", "--json", *flags)).items() if action == "create"
        ]

    assert created() == ["real", "a-crash", "a-planted"]
    assert "(planted fault)" in hub.issues[2]["title"] and "no real bug" in hub.issues[2]["body"]
    assert created("--include-flaky") == ["unconfirmed", "flaky"]
    assert created("--include-suspicions") == ["suspicion"]
    with State.read(DEFAULT_FOLDER) as state:
        assert state.standing("divergence [real]").status == "filed"
    change("saw", signature="divergence [fixed]")
    assert created() == ["fixed"] and created() == [] and not hub.comments


def test_an_issue_stays_the_findings_own(file, hub, crashes):
    for name in "abc":
        make_finding(crashes, name)
    file("--submit")
    shutil.rmtree(crashes / "a")
    make_finding(crashes, "reduced-further", formerly=[A])
    hub.issues[1]["body"] = "Rewritten, without the marker."
    del hub.issues[2]
    assert done(file("--submit", "--json")) == {"b": "exists", "c": "skip", "reduced-further": "exists"}


@pytest.mark.parametrize("name", ["0-before", "z-after"])
def test_a_former_signature_does_not_hide_the_finding_that_has_it_now(file, hub, crashes, name):
    make_finding(crashes, "a")
    make_finding(crashes, name, formerly=[A])
    assert done(file("--submit", "--json")) == {"a": "create", name: "create"}
    shutil.rmtree(DEFAULT_FOLDER)
    assert sorted(each["number"] for each in file("--submit", "--json").actions) == [1, 2]


def test_an_unreduced_finding_left_beside_its_heir_shares_its_issue(file, hub, crashes):
    make_finding(crashes, "a", reduced=False)
    make_finding(crashes, "heir", formerly=[A])
    assert file("--submit").code == 0 and len(hub.filed()) == 1


@pytest.mark.parametrize("is_configured", [False, True])
def test_the_configured_server_beats_the_environments(hub, crashes, monkeypatch, is_configured):
    monkeypatch.chdir(crashes.parent)
    monkeypatch.setattr("ptofuzz.cli.filing._GITHUB", f"{hub.url}/default")
    monkeypatch.setenv("GITHUB_API_URL", f"{hub.url}/wrong" if is_configured else hub.url)
    Path("ptofuzz.toml").write_text(f'api-url = "{hub.url}"' * is_configured)
    monkeypatch.setattr(sys, "argv", ["ptofuzz", "file", "--repo", REPO])
    with pytest.raises(SystemExit) as ended:
        run_app()
    assert ended.value.code == 0 and hub.requests


def test_a_renamed_repository_is_followed(file, hub, crashes):
    make_finding(crashes, "a")
    assert file("--submit", "--repo", "team/old-name").code == 0 and len(hub.filed()) == 1


def test_a_refused_or_damaged_finding_does_not_hold_up_the_rest(file, hub, crashes):
    for name in "abc":
        make_finding(crashes, name)
    (crashes / "c/finding.json").write_text("{")
    hub.mishap = once((422, "Validation Failed"))
    result = file("--submit", "--json")
    assert (result.code, done(result)) == (2, {"a": "failed", "b": "create"})
    assert "422 Validation Failed" in result.out and "crashes/c/finding.json is damaged" in result.err


@pytest.mark.parametrize(
    ("arguments", "mishap", "said"),
    [
        (["--repo", "team/other"], None, "404 Not Found: check --repo"),
        ([], (410, "Issues are disabled for this repo"), "issues turned off"),
        ([], (403, "Resource not accessible by integration"), "may not write issues"),
        ([], (500, f"Sorry, {TOKEN}"), "500 Sorry, ***"),
        (["--repo", f"https://{TOKEN}@127.0.0.1/a/b"], None, "--repo takes OWNER/NAME"),
        (["--api-url", f"http://{TOKEN}@127.0.0.1:1"], None, "--api-url takes a URL"),
        (["--crashes", "nowhere"], None, "nowhere: no such folder"),
    ],
)
def test_errors_name_their_cause(file, hub, crashes, arguments, mishap, said):
    make_finding(crashes, "a")
    hub.mishap = lambda verb: mishap if verb == "POST" else None
    result = file("--submit", *arguments)
    assert result.code == 2 and said in result.err and not hub.issues


def test_an_unreachable_server(file):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        result = file("--api-url", f"http://127.0.0.1:{unlistening.getsockname()[1]}")
    assert result.code == 2 and "no answer from http://127.0.0.1" in result.err and "refused" in result.err


@pytest.mark.parametrize(
    ("token", "said"),
    [
        (f" {TOKEN}\r\n", ""),
        (f"{TOKEN}\nmore", "line break"),
        (f"{TOKEN}é", "line break"),
        (f"{TOKEN}x", "expired"),
    ],
)
def test_the_token_is_never_shown(file, hub, crashes, monkeypatch, token, said):
    make_finding(crashes, "a", actual=f"the compiler's environment has {TOKEN}")
    monkeypatch.setenv("GITHUB_TOKEN", token)
    result = file("--submit", "--bodies")
    assert said in result.err and len(hub.issues) == (not said) and TOKEN not in json.dumps(hub.issues)


def test_a_kill_before_the_reply_and_then_two_runs_at_once(hub, crashes):
    for name in "abc":
        make_finding(crashes, name)
    command = [sys.executable, "-m", "ptofuzz", "file", "--repo", REPO, "--api-url", hub.url, "--submit"]

    def start():
        return subprocess.Popen(
            command, cwd=crashes.parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )

    with start() as killed:
        hub.after_write = lambda: (killed.kill(), killed.wait())
    assert killed.returncode < 0 and len(hub.issues) == 1
    # The first to write is held there until the other has come to the lock.
    go_on = threading.Event()
    hub.after_write = lambda: go_on.wait(25)
    with start() as first, start() as second:
        for each in (first, second):
            threading.Thread(target=lambda each=each: each.stderr.readline() and go_on.set()).start()
        assert (first.wait(), second.wait()) == (0, 0)
    assert go_on.is_set() and names_in(hub.issues) == ["a", "b", "c"]

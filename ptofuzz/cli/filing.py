"""`ptofuzz file`."""

import fcntl
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from ptofuzz.cli import options
from ptofuzz.store import DEFAULT_FOLDER, State
from ptofuzz.store.markdown import one_line
from ptofuzz.store.reading import read_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.support.ignoring import Ignores
from ptofuzz.triage.severities import FOLDED

if TYPE_CHECKING:
    from ptofuzz.publish.filing.drafts import Action

_GITHUB = "https://api.github.com"
_URL = re.compile(r"https?://((?:[\w-]+\.)*[\w-]+|\[[\da-fA-F:]+\])(:(\d{1,5}))?(/[\w./~-]*)?", re.ASCII)
_WORDS = {
    "create": ("would file", "filed"),
    "comment": ("would comment", "commented"),
    "join": ("would join", "joined"),
    "exists": ("already filed",) * 2,
    "skip": ("skipped",) * 2,
    "postpone": ("postponed",) * 2,
    "failed": ("failed",) * 2,
}
"""In a dry run, and with --submit."""


def file_issues(
    ignores: Ignores,
    repo: Annotated[str, Option(metavar="OWNER/NAME", help="The GitHub repository.")],
    submit: Annotated[bool, Option("--submit", help="Do it. Needs GITHUB_TOKEN.")] = False,
    api_url: Annotated[
        str | None, Option(metavar="URL", help=f"GitHub's API. Default: $GITHUB_API_URL, else {_GITHUB}.")
    ] = None,
    crashes: Annotated[Path, Option(help="Where the findings are.")] = Path("crashes"),
    state: Annotated[Path, Option(help="The state of `run`, if there is one.")] = DEFAULT_FOLDER,
    max_issues: Annotated[int, Option(min=0, help="File at most this many, the gravest first.")] = 10,
    max_wait: Annotated[int, Option(min=0, metavar="SECONDS", help="For rate limits, in all.")] = 900,
    flaky: Annotated[bool, Option("--include-flaky", help="Also those that were not confirmed.")] = False,
    suspicions: Annotated[bool, Option("--include-suspicions", help="Also those of grade D.")] = False,
    only_simulator: Annotated[
        bool, Option("--only-simulator", help="File the simulator's findings, and not the compiler's.")
    ] = False,
    bodies: Annotated[bool, Option("--bodies", help="Print the text of each issue and comment.")] = False,
    as_json: options.Json = False,
) -> None:
    """File a GitHub issue for each bug, and one for all missing checks. Without --submit, only show that."""
    from ptofuzz.publish.filing.api import Api
    from ptofuzz.publish.filing.drafts import FilingPolicy, IssueDraft
    from ptofuzz.publish.filing.filer import Filer
    from ptofuzz.publish.filing.tracker import Tracker

    if api_url is None:  # Not Typer's `envvar`, which would beat ptofuzz.toml: Actions always sets it.
        api_url = os.environ.get("GITHUB_API_URL") or _GITHUB
    api_url, token = api_url.rstrip("/"), os.environ.get("GITHUB_TOKEN", "").strip()
    policy = FilingPolicy(
        _name_in_state(repo, api_url), submit, max_issues, flaky, suspicions, only_simulator
    )
    if submit and not token:
        raise UsageError("--submit needs GITHUB_TOKEN, with the right to write issues")
    api = Api(api_url, token, max_wait) if token else None
    hidden = api.without_token if api else str
    actions: list[Action] = []
    with (
        (State.open if submit else State.read)(state, ignores) as known,
        _alone(state) if submit else nullcontext(),
    ):
        drafts, damaged = read_findings(crashes, lambda stored: IssueDraft.of(stored, known))
        for message in damaged:
            print(f"left out: {one_line(message)}", file=sys.stderr)
        if not api:
            print("Could not look for duplicates on GitHub: GITHUB_TOKEN is not set.", file=sys.stderr)
        filer = Filer(policy, known, Tracker(api, repo) if api else None, drafts)
        try:
            for action in filer.actions():
                actions.append(action)
                if not as_json and not _is_folded(action):
                    print(hidden(_in_words(action, submit, bodies)), flush=True)
        finally:  # What was done before an error is told, too.
            summary = {"repo": repo, "submitted": submit, "checked_duplicates": bool(api), "damaged": damaged}
            summary |= {"complete": len(actions) == len(drafts), "actions": [*map(asdict, actions)]}
            print(hidden(json.dumps(summary)) if as_json else hidden(_totals(actions, len(drafts), submit)))
    if damaged or any(each.action == "failed" for each in actions):
        raise Exit(options.ERROR)


def _name_in_state(repo: str, api_url: str) -> str:
    """Neither is echoed: people paste URLs that hold a token."""
    if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repo, re.ASCII):
        raise UsageError("--repo takes OWNER/NAME, such as hw-native-sys/PTOAS")
    if not (url := _URL.fullmatch(api_url)) or int(url[3] or 0) >= 1 << 16:
        raise UsageError("--api-url takes a URL with no user or query, such as https://HOST/api/v3")
    return (repo if api_url == _GITHUB else f"{url[1]}{url[2] or ''}/{repo}").lower()


@contextmanager
def _alone(state: Path) -> Iterator[None]:
    """Two at once would each find an issue missing, and file it."""
    with (state / "filing.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another `ptofuzz file` on {state} to end.", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _in_words(action: "Action", submit: bool, with_body: bool) -> str:
    details = [action.path, action.url or (action.number and f"#{action.number}"), action.reason]
    lines = [f"{_WORDS[action.action][submit]:14}{action.title}"]
    lines += [f"{'':14}{one_line(each)}" for each in details if each]
    return "\n".join(lines + [f"\n{action.body}"] * bool(with_body and action.body))


def _is_folded(action: "Action") -> bool:
    return action.severity == FOLDED and not action.body


def _folded(actions: list["Action"], submit: bool) -> Iterator[str]:
    """Yield a line for the missing checks that fared alike."""
    fates = Counter((each.action, each.reason, each.url) for each in actions if _is_folded(each))
    for (action, reason, url), count in fates.items():
        details = "".join(f"; {one_line(each)}" for each in (reason, url) if each)
        yield f"{_WORDS[action][submit]:14}{count} missing verifier check{'s' * (count > 1)}{details}"


def _totals(actions: list["Action"], findings: int, submit: bool) -> str:
    counts = Counter(_WORDS[each.action][submit] for each in actions)
    counts += Counter({"not reached": findings - len(actions)})
    totals = ", ".join(f"{word}: {count}" for word, count in counts.items()).capitalize() or "No findings"
    last = f"{totals}." + ("" if submit else " Nothing was written; --submit does that.")
    return "\n".join([*_folded(actions, submit), last])

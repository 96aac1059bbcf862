"""Single requests to GitHub through PyGithub: the token, rate limits, and what each error means."""

import re
import sys
import time
from email.utils import parsedate_to_datetime
from typing import Any

from github import Auth, Github, GithubException
from requests import RequestException

from ptofuzz.store.markdown import one_line
from ptofuzz.support.errors import UsageError

Headers = dict[str, Any]

_TIMEOUT_SECONDS = 30
_SECONDARY_SECONDS = 60
"""GitHub asks for a minute, and more each time, where it names no time."""
_SHORTEST_TOKEN = 8
_ADVICE = {
    401: "GITHUB_TOKEN is wrong or has expired",
    403: "the token may not write issues there",
    404: "check --repo and --api-url, and that the token may see that repository",
    410: "that repository has its issues turned off",
}


class NoAnswer(UsageError):
    """The request may or may not have taken effect."""


class Refused(UsageError):
    """GitHub turns down this one post for its text. Others may pass."""


class Locked(Refused):
    """The issue takes no comments."""


class Denied(UsageError):
    """The token gives no access to what was asked for."""


class Api:
    def __init__(self, url: str, token: str, max_wait: float) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise UsageError("GITHUB_TOKEN has a space, a line break or another character that no token has")
        self._url, self._token, self._wait_left, self._pause = url, token, max_wait, 0.0
        # No retries of PyGithub's: they would send a write again whose reply was lost.
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=url,
            user_agent="ptofuzz",
            timeout=_TIMEOUT_SECONDS,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=1.0,
        ).requester

    def without_token(self, text: str) -> str:
        """A shorter one is no secret of GitHub's, and hiding it would only garble the text."""
        return text.replace(self._token, "***") if len(self._token) >= _SHORTEST_TOKEN else text

    def request(self, verb: str, url: str, payload: object = None) -> tuple[Headers, Any]:
        """It is sent again only after a rate limit, which is a sure refusal."""
        unnamed_pause = _SECONDARY_SECONDS
        while True:
            self._wait()
            try:
                headers, data = self._requester.requestJsonAndCheck(verb, url, input=payload)
            except GithubException as error:
                if not _is_rate_limit(error):
                    raise self._explained(error, f"{verb} {url.partition('?')[0]}") from None
                self._pause = _named_pause(error.headers or {}) or unnamed_pause
                unnamed_pause *= 2
            except (RequestException, ValueError) as error:  # The latter is half a reply.
                raise NoAnswer(f"no answer from {self._url}: {self._said(_root_cause(error))}") from None
            except (AssertionError, RuntimeError) as error:  # How PyGithub keeps the token from other hosts.
                raise UsageError(
                    f"{self._url} points elsewhere ({self._said(error)}): check --api-url"
                ) from None
            else:
                self._pause = _named_pause(headers)
                return headers, data

    def _wait(self) -> None:
        if self._pause > self._wait_left:
            raise UsageError(
                f"GitHub's rate limit lifts in {self._pause:.0f} s, which is more than --max-wait leaves. "
                "Run the same command later: it goes on from here."
            )
        if self._pause:
            print(f"GitHub's rate limit is reached: waiting {self._pause:.0f} s", file=sys.stderr)
            time.sleep(self._pause)
        self._wait_left, self._pause = self._wait_left - self._pause, 0.0

    def _explained(self, error: GithubException, request: str) -> UsageError:
        data = error.data if isinstance(error.data, dict) else {}
        said = self._said(" ".join(str(data[key]) for key in ("message", "errors") if key in data))
        message = f"GitHub answered {request} with {error.status} {said}".rstrip()
        if error.status >= 500:
            return NoAnswer(message)
        if error.status in (403, 422) and re.search(r"\blocked", said):
            return Locked(message)
        if error.status == 422:
            return Refused(message)
        if error.status in _ADVICE:
            return Denied(f"{message}: {_ADVICE[error.status]}")
        return UsageError(message)

    def _said(self, words: object) -> str:
        return one_line(self.without_token(str(words)))[:300]


def _is_rate_limit(error: GithubException) -> bool:
    is_named = _named_pause(error.headers or {}) or re.search("rate limit|abuse", str(error.data), re.I)
    return error.status == 429 or (error.status == 403 and bool(is_named))


def _named_pause(headers: Headers) -> float:
    """How long the server asks us to wait, by its own clock; 0 if it does not."""
    after, reset = (str(headers.get(name, "")) for name in ("retry-after", "x-ratelimit-reset"))
    pauses = [max(int(after), 1.0)] if after.isdecimal() else []
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
        pauses.append(max(int(reset) - now, 0) + 1)
    return max(pauses, default=0.0)


def _root_cause(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _root_cause(cause) if cause else error

"""The part of GitHub's REST API that filing uses, on loopback, with the mishaps that its docs describe."""

import json
import re
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "made-up-token-0123456789"
REPO = "team/compiler"


def by(login, association="NONE"):
    return {"user": {"login": login}, "author_association": association}


class GitHub(ThreadingHTTPServer):
    """`mishap(verb)` names what befalls a request: see `_Handler.answer`."""

    def __init__(self, per_page=3):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v3"
        self.per_page = per_page
        self.login = "fuzzer"
        """The token's account, which is no member. A workflow's or an app's ends in `[bot]`."""
        self.issues, self.comments = [], {}
        self.mishap = lambda verb: None
        self.after_write = lambda: None
        self.skew = 0.0
        """A test that skips its sleeps moves this clock on instead."""
        self.limited_until = 0.0
        self.too_early = 0
        self.late = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def now(self):
        return time.time() + self.skew

    def add(self, title, body, **more):
        number = len(self.issues) + 1
        url = f"{self.url}/{REPO}/issues/{number}"
        self.issues.append(
            {"number": number, "html_url": url, "title": title, "body": body, "state": "open"}
            | by(self.login)
            | more
        )
        return self.issues[-1]

    def add_comment(self, number, body, **more):
        comments = self.comments.setdefault(number, [])
        comments.append({"id": 1000 * number + len(comments), "body": body} | by(self.login) | more)
        return comments[-1]

    def filed(self):
        return [each for each in self.issues if each.get("labels") == ["bug"]]

    def write_times(self):
        return [when for verb, when in self.requests if verb == "POST"]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        hub = self.server
        self.payload = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        hub.requests.append((self.command, hub.now()))
        hub.too_early += hub.now() < hub.limited_until
        while hub.late and hub.late[0][0] <= hub.now():
            hub.late.pop(0)[1]()
        if (given := self.headers["Authorization"]) != f"token {TOKEN}":
            return self.reply(401, {"message": f"Bad credentials: {given}"})
        spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(hub.now()) + 40)}
        secondary = {"message": "You have exceeded a secondary rate limit."}
        match mishap := hub.mishap(self.command):
            case "primary-403" | "primary-429":
                hub.limited_until = int(spent["x-ratelimit-reset"])
                return self.reply(int(mishap[-3:]), {"message": "API rate limit exceeded"}, spent)
            case "last-allowed":
                hub.limited_until = int(spent["x-ratelimit-reset"])
                return self.reply(*self.route()[:2], self.link | spent)
            case "secondary":
                hub.limited_until = hub.now() + 20
                return self.reply(403, secondary, {"retry-after": "20"})
            case "secondary-unnamed":
                hub.limited_until = hub.now() + 60
                return self.reply(403, secondary)
            case "request-lost":
                return None
            case "reply-lost":
                return self.route()
            case "half-reply":
                return self.reply(*self.route(), share=0.5)
            case "502-after":
                self.route()
                return self.reply(502, {"message": "Server Error"})
            case "504-before":
                hub.late.append((hub.now() + 9, self.route))
                return self.reply(504, {"message": "We couldn't respond to your request in time."})
            case (int(status), message):
                return self.reply(status, {"message": message})
        return self.reply(*self.route())

    do_GET = do_POST = answer

    def route(self):
        hub, url, self.link = self.server, urlsplit(self.path), {}
        if url.path == "/api/v3/user":
            if hub.login.endswith("[bot]"):
                return 403, {"message": "Resource not accessible by integration"}
            return 200, {"login": hub.login}
        if url.path == "/api/v3/repos/team/old-name":
            return 301, {"message": "Moved Permanently"}, {"location": f"{hub.url}/repositories/7"}
        path = re.fullmatch(
            rf"/api/v3/(?:repos/{REPO}|repositories/7)(/issues(?:/(\d+)/comments)?)?", url.path
        )
        if not path:
            return 404, {"message": "Not Found"}
        if not path[1]:
            return 200, {"full_name": REPO}
        number, query = int(path[2] or 0), dict(parse_qsl(url.query))
        if self.command == "POST":
            if len(self.payload["body"]) > 65536 or len(self.payload.get("title", "")) > 256:
                return 422, {"message": "Validation Failed"}
            if number and hub.issues[number - 1].get("locked"):
                return 403, {"message": "Unable to create comment because issue is locked."}
            made = hub.add_comment(number, **self.payload) if number else hub.add(**self.payload)
            hub.after_write()
            return 201, made
        issues = [each for each in hub.issues if query.get("state", "open") in ("all", each["state"])]
        entries = (
            hub.comments.get(number, [])
            if number
            else issues[:: 1 if query.get("direction") == "asc" else -1]
        )
        page = int(query.get("page", 1))
        if page * hub.per_page < len(entries):
            following = f"{hub.url}/repositories/7{path[1]}?{urlencode(query | {'page': page + 1})}"
            self.link = {"link": f'<{hub.url}/first>; rel="first", <{following}>; rel="next"'}
        return 200, entries[(page - 1) * hub.per_page : page * hub.per_page], self.link

    def reply(self, status, data, headers=None, share=1):
        body = json.dumps(data).encode()
        self.send_response_only(status)
        usual = {"content-length": str(len(body)), "date": formatdate(self.server.now(), usegmt=True)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: int(len(body) * share)])

    def handle_one_request(self):
        try:
            super().handle_one_request()
        except ConnectionError:  # A client that a test has killed.
            self.close_connection = True

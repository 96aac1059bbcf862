"""The kinds of finding, a row for each. How one is signed stands in ptofuzz/triage."""

from typing import Literal, NamedTuple

Kind = Literal[
    "divergence",
    "race",
    "fault",
    "nondeterminism",
    "bad-cpp",
    "crash",
    "hang",
    "false-rejection",
    "verifier-escape",
]
Severity = Literal["wrong-code", "crash", "no-build", "refusal", "lax"]


class KindRow(NamedTuple):
    meaning: str
    severity: Severity
    shows_in: Literal["compilation", "build", "order", "result"]
    """The stage that shows it. A wrong address trips whichever check comes first, so `result` kinds mix."""
    component: Literal["verifier", "passes", "emitter"]
    """The likeliest part of the compiler."""
    quotes_a_tool: bool = False
    """Whether its key is a tool's own account of what went wrong."""


KINDS: dict[Kind, KindRow] = {
    "divergence": KindRow("The kernel computes a wrong result", "wrong-code", "result", "emitter"),
    "race": KindRow("Pipes or cores are not kept in order", "wrong-code", "order", "passes"),
    "fault": KindRow("The kernel traps or never ends", "wrong-code", "result", "emitter"),
    "nondeterminism": KindRow("The same input gives different output", "wrong-code", "compilation", "passes"),
    "crash": KindRow("The compiler dies", "crash", "compilation", "passes", True),
    "hang": KindRow("The compiler does not finish", "crash", "compilation", "passes"),
    "bad-cpp": KindRow("The emitted C++ does not build", "no-build", "build", "emitter", True),
    "false-rejection": KindRow("A valid program is refused", "refusal", "compilation", "verifier", True),
    "verifier-escape": KindRow("An invalid program is accepted", "lax", "compilation", "verifier"),
}
"""The gravest first."""

RUN_TIME_KINDS = frozenset(kind for kind, row in KINDS.items() if row.shows_in != "compilation")
WRONG_RUN_KINDS = frozenset(kind for kind, row in KINDS.items() if row.shows_in == "result")

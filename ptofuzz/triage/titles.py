"""A finding's title: one sentence, made by rule from what its record measured."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from oracles.finding import NEVER_ENDS
from oracles.kinds import Kind
from oracles.precision import PRECISION
from ptofuzz.support.text import printable
from ptofuzz.triage.wording.messages import gist
from ptofuzz.triage.wording.races import race_clause
from ptofuzz.triage.wording.traits import joined, listed, ops_among, qualifiers, short

if TYPE_CHECKING:
    from ptofuzz.triage.record import Record

LONGEST = 100
_LEAST_DETAIL = 44
"""The room that qualifiers must leave to a tool's own words."""
_CIRCUMSTANCES = "\0"
"""Stands in a clause where its qualifiers go."""


class _Sentence(NamedTuple):
    clause: str
    detail: str = ""
    """What a tool or a rule said. It follows a colon, and is cut if it is too long."""


def title_of(record: "Record") -> str:
    """Return one printable line of at most `LONGEST` characters."""
    clause, detail = _SENTENCES[record.kind](record)
    if record.blame == "simulator":
        clause = f"in the simulator, {clause}"
    before, _, after = clause.partition(_CIRCUMSTANCES)
    room = LONGEST - len(clause) - min(len(detail) + 2, _LEAST_DETAIL) * bool(detail)
    kept: list[str] = []
    for phrase in _qualifiers(record, f"{clause} {detail}"):
        if len(joined([*kept, phrase])) < room:
            kept.append(phrase)
    title = " ".join(printable(f"{before} {joined(kept)} {after}{': ' * bool(detail)}{detail}").split())
    return _cut(title.replace(" :", ":", 1) if detail else title)


def _cut(title: str) -> str:
    if len(title) <= LONGEST:
        return title
    return title[: LONGEST - 2].rpartition(" ")[0].rstrip(" ,:") + "..."


def _traits(record: "Record") -> tuple[str, ...]:
    """Until a program is reduced, nothing says which of its traits matter."""
    return record.parsed_signature.traits if record.reduced else ()


def _qualifiers(record: "Record", said: str) -> list[str]:
    """Return the circumstances that the sentence does not name yet, the most telling first."""
    facts = record.site.facts if record.site else ()
    route = record.key.partition(": ")[2] if record.kind == "race" else ""
    words = set(re.findall(r"[\w.]*\w", said))
    traits = [each for each in (*facts, *_traits(record), *[record.arch] * bool(route)) if each != route]
    pipes = [each for each in traits if " to " in each and {*each.split(" to ")} <= words]
    details = qualifiers(each for each in traits if each not in pipes and each not in words)
    others = [f"with {short(op)}" for op in ops_among(traits) if short(op) not in words]
    return [*others[:1], *details, *others[1:]]


def _located_op(record: "Record") -> str:
    return record.site.spots[0].op if record.site and record.site.spots else ""


def _subject(record: "Record", named: str = "", otherwise: str = "a kernel") -> str:
    """Return the op that a message names or that was located, else the kernel with the ops that it needs."""
    if op := named or _located_op(record):
        return short(op)
    return otherwise


def _wrong_result(record: "Record") -> _Sentence:
    if record.key == PRECISION:
        ops = [short(op) for op in re.findall(r"pto\.[\w.]*\w", record.actual)]
        which = listed(ops) if len(ops) == 1 else "an op"
        return _Sentence(f"{which} loses the high precision that it asks for")
    if record.site and (op := short(_located_op(record))):
        other = next((short(spot.op) for spot in record.site.spots[1:] if spot.op), "")
        predicate = {
            "scalar": "gives a wrong number",
            "addresses": "touches the wrong bytes of global memory",
            "overwritten": f"overwrites a tile that {other} still reads"
            if other
            else "reads an overwritten tile",
            "sequence": "runs out of turn, too often or too seldom",
        }.get(record.site.manner, "gives a wrong result")
        return _Sentence(f"{op} {_CIRCUMSTANCES} {predicate}")
    ops, mismatch = [*map(short, ops_among(_traits(record)))], record.mismatch
    if mismatch and mismatch.is_stray:
        predicate = "writes outside its window"
    else:
        predicate = f"gives a wrong {mismatch.dtype + ' ' if mismatch else ''}result"
    if not record.reduced and mismatch:
        predicate += f" in %{mismatch.argument}"
    subject = ops[0] if len(ops) == 1 and "." not in ops[0] else "a kernel"
    return _Sentence(f"{subject} {_CIRCUMSTANCES} {predicate}")


def _trap(record: "Record") -> _Sentence:
    if record.actual == NEVER_ENDS:
        return _Sentence(f"a kernel {_CIRCUMSTANCES} never ends")
    op, text = gist(record.actual)
    return _Sentence(f"{_subject(record, op)} {_CIRCUMSTANCES} traps", text)


def _race(record: "Record") -> _Sentence:
    odd_op = record.key.partition(": ")[2].partition(" ")[0]
    return _Sentence(race_clause(record.actual, record.race, odd_op))


def _nondeterminism(record: "Record") -> _Sentence:
    what = "C++" if "C++" in record.key else "outcomes"
    return _Sentence(f"compiling the same kernel twice gives different {what}")


def _bad_cpp(record: "Record") -> _Sentence:
    op, text = gist(record.actual)
    return _Sentence(f"the C++ of {_subject(record, op)} {_CIRCUMSTANCES} does not build", text)


def _compiler(record: "Record") -> str:
    return record.pass_name or ("the compiler" if record.compiler == "builtin" else "ptoas")


def _crash(record: "Record") -> _Sentence:
    signal = re.match(r"(SIG[A-Z]+)\b:? *", record.actual)
    op, text = gist(record.actual[signal.end() if signal else 0 :])
    if not text and signal:
        text = f"{signal[1]} in {record.frames[0].partition('(')[0]}" if record.frames else signal[1]
    return _Sentence(f"{_compiler(record)} crashes on {_subject(record, op)}", text)


def _hang(record: "Record") -> _Sentence:
    return _Sentence(f"{_compiler(record)} hangs on {_subject(record)}")


def _refusal(record: "Record") -> _Sentence:
    op, text = gist(record.actual.removeprefix("refused: "))
    return _Sentence(f"valid {_subject(record, op, 'IR')} {_CIRCUMSTANCES} is refused", text)


def _escape(record: "Record") -> _Sentence:
    op, text = gist(record.actual.partition(f"{record.key}: ")[2] or record.key)
    return _Sentence(f"invalid {_subject(record, op, 'IR')} is accepted", text)


_SENTENCES: dict[Kind, Callable[["Record"], _Sentence]] = {
    "divergence": _wrong_result,
    "race": _race,
    "fault": _trap,
    "nondeterminism": _nondeterminism,
    "bad-cpp": _bad_cpp,
    "crash": _crash,
    "hang": _hang,
    "false-rejection": _refusal,
    "verifier-escape": _escape,
}

"""A finding's title: one sentence, made by rule from what its record measured."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from oracles.finding import NEVER_ENDS
from oracles.kinds import Kind
from oracles.precision import PRECISION
from ptofuzz.programs.traits import PLUMBING
from ptofuzz.targets.configuration import varied_options
from ptofuzz.triage.wording.messages import gist
from ptofuzz.triage.wording.races import race_sentence
from ptofuzz.triage.wording.results import located_result, unlocated_result
from ptofuzz.triage.wording.sentence import Phrase, Sentence
from ptofuzz.triage.wording.traits import CONTROL, ops_among, phrases_for, short

if TYPE_CHECKING:
    from ptofuzz.triage.record import Record

_KERNEL, _IR, _SIMULATOR = "a kernel", "IR", "simulator"


def title_of(record: "Record") -> str:
    """Return one printable line of at most 100 characters."""
    sentence = _SENTENCES[record.kind](record)
    if record.blame == _SIMULATOR:
        sentence = sentence._replace(subject=f"in the simulator, {sentence.subject}".rstrip())
    return sentence.with_phrases(_circumstances(record, sentence))


def _traits(record: "Record") -> tuple[str, ...]:
    """Until a program is reduced, nothing says which of its traits matter."""
    return record.parsed_signature.traits if record.reduced else ()


def _route(record: "Record") -> str:
    return record.key.partition(": ")[2] if record.kind == "race" else ""


def _circumstances(record: "Record", sentence: Sentence) -> list[Phrase]:
    """Return those that the sentence does not name yet, the most telling first."""
    clause = set(re.findall(r"[\w.]*\w", f"{sentence.subject} {sentence.predicate}"))
    named = {*clause, *re.findall(r"[\w.]*\w", sentence.detail), *sentence.told, _SIMULATOR}
    named |= {"several functions"} if "func.call" in _traits(record) else set()
    facts = [each for each in (record.site.facts if record.site else ()) if each not in named]
    # Which pipe runs an unusual op depends on the arch.
    arch = [record.arch] * (record.arch in _traits(record) or bool(_route(record)))
    traits = [each for each in _traits(record) if each not in (*named, *facts, *arch)]
    options = [each for each in traits if each in varied_options()]
    details = phrases_for(each for each in traits if each not in options)
    # The facts of a site say more exactly what a loop, a branch or a call has to do with it.
    ops = [
        op for op in ops_among(_traits(record)) if short(op) not in clause and not (facts and op in CONTROL)
    ]
    has_op = not sentence.subject.endswith((_KERNEL, _IR, "expression"))
    if has_op:
        ops = [op for op in ops if op not in PLUMBING]
    others = [Phrase("with", short(op), has_op and not sentence.detail) for op in ops]
    first, last = (others[:1], others[1:]) if has_op else (others[:2], others[2:])
    phrases = [*phrases_for([*options, *facts]), *first, *details, *last, *phrases_for(arch)]
    if not sentence.subject or sentence.subject.endswith(","):
        phrases = [each._replace(is_setting=True) for each in phrases]
    return phrases


def _op(record: "Record", named: str = "") -> str:
    """Return the op that was located, else the one that a message names; empty if neither is known."""
    return short(
        next((spot.op for spot in record.site.spots[:1] if spot.op), named) if record.site else named
    )


def _wrong_result(record: "Record") -> Sentence:
    if record.key == PRECISION:
        ops = re.findall(r"pto\.[\w.]*\w", record.actual)
        told = ["precisionType", *(record.site.facts if record.site else ())]
        op = _op(record, ops[0] if len(ops) == 1 else "an op")
        return Sentence(op, "loses the high precision that it asks for", told=told)
    if record.site and record.site.spots:
        return located_result(record.site)
    ops = ops_among(_traits(record))
    subject = short(ops[0]) if len(ops) == 1 and ops[0] not in CONTROL else _KERNEL
    return unlocated_result(subject, record.mismatch, names_buffer=not record.reduced)


def _trap(record: "Record") -> Sentence:
    op, text = gist(record.actual)
    if record.site and record.site.spots and record.site.manner != "traps":
        ending = NEVER_ENDS if record.actual == NEVER_ENDS else f"{short(op) or 'the kernel'} then traps"
        return located_result(record.site)._replace(detail=ending)
    if record.actual == NEVER_ENDS:
        return Sentence(_KERNEL, "never ends")
    return Sentence(_op(record, op) or _KERNEL, "traps", text)


def _race(record: "Record") -> Sentence:
    return race_sentence(record.actual, record.race, record.site, _route(record))


def _nondeterminism(record: "Record") -> Sentence:
    what = "C++" if "C++" in record.key else "outcomes"
    where = f", from {record.pass_name} on" * bool(record.pass_name)
    return Sentence("", f"compiling the same kernel twice gives different {what}{where}")


def _bad_cpp(record: "Record") -> Sentence:
    op, text = gist(record.actual)
    return Sentence(f"C++ for {_op(record, op) or _KERNEL}", "does not build", text)


def _compiler(record: "Record") -> str:
    return record.pass_name or ("the compiler" if record.compiler == "builtin" else "ptoas")


def _crash(record: "Record") -> Sentence:
    signal = re.match(r"(SIG[A-Z]+)\b:? *", record.actual)
    op, text = gist(record.actual[signal.end() if signal else 0 :])
    if not text and signal:
        text = signal[1] + "".join(f" in {frame.rpartition('::')[2]}" for frame in record.frames[:1])
    return Sentence(f"{_compiler(record)} crashes on {_op(record, op) or _KERNEL}", "", text)


def _hang(record: "Record") -> Sentence:
    return Sentence(f"{_compiler(record)} hangs on {_op(record) or _KERNEL}", "")


def _refusal(record: "Record") -> Sentence:
    op, text = gist(record.actual.removeprefix("refused: "))
    return Sentence(f"valid {short(op) or _op(record) or _IR}", "is refused", text)


def _escape(record: "Record") -> Sentence:
    op, text = gist(record.actual.partition(f"{record.key}: ")[2] or record.key)
    return Sentence(f"invalid {_op(record, op) or _IR}", "is accepted", text)


_SENTENCES: dict[Kind, Callable[["Record"], Sentence]] = {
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

"""What a wrong result is, in a sentence."""

import re

from oracles.finding import LAST_USE, Mismatch
from ptofuzz.triage.locate.nesting import NESTED
from ptofuzz.triage.locate.origins import EXTRA, IN_A_TILE, MISSING, OUT_OF_TURN
from ptofuzz.triage.site import Site
from ptofuzz.triage.wording.sentence import Sentence
from ptofuzz.triage.wording.traits import short

_CALL = re.compile(r"^\s*(\w+)(?=[(<])")
_MARKED = f"by a {LAST_USE}"


def located_result(site: Site) -> Sentence:
    """A call that stands for no op of the program goes by its name in the C++."""
    op, other, *_ = [short(spot.op) or "".join(_CALL.findall(spot.cpp)) for spot in site.spots] + ["", ""]
    op, facts = op or "an op", site.facts
    match site.manner:
        case "scalar":
            return _wrong_number(op, facts)
        case "addresses" if IN_A_TILE in facts:
            return Sentence(op, "is handed a tile at the wrong address", told=[IN_A_TILE])
        case "addresses":
            return Sentence(op, "touches the wrong bytes of memory")
        case "overwritten" if _MARKED in facts:
            marked = f"the {LAST_USE} of {other or 'an op'}"
            return Sentence(marked, f"frees a tile that {op} still reads", told=[_MARKED, LAST_USE])
        case "overwritten":
            return Sentence(other or "an op", f"overwrites a tile that {op} still reads")
        case "sequence" if MISSING in facts:
            return Sentence(op, "does not run where it should", told=[MISSING])
        case "sequence" if EXTRA in facts:
            return Sentence(op, "runs where it should not", told=[EXTRA])
        case "sequence":
            return Sentence(f"{other or 'an op'} and {op}", "run in the wrong order", told=[OUT_OF_TURN])
        case "computes" if other:
            return Sentence(op, f"does not get what {other} sent")
    return Sentence(op, "gives a wrong result")


def unlocated_result(subject: str, mismatch: Mismatch | None, *, names_buffer: bool) -> Sentence:
    if mismatch is None:
        return Sentence(subject, "gives a wrong result")
    what = "writes where it must not" if mismatch.is_stray else f"gives a wrong {mismatch.dtype} result"
    return Sentence(subject, what + f" in %{mismatch.argument}" * names_buffer)


def _wrong_number(op: str, facts: tuple[str, ...]) -> Sentence:
    """Any other fact of a wrong number says which number of the op it is."""
    if NESTED in facts:
        receiver = "" if op.startswith("arith.") else f"{op} "
        return Sentence(f"a {NESTED}", f"gives {receiver}a wrong number", told=[NESTED])
    if not facts:
        return Sentence(op, "gives a wrong number")
    role = f"a value {facts[0]}" if " by " in facts[0] else f"the {facts[0]}"
    return Sentence(role if op in (*role.split(), "an op") else f"{role} in {op}", "is wrong", told=facts[:1])

"""`--ops`, `--kinds` and `--corpus`, which `run` and `gate` share."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Option

from oracles.kinds import KINDS, Kind
from ptofuzz.feedback.aim import Aim
from ptofuzz.support.errors import UsageError
from ptofuzz.support.text import printable
from ptoir.dialect import LATER_SCALAR_OPS, OPS

T = TypeVar("T", bound=str)


def _of_aim(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Aim")


Ops = Annotated[list[str] | None, _of_aim("Give each program one of these ops: tadd,tcvt.", "OPS")]
Kinds = Annotated[list[str] | None, _of_aim("Lean towards these findings: race,divergence.", "KINDS")]
Corpus = Annotated[list[Path] | None, _of_aim("Your kernels, to try, cut down, mutate and imitate.", "DIR")]


def aim_of(ops: Sequence[str] | None, kinds: Sequence[str] | None) -> Aim:
    """Read the values of `--ops` and `--kinds`, each a list of names between commas or spaces."""
    return Aim(
        tuple(dict.fromkeys(map(_op_named, _words("--ops", ops)))),
        tuple(dict.fromkeys(map(_kind_named, _words("--kinds", kinds)))),
    )


def _words(option: str, values: Sequence[str] | None) -> Iterator[str]:
    for value in values or ():
        if not (words := re.findall(r"[^,\s]+", value)):
            raise UsageError(f"{option} takes names between commas, and got none")
        yield from words


def _key(name: str) -> str:
    """Make one of `tmatmul.acc`, the C++'s `TMATMUL_ACC` and the dialect's class `TMatmulAccOp`."""
    return re.sub(r"[-_.:]", "", name.removesuffix("Op").lower())


def _op_named(word: str) -> str:
    # Without its dialect, a name that two of them have is pto's.
    names = sorted(OPS, key=lambda name: name.startswith("pto."))
    known = {_key(spelling): name for name in names for spelling in (name.partition(".")[2], name)}
    known |= {_key(later): name for name, later in LATER_SCALAR_OPS.items()}
    if name := known.get(_key(word)):
        return name
    advice = _suggestion(word, known) or ". docs/reference/ops.md lists the ops"
    raise UsageError(f"--ops: ptofuzz knows no op '{printable(word)}'{advice}")


def _kind_named(word: str) -> Kind:
    known = {_key(kind): kind for kind in KINDS}
    if kind := known.get(_key(word)):
        return kind
    advice = _suggestion(word, known) or "."
    raise UsageError(
        f"--kinds: there is no kind '{printable(word)}'{advice} The kinds are {', '.join(KINDS)}"
    )


def _suggestion(word: str, known: Mapping[str, T]) -> str:
    close = dict.fromkeys(known[key] for key in difflib.get_close_matches(_key(word), known, cutoff=0.7))
    return f"; did you mean {' or '.join(close)}?" if close else ""

"""The committed corpus: programs that `--update-baseline` chose, and any kernels put beside them."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ptofuzz.execute.sources import read_case
from ptofuzz.execute.trial import Case
from ptofuzz.gate.attempts import Program
from ptofuzz.support.errors import UsageError
from ptoir.errors import SourceError
from ptoir.parser import parse, read_text
from ptoir.printer import print_module
from ptoir.types import Arch

STAGE = "corpus"
FORMAT_VERSION = 1
_MARK = "// Chosen by ptofuzz gate: "
_HEADER = re.compile(rf"^\s*{_MARK}(.*)", re.MULTILINE)
_LONG_TYPE = re.compile(r"!pto\.(tile_buf|partition_tensor_view|tensor_view)<[^<>]*>")


def spell(case: Case) -> str:
    """With aliases for repeated types, which are half of a program's text."""
    runs = [{name: it for name, it in run.items() if isinstance(it, int | float)} for run in case.suggestions]
    text = print_module(case.module)
    repeated = [name for name, uses in Counter(it[0] for it in _LONG_TYPE.finditer(text)).items() if uses > 1]
    aliases = {name: f"!t{number}" for number, name in enumerate(repeated)}
    lines = [_MARK + json.dumps({"format": FORMAT_VERSION, "runs": runs})]
    lines += [f"{alias} = {name}" for name, alias in aliases.items()]
    return "\n".join([*lines, _LONG_TYPE.sub(lambda found: aliases.get(found[0], found[0]), text)])


def case_of(text: str, arch: Arch | None = None) -> Case:
    """`arch` is for a user's kernel. Raises SourceError."""
    header = _HEADER.search(text)
    if header is None:
        return read_case(text, arch, {})
    try:
        fields = json.loads(header[1])
        if fields["format"] > FORMAT_VERSION:
            raise SourceError(f"it has format {fields['format']}, from a newer ptofuzz: upgrade to read it")
        runs = [{name: number + 0 for name, number in run.items()} for run in fields["runs"]]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SourceError(f"its first comment is damaged: {type(error).__name__}: {error}") from None
    return Case(parse(text), runs)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.pto") if path.is_file())


def load(folder: Path, archs: tuple[Arch, ...]) -> list[Program]:
    programs = []
    for path in files_in(folder):
        try:
            case = case_of(read_text(path), archs[0] if len(archs) == 1 else None)
        except SourceError as error:
            raise UsageError(f"{error.located(str(path))}. Restore this corpus file, or remove it.") from None
        if case.module.arch in archs:
            programs.append(Program(STAGE, path.relative_to(folder).as_posix(), case))
    return programs


def renew(folder: Path, texts: Iterable[str]) -> None:
    """Puts these in place of the chosen programs. A user's kernels stay."""
    folder.mkdir(parents=True, exist_ok=True)
    named = {
        folder / f"{hashlib.blake2b(text.encode(), digest_size=5).hexdigest()}.pto": text for text in texts
    }
    for path, text in named.items():
        path.write_bytes(text.encode())
    for path in files_in(folder):
        if path not in named and _MARK.encode() in path.read_bytes():
            path.unlink()

"""Taking this machine's folders out of what is published: an absolute path becomes its last part."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import convert, to_builtins

from ptofuzz.store.reading import Loaded
from ptofuzz.triage.record import Record

_PART = r"""[^\s/"'`:;,*<>|()\[\]]++"""
# A slash after one of these continues a relative path, a URL or a quotient. `-I/usr` is an option's path.
_START = r"(?:file://|(?<![\w/.~)\]}*-])|(?<=-[ILBo])(?<!\w-.)|(?<=-isystem)|(?<=//))"
_HOME = re.compile(rf"{_START}/(?:home|Users)/{_PART}(?!/[^\s/])/?")
_FOLDERS = re.compile(rf"{_START}(?:/{_PART}(?=/+{_PART})/*(?=/))+/")
_QUOTED_FOLDERS = re.compile(r"""(?<=["'`\u2018])/[^\s/*][^\n"'`\u2019:]*/(?=[^\n"'`\u2019/]+["'`\u2019])""")


def without_paths(text: str, folders: Iterable[str] = ()) -> str:
    """Shorten each absolute path. One with spaces is seen whole if it is quoted, or is in `folders`."""
    for folder in sorted({*folders, str(Path.home()), str(Path.cwd())}, key=len, reverse=True):
        if not re.fullmatch(rf"(/{_PART})*/?", folder):
            text = text.replace(folder, "/folder")
    return _FOLDERS.sub("", _QUOTED_FOLDERS.sub("", _HOME.sub("~", text)))


def publishable(stored: Loaded) -> Loaded:
    """Return the finding with no absolute path in its kernel or in any field of its record."""
    record = stored.record
    folders = {word[word.index("/") : word.rindex("/")] for word in _words(record.options) if _is_path(word)}

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [*map(cleaned, value)]
        return without_paths(value, folders) if isinstance(value, str) else value

    # A checkout right under the root has no folder by which it would be known for a path.
    options = [re.sub(r"^/(?=[^/]+$)", "", cleaned(each)) for each in record.options]
    record = convert(cleaned(to_builtins(record)) | {"options": options}, Record)
    return replace(stored, record=record, repro=cleaned(stored.repro))


def _words(options: list[str]) -> Iterator[str]:
    """Yield each option, and the words of those that hold a command or flags."""
    for before, option in zip(["", *options], options, strict=False):
        if before == "--pto-isa":
            yield f"{option}/" if " " in Path(option).name else option
        else:
            with suppress(ValueError):
                yield from shlex.split(option)


def _is_path(word: str) -> bool:
    return bool(re.match(r"(?:[^/]*=|-\w)?/[^/]+/", word))

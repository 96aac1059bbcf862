"""The capabilities of each build, kept between commands."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from compiler.cache import cache_folder
from ptofuzz.support.disk import replace_file
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.configuration import OPTIONS
from ptoir.generations import FORMS

_FOLDER = "probes-14"
"""A change to the probes, or to the fields of `Capabilities`, takes a new number."""


def recall(identity: str) -> Capabilities | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_path(identity).read_bytes(), type=Capabilities)
    return None


def remember(identity: str, capabilities: Capabilities) -> None:
    with suppress(OSError):  # A cache that cannot be written only costs time.
        replace_file(_path(identity), msgspec.json.encode(capabilities))


def _path(identity: str) -> Path:
    table = [(option.word, option.percent > 0) for option in OPTIONS.values()]
    return (
        cache_folder(_FOLDER)
        / f"{hashlib.sha256(ascii((identity, table, sorted(FORMS))).encode()).hexdigest()}.json"
    )

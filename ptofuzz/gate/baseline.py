"""`baseline.json`: what the corpus covered and which findings were fixed, when a change was last accepted."""

import json
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from msgspec import Struct, convert

from ptofuzz.feedback.features import MODE, OP, RULE, Features
from ptofuzz.support.disk import replace_file
from ptofuzz.support.errors import NewerFormat, UsageError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Baseline:
    target: str
    """The compiler, the runtime and the archs. Another target's coverage cannot be held to it."""
    features: Features
    fixed: frozenset[str]
    """Signatures."""
    accepted: frozenset[str] = frozenset()
    """Those of accepted regressions, which the gate cannot record in the state: it only reads that."""
    release: str = field(default_factory=lambda: version("ptofuzz"))
    """That of the ptofuzz which wrote it, and whose rules gave its features."""


def by_weight(features: Features) -> list[str]:
    """Whole ops, modes and rules first."""
    return sorted(features, key=lambda name: (not name.startswith((OP, MODE, RULE)), name))


class _Stored(Struct):
    target: str
    fixed: frozenset[str]
    features: dict[str, list[str]]
    accepted: frozenset[str] = frozenset()
    release: str = ""


def read_baseline(path: Path) -> Baseline:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT_VERSION:
            raise NewerFormat.of(path, fields["format"])
        stored = convert(fields, _Stored)
    except NewerFormat:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(
            f"{path} is damaged: {type(error).__name__}: {error}. "
            "Restore it, or remove it and run `ptofuzz gate --update-baseline`."
        ) from None
    features = frozenset(f"{head} {rest}" for head, rests in stored.features.items() for rest in rests)
    return Baseline(stored.target, features, stored.fixed, stored.accepted, stored.release)


def write_baseline(path: Path, baseline: Baseline) -> None:
    """A line for each feature, under its first word, so that a diff shows what was accepted."""
    features: dict[str, list[str]] = {}
    for head, _, rest in (name.partition(" ") for name in sorted(baseline.features)):
        features.setdefault(head, []).append(rest)
    stored = {
        "format": FORMAT_VERSION,
        "release": baseline.release,
        "target": baseline.target,
        "fixed": sorted(baseline.fixed),
        **({"accepted": sorted(baseline.accepted)} if baseline.accepted else {}),
        "features": features,
    }
    replace_file(path, (json.dumps(stored, indent="\t") + "\n").encode())

"""`baseline.json`: what the corpus covered and which findings were fixed, when a change was last accepted."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ptofuzz.feedback.features import MODE, OP, RULE, Features
from ptofuzz.support.errors import UsageError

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


def by_weight(features: Features) -> list[str]:
    """Whole ops, modes and rules first."""
    return sorted(features, key=lambda name: (not name.startswith((OP, MODE, RULE)), name))


def read_baseline(path: Path) -> Baseline:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT_VERSION:
            raise UsageError(
                f"{path} has format {stored['format']}, from a newer ptofuzz: upgrade to read it"
            )
        features = (f"{head} {rest}" for head, rests in stored["features"].items() for rest in _texts(rests))
        fixed, accepted = (frozenset(_texts(each)) for each in (stored["fixed"], stored.get("accepted", [])))
        return Baseline(_texts([stored["target"]])[0], frozenset(features), fixed, accepted)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(
            f"{path} is damaged: {type(error).__name__}: {error}. "
            "Restore it, or remove it and run `ptofuzz gate --update-baseline`."
        ) from None


def _texts(value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise TypeError(f"text was expected in {json.dumps(value)[:60]}")
    return value


def write_baseline(path: Path, baseline: Baseline) -> None:
    """A line for each feature, under its first word, so that a diff shows what was accepted."""
    features: dict[str, list[str]] = {}
    for head, _, rest in (name.partition(" ") for name in sorted(baseline.features)):
        features.setdefault(head, []).append(rest)
    stored = {
        "format": FORMAT_VERSION,
        "target": baseline.target,
        "fixed": sorted(baseline.fixed),
        **({"accepted": sorted(baseline.accepted)} if baseline.accepted else {}),
        "features": features,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".writing")
    draft.write_text(json.dumps(stored, indent="\t") + "\n", encoding="utf-8")
    draft.replace(path)

"""Choosing among stored findings."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ptofuzz.store.reading import Stored
from ptofuzz.store.rows import Standing
from ptofuzz.triage.wording.traits import short


@dataclass(frozen=True)
class Selection:
    """A finding must meet each field that is not empty, and any one value of that field will do."""

    severities: Collection[str] = ()
    kinds: Collection[str] = ()
    states: Collection[str] = ()
    passes: Collection[str] = ()
    ops: Collection[str] = ()
    texts: Collection[str] = ()

    @property
    def is_everything(self) -> bool:
        return not any(vars(self).values())

    def has(self, stored: Stored, standing: Standing) -> bool:
        record = stored.record
        said = "\n".join((record.title, record.signature, record.actual, record.id, record.cause or ""))
        tests = (
            [record.severity == severity for severity in self.severities],
            [record.kind == kind for kind in self.kinds],
            [standing.status == state for state in self.states],
            [name.lower() in (record.pass_name or "").lower() for name in self.passes],
            [short(op.lower()) in _words_for_ops(stored) for op in self.ops],
            [text.lower() in f"{said}\n{stored.folder.name}".lower() for text in self.texts],
        )
        return all(any(results) for results in tests if results)


def _words_for_ops(stored: Stored) -> set[str]:
    """Return the words among which stand the ops that a finding is about. Its kernel has others too."""
    record = stored.record
    located = [spot.op for spot in record.site.spots] if record.site else []
    needed = record.parsed_signature.traits if record.reduced else ()
    return {*map(short, (*re.findall(r"[\w.]*\w", record.title), *located, *needed))}

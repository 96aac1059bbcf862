"""A campaign's result, as `run --json` prints it."""

from collections.abc import Mapping
from typing import Any

from ptofuzz.campaign.coordinator import Campaign
from ptofuzz.campaign.entries import Entry
from ptofuzz.feedback.features import MODE, OP

_RECORD_KEYS = ("kind", "blame", "signature", "summary", "ops", "flaky", "suspicion", "reduced")


def summarize(campaign: Campaign) -> dict[str, Any]:
    memory, failing = campaign.memory, {entry.record.signature for entry in campaign.ledger.entries.values()}
    fixed = [each for each in (memory.fixed if memory else ()) if each.record.signature not in failing]
    summary = campaign.figures.as_json() | {
        "seconds": round(campaign.elapsed, 2),
        "seed": campaign.settings.seed,
        "run": memory.run if memory else 0,
        "internal_errors": campaign.figures.internal_errors,
        "findings": [_finding(entry) for entry in campaign.ledger.entries.values()],
        "fixed": [{"signature": each.record.signature, "path": str(each.folder)} for each in fixed],
        "left_out": sorted(campaign.subject.left_out if campaign.subject else ()),
        "features": len(campaign.figures.features),
        "corpus": len(campaign.guide.corpus.members),
        "ops_executed": _counts(campaign.figures.features, OP),
        "modes_executed": _counts(campaign.figures.features, MODE),
    }
    if engine := campaign.atheris:
        summary["atheris"] = {"edges": engine.edges, "executions": engine.executions}
    return summary


def _finding(entry: Entry) -> dict[str, Any]:
    return {key: getattr(entry.record, key) for key in _RECORD_KEYS} | {
        "path": str(entry.path),
        "new": entry.is_new,
        "state": entry.status,
        "hits": entry.hits,
        "twins": entry.twins,
        "found_after": round(entry.found_after, 2),
        "reduce_seconds": round(entry.reduce_seconds, 2),
    }


def _counts(seen: Mapping[str, int], prefix: str) -> dict[str, int]:
    return {name.removeprefix(prefix): seen[name] for name in sorted(seen) if name.startswith(prefix)}

"""A campaign's result, as `run --json` prints it."""

from collections.abc import Mapping
from typing import Any

from ptofuzz.campaign.nightly.active import ActiveFinding
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.feedback.features import MODE, OP
from ptofuzz.support.ignoring import Ignores
from ptofuzz.triage.severities import gravity


def summarize(nightly: Nightly) -> dict[str, Any]:
    campaign = nightly.campaign
    active = sorted(nightly.failures.active.values(), key=lambda entry: gravity(entry.record))
    failing = {entry.record.signature for entry in active}
    fixed = [each for each in nightly.checkpoints.fixed if each.record.signature not in failing]
    summary = campaign.figures.as_json() | {
        "seconds": round(campaign.clock.elapsed, 2),
        "seed": campaign.settings.seed,
        "run": nightly.checkpoints.run,
        "internal_errors": campaign.figures.internal_errors,
        "findings": [_finding(entry, campaign.settings.ignores) for entry in active],
        "fixed": [{"signature": each.record.signature, "path": str(each.folder)} for each in fixed],
        "not_reduced": nightly.failures.unsettled,
        "left_out": sorted(nightly.survey.left_out),
        "notes": campaign.notes(),
        "features": len(campaign.figures.features),
        "corpus": len(campaign.guide.corpus.members),
        "ops_executed": _counts(campaign.figures.features, OP),
        "modes_executed": _counts(campaign.figures.features, MODE),
    }
    if engine := campaign.atheris:
        summary["atheris"] = {"edges": engine.edges, "executions": engine.executions}
    if (edges := campaign.guide.edges).is_instrumented:
        files = nightly.checkpoints.lines
        summary["edges"] = {
            "reached": edges.counts.edges.size,
            "corpus": len(edges.corpus),
            "refused": sum(entry.is_refused for entry in edges.corpus),
        }
        summary["lines"] = {
            "lines": sum(each.lines for each in files),
            "reached": sum(each.reached for each in files),
            "files": [each._asdict() for each in files],
            "problem": nightly.checkpoints.why_no_lines or None,
        }
    return summary


def edges_in_words(summary: Mapping[str, Any]) -> list[str]:
    """Return the line on an instrumented compiler; none for any other."""
    if "edges" not in summary:
        return []
    lines, start = summary["lines"], f"Runs on this build have reached {summary['edges']['reached']} edges"
    if lines["problem"]:
        return [f"{start}. Lines were not counted. {lines['problem']}"]
    return [f"{start} and {lines['reached']} of {lines['lines']} lines. `ptofuzz report` lists the others."]


def _finding(entry: ActiveFinding, ignores: Ignores) -> dict[str, Any]:
    return entry.record.as_json("flaky", "suspicion", "reduced") | {
        "path": str(entry.path),
        "new": entry.is_new,
        "state": entry.status,
        "ignore_reason": entry.record.ignored_by(ignores),
        "hits": entry.hits,
        "twins": entry.twins,
        "found_after": round(entry.found_after, 2),
        "reduce_seconds": round(entry.reduce_seconds, 2),
    }


def _counts(seen: Mapping[str, int], prefix: str) -> dict[str, int]:
    return {name.removeprefix(prefix): seen[name] for name in sorted(seen) if name.startswith(prefix)}

"""The part of ptoas that a pass belongs to, as upstream's issue templates divide it."""

from typing import Literal, NamedTuple

from oracles.kinds import KINDS, Kind
from ptofuzz.targets.stages import CODEGEN, CPP_OUTPUT, PARSER, VERIFIER

Part = Literal["dialect", "verifier", "passes", "emitter"]

_LABELS: dict[Part, str] = {
    "dialect": "PTO Dialect / ODS (include/PTO/IR)",
    "verifier": "Verifier / IR semantics (lib/PTO/IR)",
    "passes": "Passes / Transforms (lib/PTO/Transforms)",
    "emitter": "EmitC / Codegen (lib/PTO/Transforms/PTOToEmitC.cpp)",
}
_STAGES: dict[str, Part] = {
    PARSER: "dialect",
    VERIFIER: "verifier",
    CODEGEN: "emitter",
    CPP_OUTPUT: "emitter",
}


class Component(NamedTuple):
    label: str
    """An entry of the list of components in upstream's `bug_report` template."""
    template: Literal["bug_report", "pass_bug"]
    is_guess: bool
    """Whether it follows only from the kind of the finding."""


def component_of(pass_name: str | None, kind: Kind) -> Component:
    if pass_name is None:
        return Component(_LABELS[KINDS[kind].component], "bug_report", is_guess=True)
    return Component(_LABELS[part_of(pass_name)], "bug_report" if pass_name in _STAGES else "pass_bug", False)


def part_of(pass_name: str) -> Part:
    return _STAGES.get(pass_name, "emitter" if "emit" in pass_name.lower() else "passes")

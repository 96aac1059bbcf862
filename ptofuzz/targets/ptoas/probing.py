"""Learning a ptoas by what it does with small kernels, never by its version number."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from compiler.results import Compilation
from ptofuzz.targets.compiler import Capabilities, Job
from ptofuzz.targets.configuration import OPTIONS, REPRINTED, VPTO, varied_options, with_needs
from ptofuzz.targets.ptoas.form_probes import conversion_text, probe_text
from ptofuzz.targets.ptoas.pass_log import shows_passes
from ptofuzz.targets.simple_kernel import simple_kernel, simplest_kernels
from ptoir.generations import (
    APRIL,
    AUGUST,
    FORMS,
    POLICY_FORMS,
    Form,
    Syntax,
)
from ptoir.ir import Module
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.query import uses_addresses
from ptoir.rewrite import map_functions
from ptoir.types import ARCHS

if TYPE_CHECKING:
    from ptofuzz.targets.ptoas.compiler import Ptoas

_UNKNOWN_OP = re.compile(r"custom op '([\w.]+)' is unknown")
# A verifier starts with `'pto.x' op`, and a pass has words of its own.
_PARSE_ERROR = re.compile(
    r"error: (custom op '|unknown +(type|attribute) "
    r"|expected ('|SSA |operation name|type|attribute|a form other))"
)
_FRAMEWORK_ERROR = re.compile(r"failed to legalize|does not dominate|unrealized_conversion_cast|[Ii]nternal")
_LIMIT = re.compile(r"unsupported|not support|more than|exceed")
_PARSED_ANYWAY: frozenset[Form] = frozenset({"mixed-micro-ops", "load-store", "tile-select"})
"""A build that has no C++ for these may parse them: two for its vpto back end, and the select as MLIR's."""
_RETYPED = re.compile(r"'pto\.set_ffts' op operand #0 must be")
"""Earlier builds parse that op, and want a `memref` for it."""
_SATURATION = re.compile(r"SaturationMode::(ON|OFF)\b")


def is_own_refusal(outcome: Compilation) -> bool:
    """Whether ptoas refuses in words of its own. MLIR's show that a pass has left the IR in a bad state."""
    said = outcome.diagnostic.partition("\n")[0]
    return outcome.status == "rejected" and not (_PARSE_ERROR.search(said) or _FRAMEWORK_ERROR.search(said))


def is_unread(outcome: Compilation) -> bool:
    """Whether the parser refuses, so that no verifier or pass has seen the program."""
    return outcome.status == "rejected" and bool(_PARSE_ERROR.search(outcome.diagnostic.partition("\n")[0]))


def declining_options(outcome: Compilation, names: Iterable[str]) -> frozenset[str]:
    """Return the options whose pass says, by its name, that the program is beyond its limits."""
    said = outcome.diagnostic.partition("\n")[0]
    named = (name for name in names if OPTIONS[name].word.removeprefix("--enable-") in said)
    return frozenset(named if outcome.status == "rejected" and _LIMIT.search(said) else ())


def unknown_op(refusal: Compilation) -> str | None:
    found = _UNKNOWN_OP.search(refusal.diagnostic)
    return found[1] if found else None


def probe(ptoas: Ptoas) -> Capabilities:
    def tried(module: Module, *options: str) -> Compilation:
        return ptoas.call(
            Job(module, frozenset(options)), print_module(module), is_patient=not ptoas.has_hung
        )

    plain = next((each for each in simplest_kernels() if not ptoas.conflict(each)), simple_kernel())
    has_address = uses_addresses(plain)
    unmarked = tried(map_functions(plain, lambda each: replace(each, is_entry=False)))
    if unmarked.status != "accepted" and tried(plain).status != "accepted":
        return Capabilities(APRIL, compiles=False, passed_probes=frozenset())
    # An option that is refused is noted by the call itself.
    tried(replace(plain, arch="a5"))
    tried(replace(simple_kernel(has_address=True), arch=plain.arch))
    varied = {REPRINTED}  # `shows_passes` is its probe.
    for arch in ARCHS:
        # Options that go together share a call.
        while chosen := _untried(ptoas, module := replace(plain, arch=arch), varied):
            tried(module, *chosen)
            varied |= chosen

    def reads(*forms: Form) -> Compilation:
        return ptoas.call(
            Job(plain), probe_text(forms, has_address=has_address), is_patient=not ptoas.has_hung
        )

    syntax = _syntax(reads)
    if syntax.has("mixed-micro-ops") or not syntax.has("micro-ops"):
        ptoas.unknown_options |= VPTO
    elif tried(parse(probe_text(["micro-ops"]), "a5")).status == "rejected":
        syntax = Syntax(syntax.forms - {"micro-ops"})
    converted = ptoas.call(
        Job(plain), conversion_text(has_address=has_address), is_patient=not ptoas.has_hung
    )
    saturation = _SATURATION.search(converted.cpp)
    is_shown = not ptoas.has_hung and shows_passes(ptoas, Job(plain))
    return Capabilities(
        syntax,
        saturation=saturation[1] if saturation else None,
        options=frozenset(varied - ptoas.unknown_options - (set() if is_shown else {REPRINTED})),
        unknown_options=frozenset(ptoas.unknown_options),
        inserts_sync=ptoas.inserts_sync(Job(plain)),
        enters_sole_function="__global__" in unmarked.cpp,
        shows_passes=is_shown,
        passed_probes=frozenset(),
    )


def _untried(ptoas: Ptoas, module: Module, tried: set[str]) -> frozenset[str]:
    """Return a choice of options for this program, of which at least one is new; empty if none is left."""
    wanted = frozenset[str]().union(*(with_needs(name) for name in varied_options() if name not in tried))
    chosen = ptoas.configuration(Job(module, wanted.intersection(varied_options()))).chosen
    return chosen if chosen - tried else frozenset()


def _syntax(reads: Callable[..., Compilation]) -> Syntax:
    """Return the forms that a build reads. Those that tend to come together share a call, if it succeeds."""
    # ptoas 0.60 fails on each of these, which would spoil a shared call.
    alone: list[Form] = ["micro-ops", "mixed-micro-ops", "while-in-section", "load-store"]
    alone += ["multi-tiles", "add-relu"]
    for group in (APRIL.forms, AUGUST.forms - APRIL.forms - {*alone}):
        forms = sorted(group)
        alone += forms if reads(*forms).status != "accepted" else []
    return Syntax(frozenset(form for form in FORMS if form not in alone or not _lacks(form, reads(form))))


def _lacks(form: Form, outcome: Compilation) -> bool:
    """Whether a probe shows its form to be missing. Any other failure is a bug, for the campaign to meet."""
    is_unread = any(pattern.search(outcome.diagnostic) for pattern in (_PARSE_ERROR, _RETYPED))
    return outcome.status == "rejected" and (is_unread or form in POLICY_FORMS | _PARSED_ANYWAY)

"""Learning a ptoas by what it does with small kernels, never by its version number."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from compiler.results import Compilation
from ptofuzz.targets.compiler import Capabilities, Job
from ptofuzz.targets.configuration import varied_options
from ptofuzz.targets.simple_kernel import simple_kernel
from ptoir.ir import Module, Syntax
from ptoir.printer import print_module
from ptoir.types import ARCHS

if TYPE_CHECKING:
    from ptofuzz.targets.ptoas.compiler import Ptoas

_UNKNOWN_OP = re.compile(r"custom op '([\w.]+)' is unknown")


def unknown_op(refusal: Compilation) -> str | None:
    found = _UNKNOWN_OP.search(refusal.diagnostic)
    return found[1] if found else None


def probe(ptoas: Ptoas) -> Capabilities:
    def tried(module: Module, *options: str) -> Compilation:
        return ptoas.call(
            Job(module, frozenset(options)), print_module(module), is_patient=not ptoas.has_hung
        )

    has_address = bool(ptoas.conflict(simple_kernel()))
    plain = simple_kernel(has_address=has_address)
    if tried(plain).status != "accepted":
        return Capabilities("april", compiles=False, passed_probes=frozenset())
    # An option that is refused is noted by the call itself.
    tried(replace(plain, arch="a5"))
    tried(simple_kernel(has_address=True))
    varied = set()
    for name in varied_options():
        kernels = (replace(plain, arch=arch) for arch in ARCHS)
        if suited := [each for each in kernels if ptoas.configuration(Job(each, frozenset([name]))).chosen]:
            tried(suited[0], name)
            varied.add(name)
    subset, subview = (
        tried(simple_kernel(sub_tile=name, has_address=has_address)) for name in ("pto.subset", "pto.subview")
    )
    has_subset, has_subview = (each.status == "accepted" for each in (subset, subview))
    # A bug in the sub-tile op of its generation must not make it pass for the other generation.
    is_later = has_subview or bool(unknown_op(subset) and not unknown_op(subview))
    syntax: Syntax | None = "april" if not is_later else None if has_subset else "august"
    return Capabilities(
        syntax,
        options=frozenset(varied - ptoas.unknown_options),
        unknown_options=frozenset(ptoas.unknown_options),
        inserts_sync=ptoas.inserts_sync(Job(plain)),
        has_sub_tiles=has_subset or has_subview,
        passed_probes=frozenset(),
    )

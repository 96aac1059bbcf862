"""The syntax generation that a compiler reads, and the flags that it takes."""

import re
from dataclasses import replace

from compiler.results import Compilation
from ptofuzz.targets.ptoas import Ptoas
from ptofuzz.targets.ptoas.probe_cache import Learned, recall, remember
from ptofuzz.targets.simple_kernel import simple_kernel
from ptoir.ir import Module, Syntax
from ptoir.printer import print_module

_UNKNOWN_OP = re.compile(r"custom op '([\w.]+)' is unknown")


def unknown_op(refusal: Compilation) -> str | None:
    found = _UNKNOWN_OP.search(refusal.diagnostic)
    return found[1] if found else None


def learn_dialect(ptoas: Ptoas) -> Learned:
    if learned := recall(ptoas):
        ptoas.flags.unknown.update(learned.unknown_flags)
        return learned

    def status(module: Module) -> str:
        return ptoas.compile(module, print_module(module)).status

    # A flag that is refused is noted by the call itself.
    is_level3 = ptoas.flags.conflict(simple_kernel()) is not None
    plain = simple_kernel(has_address=is_level3)
    if status(plain) != "accepted":
        return Learned("april", [], compiles=False)  # Not kept: nothing can be learned from it as it is.
    seen = [status(replace(plain, arch="a5", is_level1=True)), status(simple_kernel(has_address=True))]
    kernels = [simple_kernel(sub_tile=name, has_address=is_level3) for name in ("pto.subset", "pto.subview")]
    subset, subview = (ptoas.compile(each, print_module(each)) for each in kernels)
    seen += [subset.status, subview.status]
    has_subset, has_subview = (each.status == "accepted" for each in (subset, subview))
    has_sub_tiles = has_subset or has_subview
    # A bug in the sub-tile op of its generation must not make it pass for the other generation.
    has_subview |= bool(unknown_op(subset) and not unknown_op(subview))
    syntax: Syntax | None = "april" if not has_subview else None if has_subset else "august"
    learned = Learned(syntax, sorted(ptoas.flags.unknown), has_sub_tiles=has_sub_tiles)
    if "hung" not in seen:
        remember(ptoas, learned)
    return learned

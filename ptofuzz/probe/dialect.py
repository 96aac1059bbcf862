"""The syntax generation that a compiler reads, and the flags that it takes."""

from dataclasses import replace

from compiler.ptoas import Ptoas
from ptofuzz.probe.kernels import simple_kernel
from ptofuzz.probe.memory import Learned, recall, remember
from ptoir.ir import Module
from ptoir.printer import print_module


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
        return Learned("april", [])  # Not kept: nothing can be learned from a compiler in this state.
    seen = [status(replace(plain, arch="a5", is_level1=True)), status(simple_kernel(has_address=True))]
    seen += [
        status(simple_kernel(sub_tile=name, has_address=is_level3)) for name in ("pto.subset", "pto.subview")
    ]
    has_subset, has_subview = (each == "accepted" for each in seen[-2:])
    learned = Learned(
        "april" if not has_subview else None if has_subset else "august", sorted(ptoas.flags.unknown)
    )
    if "hung" not in seen:
        remember(ptoas, learned)
    return learned

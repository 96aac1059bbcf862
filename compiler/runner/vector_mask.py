"""Which kernels start with whatever vector mask the kernel before them left."""

from compiler.runner.entries import function_named
from ptoir.ir import Block, Module
from ptoir.types import Tile

_SECTION = "pto.section.vector"


def must_reset_mask(module: Module, kernel: str) -> bool:
    """Whether all of a kernel's vector work is marked as such, so that a compiler resets the mask before it.

    No compiler resets it for unmarked work, which therefore has to be given a mask that it can use.
    """
    function = function_named(module, kernel)
    if function is None:
        return False
    if function.kernel_kind:
        return function.kernel_kind == "vector"
    return any(op.name == _SECTION for op in function.body.walk()) and not _has_unmarked_work(function.body)


def _has_unmarked_work(block: Block) -> bool:
    for op in block.ops:
        target = op.get("dst")
        writes_vec = target is not None and isinstance(target.type, Tile) and target.type.loc == "vec"
        if op.name == "func.call" or (writes_vec and op.name != "pto.tload"):
            return True
        if op.name != _SECTION and any(map(_has_unmarked_work, op.regions)):
            return True
    return False

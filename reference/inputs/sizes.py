"""Sizes worth trying where the type of a kernel's argument leaves them open."""

from ptoir.ir import Function, Value
from ptoir.launch import Given, extents, launch_args
from ptoir.types import Tile

_VIEW_SIZE = 64
_SHORTFALL = 3


def likely_sizes(kernel: Function) -> list[dict[str, int]]:
    """With every tile wholly valid, and with each a little short. A search would settle for one element."""
    args = launch_args(kernel)
    if len(args) == len(kernel.args):
        return []
    return [
        {
            args[size.position].name: _likely(kernel, arg, shortfall)[axis]
            for index, arg in enumerate(kernel.args)
            for axis, size in enumerate(extents(kernel, index))
            if isinstance(size, Given)
        }
        for shortfall in (0, _SHORTFALL)
    ]


def _likely(kernel: Function, arg: Value, shortfall: int) -> list[int]:
    """A window has the valid shape of the first tile that it is loaded into or stored from."""
    if isinstance(tile := arg.type, Tile):
        return [own or max(size - shortfall, 1) for own, size in zip(tile.valid, tile.shape, strict=True)]
    rank = len(arg.view.shape)
    for op in kernel.body.walk():
        if op.name in ("pto.tload", "pto.tstore") and arg in op.operands:
            partner = op["dst" if op.name == "pto.tload" else "src"]
            return ([1] * rank + _likely(kernel, partner, shortfall))[-rank:]
    return [_VIEW_SIZE] * rank

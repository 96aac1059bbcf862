"""Regions of several blocks. Each is a scope within its dominator's, so no goto passes a declaration."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from compiler.emit.control import Slots
from compiler.emit.writer import Emitter, Writer
from ptoir.blocks import BRANCHES, jumps
from ptoir.ir import Block, Op, Value


class _Target(NamedTuple):
    label: str
    slots: Slots


def _jump(writer: Writer, target: _Target, values: Sequence[Value]) -> None:
    target.slots.store(values)
    writer.line(f"goto {target.label};")


def _block(writer: Writer, block: Block, targets: Mapping[int, _Target], exit: _Target) -> None:
    *ops, last = block.ops
    writer.emit(ops)
    if last.name not in BRANCHES:
        _jump(writer, exit, last.operands)
        return
    regions = dict(zip(last.attrs["labels"], last.regions, strict=True))
    own = {label: _Target(writer.fresh(), Slots(writer, region.args)) for label, region in regions.items()}
    targets = {**targets, **own}
    *guarded, (fallback, others) = jumps(last)
    for label, values in guarded:
        with writer.scope(f"if ({writer[last['condition']]})"):
            _jump(writer, targets[label], values)
    with writer.scope():
        _jump(writer, targets[fallback], others)
    for label, region in regions.items():
        with writer.scope(f"{own[label].label}:"):
            own[label].slots.load(region.args)
            _block(writer, region, targets, exit)


def _execute_region(writer: Writer, op: Op) -> None:
    exit = _Target(writer.fresh(), Slots(writer, op.results))
    with writer.scope():
        _block(writer, op.regions[0], {}, exit)
    writer.line(f"{exit.label}:;")
    exit.slots.load(op.results)


EMITTERS: dict[str, Emitter] = {"scf.execute_region": _execute_region}

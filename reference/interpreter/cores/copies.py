"""`tput` and `tget`, which copy between two windows of global memory, in pieces through a tile."""

import math

import numpy as np

from ptoir.ir import Op
from reference.geometry.tiles import BLOCK
from reference.interpreter.addresses import address_of
from reference.interpreter.cores.clocks import MTE2, MTE3
from reference.interpreter.errors import DATA_OP_WORK
from reference.interpreter.handles import Tensor, TileRef
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.operands import overlap, require_packed
from reference.interpreter.tables import claimed_axes
from reference.interpreter.windows import crowding, every_position
from reference.rules.signals import COPIES


def _check_windows(machine: Machine, op: Op, is_adding: bool) -> None:
    source, target = machine.env[op["src"]], machine.env[op["dst"]]
    for role, window in (("src", source), ("dst", target)):
        axes = claimed_axes(machine, op, role, is_read=role == "src" or is_adding)
        is_by_rows = window.layout in (None, "nd") and (window.strides[-1] == 1 or window.shape[-1] == 1)
        machine.require(is_by_rows, "{} is not a window of rows", role)
    miss = abs(math.prod(source.shape) - math.prod(target.shape)) or 1
    machine.require(source.shape == target.shape, "it copies {} to {}", source.shape, target.shape, miss=miss)
    machine.spend(DATA_OP_WORK, math.prod(source.shape))
    machine.require(not crowding(axes, "ND"), "dst overlaps itself")
    if address_of(source.origin).buffer is address_of(target.origin).buffer:
        machine.require_settled(
            source.origin.buffer is target.origin.buffer, "src and dst are casts of one buffer"
        )
        if source.origin.offset <= target.last and target.origin.offset <= source.last:
            these, those = every_position(source), every_position(target)
            machine.require(
                np.array_equal(these, those) or not np.isin(these, those).any(), "dst overlaps src"
            )


def _cut(machine: Machine, window: Tensor, stages: list[TileRef]) -> None:
    """Check that the tiles can carry a window, and leave each with the valid shape of its last piece."""
    *outer, rows, cols = (1, *window.shape)
    stage, whole = stages[0], (math.prod(outer) * rows, cols)
    machine.require_settled(0 not in stage.valid, "its tile has the empty valid shape {}x{}", *stage.valid)
    machine.require(stage.valid == stages[-1].valid, "its two tiles differ in valid shape")
    if whole[0] <= stage.valid[0] and whole[1] <= stage.valid[1]:
        miss = sum(stage.valid) - sum(whole)
        machine.require_settled(
            not miss, "its one piece of {}x{} is smaller than its tile", *whole, miss=miss
        )
        return
    sizes = []
    for size, step, declared in zip((rows, cols), stage.valid, stage.type.valid, strict=True):
        is_cut = declared is None or size % step == 0
        machine.require_settled(
            is_cut, "{} is no multiple of its tile's fixed {}", size, step, miss=size % step
        )
        sizes.append([min(step, size - start) for start in range(0, size, step)])
    count = math.prod(outer) * len(sizes[0]) * len(sizes[1])
    machine.spend(count)
    for number in range(max(count - len(stages), 0), count):
        row, col = divmod(number, len(sizes[1]))
        stages[number % len(stages)].valid = sizes[0][row % len(sizes[0])], sizes[1][col]


def _copy(machine: Machine, op: Op) -> None:
    member, is_adding = machine.member, op.attrs.get("atomicType") == "atomic_add"
    source, target = machine.env[op["src"]], machine.env[op["dst"]]
    stages = [machine.tile(op, role) for role in ("tmp", "scratch") if role in op.roles]
    for stage in stages:
        machine.require(stage.address % BLOCK == 0, "its tile starts at byte {}", stage.address)
        require_packed(machine, stage)
    machine.require(len(stages) == 1 or not overlap(*(each.whole() for each in stages)), "its tiles overlap")
    _check_windows(machine, op, is_adding)
    _cut(machine, source, stages)
    if machine.is_dry:
        return
    with member.accessing(MTE2):
        values = source.origin.buffer.read(every_position(source))
    member.pipes.acquire(MTE3, member.pipes.now(MTE2))
    with member.accessing(MTE3):
        if is_adding:
            target.origin.buffer.add(every_position(target), values, wraps=not machine.external)
        else:
            target.origin.buffer.write(every_position(target), values)
    member.pipes.acquire(MTE2, member.pipes.now(MTE3))
    for stage in stages:
        stage.forget()


OPS: dict[str, Handler] = dict.fromkeys(COPIES, _copy)

"""Starting each core of a launch on its function and its arguments, and gathering what they leave."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ptoir.cores import SECTIONS, Placement, placement
from ptoir.ir import Function
from ptoir.launch import BLOCKS, MOST, RANK_STRIDE, RANKS
from ptoir.types import Scalar, Tile
from reference.arithmetic.values import unknown
from reference.geometry.rings import LANES
from reference.interpreter.buffers import GlobalBuffer
from reference.interpreter.cores import copies, flags, rings, signals
from reference.interpreter.cores.guards import runs_here
from reference.interpreter.cores.sharing import Shadow, is_only_read
from reference.interpreter.cores.team import Member, Team
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.parameters import Supplied, handles, return_tiles
from reference.interpreter.program import Program

OPS: dict[str, Handler] = {**rings.OPS, **flags.OPS, **signals.OPS, **copies.OPS}
_TEAM_OPS = frozenset(OPS)


def needs_team(program: Program, kernel: Function, block: dict[str, int]) -> bool:
    """Return whether a launch has several cores, or ops that span them. Others pay for none of this."""
    if block.get(BLOCKS, 1) != 1 or not program.op_names.isdisjoint(_TEAM_OPS):
        return True
    may_have_guards = len(program.functions) > 1 or not program.op_names.isdisjoint(SECTIONS)
    return may_have_guards and not placement(program.module, kernel).is_one_core


def run_team(first: Machine, make: Callable[[], Machine], kernel: Function, supplied: Supplied) -> None:
    """Run a launch on machines from `make`. Afterwards `first` tells what all of them did."""
    for name, most in MOST.items():
        count = first.block.get(name, 1)
        first.require_range(count, 1, most, "{} is {}, outside 1..{}", name, count, most)
    where = placement(first.program.module, kernel)
    team = Team(where, first.block.get(BLOCKS, 1), first.block.get(RANKS, 1), iter(make, None))
    for member in team.members:
        member.machine.join(first, member, _answers(first.block, member))
    team.current.machine.take_over(first)
    buffers = {index: each for index, each in enumerate(supplied) if isinstance(each, GlobalBuffer)}
    for index, buffer in buffers.items():
        if team.ranks > 1:
            buffer.spread(team.ranks)
        if not _is_only_read(first.program, kernel, where, index):
            buffer.shadow = Shadow(team, buffer, first.footprint)
    try:
        team.run(partial(_run_core, kernel, supplied))
        team.current.machine.op = None
        rings.require_empty_rings(team)
    finally:
        for buffer in buffers.values():
            buffer.shadow = None
        first.gather([*(member.machine for member in reversed(team.members)), team.current.machine])
    for buffer, start, end in () if first.is_dry else team.areas:
        buffer.write(np.arange(start, end), unknown(buffer.element, (end - start,)))
        buffer.scratch += end - start


def _answers(launch: dict[str, int], member: Member) -> dict[str, int]:
    """Return what a core is told about itself. A launch of several blocks or lanes numbers them."""
    answers, team = dict(launch), member.team
    if team.blocks > 1:
        answers |= {"get_block_idx": member.core.block, "get_block_num": team.blocks}
    if team.placement.has_both_lanes:
        answers |= {"get_subblock_idx": member.core.lane, "get_subblock_num": LANES}
    return answers


def _is_only_read(program: Program, kernel: Function, where: Placement, index: int) -> bool:
    names = [(kernel, kernel.args[index])]
    if pair := where.pair:
        given = zip(pair.vector.args, pair.vector_args, strict=True)
        names += [(pair.vector, arg) for arg, source in given if source == index]
    return all(is_only_read(program.module, function, arg) for function, arg in names)


def _run_core(kernel: Function, supplied: Supplied, member: Member) -> None:
    machine, team, function = member.machine, member.team, kernel
    is_alone = len(team.members) == 1
    for arg in kernel.args:
        machine.require_settled(
            is_alone or not isinstance(arg.type, Tile), "several cores cannot share %{}", arg.name
        )
    args = handles(machine, kernel, supplied, member.core.rank * RANK_STRIDE)
    if kernel.block_arg is not None:
        args[kernel.block_arg] = member.core.block
    if team.placement.pair and member.core.kind == "vector":
        function, args = team.placement.pair.vector, _vector_args(member, args)
    if runs_here(machine, function.kernel_kind, function.body):
        machine.run(function.body, args)
    rings.close_rings(member)
    if is_alone and not machine.is_dry:
        return_tiles(args, supplied)


def _vector_args(member: Member, cube_args: Sequence[Any]) -> list[Any]:
    """Return the arguments of a pair's vector function. One that the cube lacks is undefined."""
    pair, args = member.team.placement.pair, list[Any]()
    assert pair
    for arg, source in zip(pair.vector.args, pair.vector_args, strict=True):
        if source is None and not isinstance(arg.type, Scalar):
            is_unused = all(arg not in op.operands for op in pair.vector.body.walk())
            member.machine.require_settled(
                is_unused, "the launch of @{} has no %{}", pair.cube.name, arg.name
            )
        args.append(member.core.lane if source == "lane" else None if source is None else cube_args[source])
    return args

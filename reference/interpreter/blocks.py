"""Regions of several blocks, and the branches between them."""

from functools import lru_cache

from ptoir.blocks import BRANCHES, jumps, labelled
from ptoir.ir import Block, Op
from reference.interpreter.machine import Handler, Machine


@lru_cache(maxsize=64)
def _blocks(region: Block) -> dict[int, Block]:
    return dict(labelled(region))


def _execute_region(machine: Machine, op: Op) -> None:
    block = op.regions[0]
    blocks, handed_on = _blocks(block), machine.run(block)
    while (branch := block.ops[-1]).name in BRANCHES:
        machine.op = branch
        arm = int("condition" in branch.roles and not machine.integer(branch["condition"]))
        machine.paths.add((branch, arm))
        label, values = jumps(branch)[arm]
        block = blocks[label]
        handed_on = machine.run(block, [machine.env[value] for value in values])
    machine.env.update(zip(op.results, handed_on, strict=True))


def _branch(machine: Machine, op: Op) -> None:
    """The op that holds the region takes it."""


OPS: dict[str, Handler] = {"scf.execute_region": _execute_region, **dict.fromkeys(BRANCHES, _branch)}

"""From the labelled blocks of a region to the one block that holds them all."""

from collections.abc import Mapping
from dataclasses import replace

from ptoir.blocks import BRANCHES, ENTRY, dominators, jumps, nested
from ptoir.errors import ParseError, Unsupported, blamed
from ptoir.ir import Block, Op
from ptoir.parser.assemble import ENDINGS, check_same_types

MAX_BLOCKS = 100


def joined(written: Mapping[str, Block]) -> Block:
    """`written` has the blocks by their labels, the entry first. Raises errors without a position."""
    if len(written) > MAX_BLOCKS:
        raise Unsupported(f"with more than {MAX_BLOCKS} blocks is not supported")
    numbers = {label: number for number, label in enumerate(written, ENTRY)}
    blocks = {}
    for label, block in written.items():
        if [op for op in block.ops if op.name in ENDINGS] != [*block.ops[-1:]] or not block.ops:
            raise ParseError("has a block that does not end in its only branch, yield or return")
        *ops, last = block.ops
        blocks[numbers[label]] = Block((*ops, _numbered(last, written, numbers)), block.args)
    _check_dominance(blocks)
    return nested(blocks)


def _numbered(last: Op, written: Mapping[str, Block], numbers: Mapping[str, int]) -> Op:
    if last.name not in BRANCHES:
        return last
    with blamed(last.name, last.position):
        if len(last.attrs.get("targets", ())) != 1 + ("condition" in last.roles):
            raise ParseError("has the wrong number of targets")
        for label in last.attrs["targets"]:
            if numbers.get(label, ENTRY) == ENTRY:
                raise ParseError(f"targets {label}, which is no later block of its region")
        for label, (_, values) in zip(last.attrs["targets"], jumps(last), strict=True):
            wanted = [arg.type for arg in written[label].args]
            check_same_types("operands and block arguments", [value.type for value in values], wanted)
    return replace(last, attrs={"targets": tuple(numbers[label] for label in last.attrs["targets"])})


def _check_dominance(blocks: Mapping[int, Block]) -> None:
    homes = {arg: label for label, block in blocks.items() for arg in block.args}
    homes |= {result: label for label, block in blocks.items() for op in block.ops for result in op.results}
    for label, above in dominators(blocks).items():
        for op in blocks[label].walk():
            for value in op.operands:
                if homes.get(value, ENTRY) not in above:
                    raise ParseError(f"uses %{value.name} where not every way has defined it")

"""Regions of several blocks, which the IR holds nested by dominance, so that scopes stay lexical.

A branch's regions are the blocks that its own block immediately dominates, and its `labels` name them.
A target is a label of that branch or of one around it. `scf.yield` leaves the nearest `scf.execute_region`,
and the blocks of a function lie in one that is marked `is_body`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ptoir.ir import Block, Op, Value, make_op

BRANCHES = ("cf.br", "cf.cond_br")
ENTRY = 0
"""The label of a region's first block, which no branch may target."""


def jumps(branch: Op) -> list[tuple[int, tuple[Value, ...]]]:
    """Each target, with the values that its arguments get."""
    return list(zip(branch.attrs["targets"], map(branch.all, ("values", "others")), strict=False))


def labelled(block: Block) -> Iterator[tuple[int, Block]]:
    """The other blocks of the region that starts with this one, each after those that dominate it."""
    if block.ops and (last := block.ops[-1]).name in BRANCHES:
        for label, region in zip(last.attrs["labels"], last.regions, strict=True):
            yield label, region
            yield from labelled(region)


def renumbered(entry: Block) -> Block:
    """The same region with its labels counted in the order of the text, as the parser counts them."""
    numbers = {label: number for number, (label, _) in enumerate(labelled(entry), ENTRY + 1)}

    def renumber(block: Block) -> Block:
        *ops, last = block.ops
        if last.name not in BRANCHES:
            return block
        attrs = {key: tuple(numbers[label] for label in last.attrs[key]) for key in ("targets", "labels")}
        last = replace(last, attrs=attrs, regions=tuple(map(renumber, last.regions)))
        return Block((*ops, last), block.args)

    return renumber(entry) if numbers else entry


def dominators(blocks: Mapping[int, Block]) -> dict[int, set[int]]:
    """For each block that can be reached, those that lie on every way to it, itself included."""
    found = {ENTRY: {ENTRY}}
    pending = [ENTRY]
    while pending:
        label = pending.pop()
        for target in blocks[label].ops[-1].attrs.get("targets", ()):
            through = found[label] | {target}
            if target not in found or not found[target] <= through:
                found[target] = found.get(target, through) & through
                pending.append(target)
    return found


def nested(blocks: Mapping[int, Block]) -> Block:
    """The region of these blocks, whose branches have no regions yet. Blocks out of reach are dropped."""
    above = dominators(blocks)

    def nest(label: int) -> Block:
        *ops, last = blocks[label].ops
        if last.name in BRANCHES:
            labels = tuple(each for each in blocks if above.get(each, set()) - {each} == above[label])
            attrs = {"targets": last.attrs["targets"], "labels": labels}
            last = replace(last, attrs=attrs, regions=tuple(map(nest, labels)))
        return Block((*ops, last), blocks[label].args)

    return nest(ENTRY)


def with_exits(block: Block, old: str, new: str) -> Block:
    """The region that starts with this block, with another name for the ops that leave it."""
    *ops, last = block.ops
    if last.name in BRANCHES:
        last = replace(last, regions=tuple(with_exits(region, old, new) for region in last.regions))
    return Block((*ops, replace(last, name=new) if last.name == old else last), block.args)


def as_body(region: Block, results: Sequence[Value]) -> Block:
    """The body of a function whose first block ends in a branch."""
    *ops, branch = with_exits(region, "func.return", "scf.yield").ops
    holder = make_op("scf.execute_region", results, {"is_body": True}, [Block((branch,))])
    return Block((*ops, holder, make_op("func.return", values=results)), region.args)


def as_region(body: Block) -> Block:
    """Undo `as_body`, unless an edit has put something between the blocks and the return."""
    if len(body.ops) < 2:
        return body
    *ops, holder, last = body.ops
    if not holder.attrs.get("is_body") or holder.results != last.operands:
        return body
    return Block((*ops, *with_exits(holder.regions[0], "scf.yield", "func.return").ops), body.args)

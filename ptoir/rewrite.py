"""Building a changed copy of a program."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ptoir.ir import Block, Function, Module, Op, Value

Rewriter = Callable[[Op], Iterable[Op]]


def rewrite_block(block: Block, rewriter: Rewriter) -> Block:
    """Replace each op by those that `rewriter` gives for it, then go on into their regions."""
    ops = [
        replace(new, regions=tuple(rewrite_block(region, rewriter) for region in new.regions))
        if new.regions
        else new
        for op in block.ops
        for new in rewriter(op)
    ]
    return Block(tuple(ops), block.args)


def rewrite(function: Function, rewriter: Rewriter) -> Function:
    return replace(function, body=rewrite_block(function.body, rewriter))


def replace_ops(function: Function, replacements: Mapping[Op, Sequence[Op]]) -> Function:
    return rewrite(function, lambda op: replacements.get(op, (op,)))


def substitute(function: Function, values: Mapping[Value, Value], *, definitions: bool = False) -> Function:
    """Swap values where they are used and, with `definitions`, where they are defined: that retypes them."""

    def swapped(old: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(map(values.get, old, old))

    def in_op(op: Op) -> Op:
        operands = swapped(op.operands)
        results = swapped(op.results) if definitions else op.results
        if operands == op.operands and results == op.results and not op.regions:
            return op
        return replace(op, operands=operands, results=results, regions=tuple(map(in_block, op.regions)))

    def in_block(block: Block) -> Block:
        return Block(tuple(map(in_op, block.ops)), swapped(block.args) if definitions else block.args)

    return replace(function, body=in_block(function.body)) if values else function


def rename_functions(module: Module, renamed: Callable[[str], str]) -> Module:
    def mention(op: Op) -> list[Op]:
        names = {key: renamed(op.attrs[key]) for key in ("callee", "peer_func") if key in op.attrs}
        return [replace(op, attrs={**op.attrs, **names}) if names else op]

    functions = (replace(rewrite(each, mention), name=renamed(each.name)) for each in module.functions)
    return replace(module, functions=tuple(functions))


def map_functions(module: Module, transform: Callable[[Function], Function]) -> Module:
    """Transform every function that has a body."""
    return replace(module, functions=tuple(f if f.is_declaration else transform(f) for f in module.functions))

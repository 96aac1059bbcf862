"""Removing branches between blocks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit.blocks import Graph, ending_in, graph_of, has_blocks, jump, reachable, structured
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.reduce.moves import Move, Reducible
from ptoir.blocks import ENTRY, jumps, nested
from ptoir.ir import Op


def restructure(reducible: Reducible) -> Iterator[Move]:
    """It comes early, since other edits may spoil the shapes that it knows."""
    for op in filter(has_blocks, reducible.flow.ops):
        raised = structured(reducible.flow.function, graph_of(op))
        yield reducible.edit("branches -> scf.if and scf.for", partial(_put, op, raised), op)


def straighten(reducible: Reducible) -> Iterator[Move]:
    for op in filter(has_blocks, reducible.flow.ops):
        graph = graph_of(op)
        for label, block in graph.items():
            if (fork := block.ops[-1]).name == "cf.cond_br":
                for which, target in zip(("first", "second"), jumps(fork), strict=True):
                    smaller = reachable({**graph, label: ending_in(block, jump(*target))})
                    yield reducible.edit(
                        f"cf.cond_br -> its {which} target", partial(_put, op, smaller), fork
                    )
        if op.attrs.get("is_body"):
            yield reducible.swap("the function's blocks -> a region", op, replace(op, attrs={}))


def _put(op: Op, graph: Graph, editor: Editor) -> bool:
    """Give the op these blocks, or put their ops in its place if there is only one way through them."""
    endings = [block.ops[-1].name for block in graph.values()]
    if "scf.yield" not in endings:
        return False
    if "cf.cond_br" in endings:
        editor.replace(op, replace(op, regions=(nested(graph),)))
        return True
    ops, block = [], graph[ENTRY]
    while True:
        *steps, last = block.ops
        ops += steps
        if last.name == "cf.br":
            block = graph[last.attrs["targets"][0]]
        for old, new in zip(block.args if last.name == "cf.br" else op.results, last.operands, strict=True):
            editor.forward(old, new)
        if last.name != "cf.br":
            editor.replace(op, *ops)
            return True

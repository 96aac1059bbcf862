"""Removing whole functions, and the calls to them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit.copying import written_out
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.reduce.moves import Draft, Move, Reducible
from ptoir.ir import Function, Module, Op
from ptoir.pairs import pair_of


def drop_functions(module: Module) -> Iterator[Move]:
    if len(module.functions) < 2:
        return
    for kernel in module.kernels:
        wanted = [each for each in module.functions if each in (pair_of(module, kernel) or [kernel])]
        yield Move(f"only @{kernel.name}", partial(_keeping, module, wanted))
    for function in module.functions:
        others = [each for each in module.functions if each is not function]
        yield Move(f"without @{function.name}", partial(_keeping, module, others))


def _keeping(module: Module, wanted: list[Function]) -> Draft:
    """Keep those functions, and all that they call."""
    called = {op.attrs.get("callee") for function in wanted for op in function.body.walk()}
    kept = [each for each in module.functions if each in wanted or each.name in called]
    return Draft(replace(module, functions=tuple(kept))) if kept == wanted else _keeping(module, kept)


def inline_calls(reducible: Reducible) -> Iterator[Move]:
    for call in reducible.flow.named("func.call"):
        callee = reducible.module.function(call.attrs["callee"])
        if not callee.is_declaration and not Flow(callee).named("func.call"):
            words = f"@{callee.name} written out"
            yield Move(words, partial(_inlined, reducible, call, callee), call.position)


def _inlined(reducible: Reducible, call: Op, callee: Function) -> Draft | None:
    ops, results = written_out(callee, callee.body, call.operands)
    editor = Editor(reducible.flow)
    editor.replace(call, *ops)
    for result, returned in zip(call.results, results, strict=True):
        editor.forward(result, returned)
    draft = reducible.draft(editor.finish())
    return draft and _keeping(draft.module, [each for each in draft.module.functions if each is not callee])

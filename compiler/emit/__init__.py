"""From a verified module whose tiles have addresses to C++ on pto-isa's surface."""

from collections.abc import Mapping

from compiler.emit import (
    addresses,
    arrays,
    blocks,
    calls,
    control,
    cube,
    events,
    hints,
    indexed,
    memory,
    patterns,
    quantize,
    rearrange,
    rings,
    scalar,
    signals,
    slots,
    structs,
    vector,
    views,
)
from compiler.emit.surfaces import Surface
from compiler.emit.tiles import for_each_pitch
from compiler.emit.writer import Emitter, Writer
from compiler.flow import Flow
from compiler.symbols import cpp_symbol
from ptoir.ir import Function, Module
from ptoir.types import Tile

EMITTERS: Mapping[str, Emitter] = {
    **views.EMITTERS,
    **scalar.EMITTERS,
    **control.EMITTERS,
    **arrays.EMITTERS,
    **(slots.EMITTERS | events.EMITTERS | rings.EMITTERS | signals.EMITTERS),
    **(addresses.EMITTERS | blocks.EMITTERS | calls.EMITTERS | structs.EMITTERS),
    **{
        name: for_each_pitch(emit)
        for part in (memory, vector, rearrange, cube, indexed, patterns, hints, quantize)
        for name, emit in part.EMITTERS.items()
    },
}
"""For every op but the terminators of regions, which their owners emit, and those that passes lower away."""


def _signature(function: Function, called: set[str], names: list[str], surface: Surface) -> str:
    linkage = surface.linkage(function, function.name in called)
    result = calls.signature_type(function.result_types[0]) if function.result_types else "void"
    parameters = (
        f"{calls.signature_type(arg.type)} {name}".rstrip()
        for arg, name in zip(function.args, names, strict=True)
    )
    return f"{linkage}AICORE {result} {cpp_symbol(function.name)}({', '.join(parameters)})"


def _needs_identities(flow: Flow) -> bool:
    merges_tiles = any(isinstance(value.type, Tile) for value in flow.incoming)
    return merges_tiles and bool(flow.resized)


def _definition(flow: Flow, called: set[str], emitters: Mapping[str, Emitter], surface: Surface) -> str:
    function = flow.function
    writer = Writer(flow, emitters, surface)
    names = [writer.fresh() for _ in function.args]
    for arg, name in zip(function.args, names, strict=True):
        calls.receive(writer, arg, name)
    if _needs_identities(flow):
        writer.identities = writer.variable("int64_t", 0)
    if function.kernel_kind:
        control.open_guard(writer, function.kernel_kind)
    writer.emit(function.body.ops)
    if function.kernel_kind:
        writer.line("#endif")
        if function.result_types:
            writer.line("return {};")  # The other kind of core may call it too.
    aliases = [f"  using {name} = {spelling};" for spelling, name in writer.aliases.items()]
    return "\n".join([_signature(function, called, names, surface) + " {", *aliases, *writer.lines, "}"])


def emit(module: Module, emitters: Mapping[str, Emitter], surface: Surface) -> str:
    flows = [Flow(function, module) for function in module.functions if not function.is_declaration]
    called = {op.attrs["callee"] for flow in flows for op in flow.ops if op.name == "func.call"}
    prototypes = [
        _signature(function, called, [""] * len(function.args), surface) + ";"
        for function in module.functions
        if function.name in called
    ]
    definitions = (_definition(flow, called, emitters, surface) for flow in flows)
    return "\n\n".join([surface.head, *prototypes, *definitions]) + "\n"

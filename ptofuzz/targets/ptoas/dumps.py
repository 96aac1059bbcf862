"""The whole program after each pass, put together from a log in which most passes print one function."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from ptofuzz.targets.builtin_stages import LenientCompiler
from ptofuzz.targets.compiler import Dump
from ptofuzz.targets.ptoas.emitc import emitc_as_cpp
from ptofuzz.targets.ptoas.pass_log import HEADER, name_in
from ptoir.errors import SourceError
from ptoir.parser import parse
from ptoir.types import Arch

_PRINTED_OP = re.compile(r".*\{\n(?:(?:[ ^].*)?\n)*\}|.*")
_FUNCTION = re.compile(r"^( *)func\.func .*?@([^(\n]+)\(.*?(?:\{\n(?:.*\n)*?\1\}|)$", re.MULTILINE)
_PLACES_FLAGS = re.compile(r"sync(-solver)?$")
_PLANNED_SLOTS = re.compile(
    r"(?P<name>%\w+) = pto\.alloc_multi_tile (?P<operands>[^{]*)"
    r"\{pto\.multi_buffer_addrs = array<i64: (?P<addresses>[\d, ]+)>\}"
)
_SLOT = re.compile(
    r"(?P<name>%\w+) = pto\.multi_tile_get (?P<slots>%\w+)\[(?P<index>\S+)\] .* -> (?P<type>.*)"
)


class _Printed(NamedTuple):
    pass_name: str
    text: str


def read_dumps(log: str, arch: Arch) -> tuple[Dump, ...]:
    """Return the first program that is printed, and each that differs from the one before it."""
    programs = list(_programs(list(_printed(log))))
    syncs = [place for place, each in enumerate(programs) if _PLACES_FLAGS.search(each.pass_name)]
    dumps: list[Dump] = []
    for place, (name, text) in enumerate(programs):
        if dumps and dumps[-1].text == text and place not in syncs:
            continue
        if re.search(r"^emitc\.func ", text, re.MULTILINE):
            dumps.append(Dump(name, text, partial(emitc_as_cpp, text), is_tile_ir=False))
        else:
            awaits_sync = bool(syncs) and place < syncs[0]
            dumps.append(Dump(name, text, partial(_tile_ir_as_cpp, text, arch, awaits_sync)))
    return tuple(dumps)


def printed_input(log: str) -> str | None:
    """Return the program as it was printed before the first pass; None if that pass showed only a part."""
    first = next(_printed(log), None)
    return f"{first.text}\n" if first and first.text.startswith("module") else None


def _printed(log: str) -> Iterator[_Printed]:
    for header in HEADER.finditer(log):
        if op := _PRINTED_OP.match(log, header.end()):
            yield _Printed(name_in(header), op[0])


def _programs(printed: list[_Printed]) -> Iterator[_Printed]:
    """Yield the module after each pass, without indentation, so that equal programs have equal texts."""
    module = next((each.text for each in printed if each.text.startswith("module")), "")
    for is_whole, run in groupby(printed if module else (), lambda each: each.text.startswith("module")):
        if is_whole:
            for name, module in run:
                yield _Printed(name, _flat(module))
            continue
        for name, functions in _by_pass(list(run)):
            module = _with_functions(module, functions)
            yield _Printed(name, _flat(module))


def _by_pass(run: list[_Printed]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each function goes through these passes by itself, perhaps on a thread of its own."""
    passes: dict[tuple[str, int], dict[str, str]] = {}
    times: Counter[tuple[str, str]] = Counter()
    latest: dict[str, str] = {}
    for name, text in run:
        if function := _FUNCTION.match(text):
            # ptoas prints each dump twice.
            times[name, function[2]] += latest.get(function[2]) != name
            latest[function[2]] = name
            passes.setdefault((name, times[name, function[2]]), {})[function[2]] = text
    return ((name, functions) for (name, _), functions in passes.items())


def _with_functions(module: str, functions: dict[str, str]) -> str:
    def replaced(old: re.Match[str]) -> str:
        return textwrap.indent(functions[old[2]], old[1]) if old[2] in functions else old[0]

    return _FUNCTION.sub(replaced, module)


def _flat(text: str) -> str:
    return "\n".join(map(str.strip, text.split("\n")))


def _tile_ir_as_cpp(text: str, arch: Arch, awaits_sync: bool) -> str | None:
    try:
        module = parse(_with_slots_as_tiles(text), arch)
    except SourceError:
        return None
    return LenientCompiler().cpp_of(module, insert_sync=awaits_sync)


def _with_slots_as_tiles(text: str) -> str:
    """The planner lists the address of each slot, which our IR can say only of a tile that is chosen."""
    planned: dict[str, re.Match[str]] = {}
    lines: list[str] = []
    for line in text.split("\n"):
        if line.startswith("func.func"):
            planned = {}
        if (slots := _PLANNED_SLOTS.match(line)) is not None:
            planned[slots["name"]] = slots
        elif (use := _SLOT.match(line)) and use["slots"] in planned:
            lines += _chosen_slot(use, planned[use["slots"]], f"%slot_{len(lines)}")
        else:
            lines.append(line)
    return "\n".join(lines)


def _chosen_slot(use: re.Match[str], slots: re.Match[str], stem: str) -> Iterator[str]:
    first, *others = slots["addresses"].split(", ")
    yield f"{stem}_0 = arith.constant {first} : i64"
    for number, address in enumerate(others, 1):
        name = f"{stem}_{number}"
        yield f"{name}_number = arith.constant {number} : index"
        yield f"{name}_is = arith.cmpi eq, {use['index']}, {name}_number : index"
        yield f"{name}_at = arith.constant {address} : i64"
        yield f"{name} = arith.select {name}_is, {name}_at, {stem}_{number - 1} : i64"
    yield f"{use['name']} = pto.alloc_tile addr = {stem}_{len(others)} {slots['operands']}: {use['type']}"

"""The functions of a file at which a launch can start, and the C++ that calls them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from compiler.runner.standalone.outline import Definition, Outline
from compiler.runner.standalone.tokens import Tokens
from ptoir.types import I1, SCALARS, Pointer, Scalar

# compiler/shim/handwritten/entries.hpp has the same numbers. A type's code is its bit of `Dtype`.
_POINTER, _BOOL = 1 << 30, 1 << 29
_STREAM, _BLOCKS = -1, -2
_DTYPES = "- e4m3 hif8 f16 bf16 f32 f64 i8 i8 ui8 i16 ui16 i32 ui32 i64 ui64 e5m2 e8m0 e2m1x2 e1m2x2"
_SCALARS = {_BOOL: I1} | {1 << bit: SCALARS[name] for bit, name in enumerate(_DTYPES.split()) if bit}

SYNC_TAIL = "ptoas_auto_sync_tail"
"""A helper that ptoas puts into every file."""
_ALTERNATIVES = frozenset(("else", "case", "default", "return", "if"))
_ON_CHIP = re.compile(r"__(ubuf|cbuf|ca|cb|cc|fbuf|biasbuf)__")
_RUNTIME_CALL = re.compile(
    r"(aclrt|rt)(?!SynchronizeStream$|Stream$|Stream_t$|GetC2cCtrlAddr$)[A-Z]\w+|aclInit|Hccl\w+"
)


class Parameter(NamedTuple):
    name: str
    type: Pointer | Scalar | None
    """None if a launch cannot make it, such as a struct or a tile."""


class Entry(NamedTuple):
    name: str
    """With its template arguments."""
    parameters: tuple[Parameter, ...]
    line: int
    is_launcher: bool
    """Whether it is a function of the host's, whose `<<<>>>` says how many blocks run.

    One that takes that number as a parameter is given the launch's, and so says nothing.
    """
    calls: frozenset[int]
    """The sites that were built in the functions that it names. Instances of one template share them."""


class Start(NamedTuple):
    """An entry as far as the text tells."""

    name: str
    definition: Definition
    is_launcher: bool
    names: tuple[str | None, ...]
    """Of the parameters that a launch supplies. One that points on chip has None."""
    pointer: str
    """The C++ for its address."""
    sources: tuple[int, ...]

    def parameters(self, diagnostic: str) -> tuple[Parameter, ...]:
        """Return them with their types, given the diagnostic by which the shim told those."""
        codes = [int(word) for word in diagnostic.partition(" -- ")[2].split()]
        supplied = [code for code, source in zip(codes, self.sources, strict=True) if source >= 0]
        return tuple(
            Parameter(name or f"arg{position}", None if name is None else _type(code))
            for position, (name, code) in enumerate(zip(self.names, supplied, strict=True))
        )


def starts_in(outline: Outline) -> list[Start]:
    """Return the outermost launchers, and the kernels that none of them launches.

    Where no function is `__global__`, the kernels are those of the device that nothing calls. Only a first
    launch runs, so the kernel of a later one is a start too.
    """
    functions = [each for each in outline.definitions if each.body]
    can_run = [each for each in functions if each.name != "main" and _launches_only(outline, each)]
    called = {other for each in can_run for other in outline.reach([each]) if other.name != each.name}
    launchers = [one for each in can_run if each not in called for one in _instances(outline, each)]
    launched = outline.reach(launchers)
    kernels = [each for each in functions if "__global__" in each.specifiers]
    named = {word for each in functions for word in outline.words(each) if word != each.name}
    uncalled = [each for each in functions if _is_public(each) and each.name not in named]
    kernels += [each for each in uncalled if not kernels or _is_emitted_kernel(outline, each)]
    alone = [one for each in kernels if each not in launched for one in _instances(outline, each)]
    starts = [_start(outline, each, each in launchers) for each in dict.fromkeys([*launchers, *alone])]
    others = [each for each in functions if not each.is_template and each not in launched]
    starts += [start for each in others for start in _launched(outline, each, _launches(outline, each))]
    hosts = [each for each in functions if each in launched and not each.is_template]
    later = [start for each in hosts for start in _launched(outline, each, _later_launches(outline, each))]
    return [*{each.name: each for each in (*starts, *later)}.values()]


def unreached_in(outline: Outline, starts: Iterable[Start]) -> list[Definition]:
    """Return what looks like a kernel, and is neither an entry nor called by one."""
    reached = {each.name for each in outline.reach(start.definition for start in starts)}
    return [
        each
        for each in outline.definitions
        if each.body and each.name not in reached
        if "__global__" in each.specifiers or (_is_public(each) and "__gm__" in outline.words(each))
    ]


def dispatch(starts: list[Start], numbers: Mapping[str, int], copy: int, copies: int) -> str:
    """Return a library's `ptofuzz_launch`. An entry has an even number in each copy of the file.

    The odd number after it tells the entry's parameters.
    """
    cases = [
        f"case {numbers[each.name] * copies + copy}: "
        f"return pto::shim::enter<{', '.join(map(str, each.sources))}>({each.pointer}, pto_args);"
        for each in starts
    ]
    return "\n".join(
        [
            '\n#line 1 "ptofuzz_launch"',
            'extern "C" { void* __dso_handle; }',  # <iostream> needs it, and no start files are linked.
            "void ptofuzz_launch(int64_t pto_entry, const pto::shim::Argument* pto_given) {",
            "const pto::shim::Argument pto_none{};",
            "const auto* pto_args = pto_entry % 2 ? nullptr : pto_given ?: &pto_none;",
            "switch (pto_entry / 2) {",
            *cases,
            "}}\n",
        ]
    )


def _launches_only(outline: Outline, function: Definition) -> bool:
    """Whether it is the host's, launches a kernel, and leaves the making of buffers to its caller."""
    if function.is_on_device:
        return False
    words = {
        word for each in outline.reach([function]) if not each.is_on_device for word in outline.words(each)
    }
    return "<<<" in words and not any(map(_RUNTIME_CALL.fullmatch, words))


def _is_public(function: Definition) -> bool:
    return function.is_on_device and not {"static", "inline"} & function.specifiers


def _is_emitted_kernel(outline: Outline, function: Definition) -> bool:
    """Whether ptoas gave it all of its own sync. A board's flow copies each half of a pair into one entry."""
    whole = re.sub(r"_ai[cv]$", "", function.name)
    return SYNC_TAIL in outline.words(function) and (whole == function.name or not outline.by_name.get(whole))


def _launches(outline: Outline, function: Definition) -> list[int]:
    return [at for at in function.body if outline.tokens[at] == "<<<"]


def _later_launches(outline: Outline, function: Definition) -> list[int]:
    """Return those that follow the launch of a kernel with a body, and are no alternative to it."""
    tokens = outline.tokens
    real = [
        at
        for at in _launches(outline, function)
        if not outline.is_empty(tokens[tokens.before_angles(at - 1)])
    ]
    return [at for before, at in pairwise(real) if _ALTERNATIVES.isdisjoint(tokens.words[before:at])]


def _launched(outline: Outline, function: Definition, launches: Iterable[int]) -> Iterator[Start]:
    """Yield the kernels of some launches, unless their template arguments need the function's local names."""
    tokens = outline.tokens
    local = {tokens[at - 1] for at in function.span if tokens[at] == "="}
    for at in launches:
        name = tokens.before_angles(at - 1)
        kernels = [each for each in outline.by_name.get(tokens[name], ()) if each.body]
        is_whole = len(kernels) == 1 and kernels[0].is_template == (name < at - 1)
        if is_whole and local.isdisjoint(tokens.words[name:at]):
            instance = kernels[0].scope + tokens.spelled(name, at)
            yield _start(outline, kernels[0], False)._replace(name=instance, pointer=f"&{instance}")


def _instances(outline: Outline, function: Definition) -> list[Definition]:
    if not function.is_template:
        return [function]
    return [each for each in outline.by_name[function.name] if each.is_instantiation]


def _start(outline: Outline, function: Definition, is_launcher: bool) -> Start:
    tokens, opening = outline.tokens, function.callee.stop
    name = function.scope + tokens.spelled(function.callee.start, opening).replace("< ", "<")
    pieces = _parameters(tokens, function)
    # An instantiation need not name its parameters.
    defined = [each for each in outline.by_name[function.name] if each.body and function.is_instantiation]
    named = next((each for each in defined if len(_parameters(tokens, each)) == len(pieces)), function)
    body = tokens.spelled(named.body.start, named.body.stop) if is_launcher else ""
    names: list[str | None] = []
    sources = []
    for piece in _parameters(tokens, named):
        text = tokens.spelled(piece.start, piece.stop)
        word = tokens[piece[-1]] if len(piece) > 1 and tokens.is_name(piece[-1]) else ""
        if is_launcher and "stream" in text.lower():
            sources.append(_STREAM)
        elif word and re.search(rf"<<< ?{word} ?[,>]", body):
            sources.append(_BLOCKS)
        else:
            sources.append(len(names))
            names.append(None if _ON_CHIP.search(text) else word)
    pointer = f"&{name}"
    if function.is_instantiation and not function.scope:  # It may leave template arguments to be deduced.
        types = ", ".join(tokens.spelled(piece.start, piece.stop) for piece in pieces)
        pointer = f"static_cast<void (*)({types})>({pointer})" if "void" in function.specifiers else pointer
    return Start(
        name, function, is_launcher and _BLOCKS not in sources, tuple(names), pointer, tuple(sources)
    )


def _parameters(tokens: Tokens, function: Definition) -> list[range]:
    """Return the tokens of each, without its default."""
    opening = function.callee.stop
    pieces = tokens.pieces(opening + 1, tokens.after(opening) - 1)
    return (
        [*_without_defaults(tokens, pieces)]
        if [tokens[at] for each in pieces for at in each] != ["void"]
        else []
    )


def _without_defaults(tokens: Tokens, pieces: list[range]) -> Iterator[range]:
    for piece in filter(None, pieces):
        yield range(piece.start, next((at for at in piece if tokens[at] == "="), piece.stop))


def _type(code: int) -> Pointer | Scalar | None:
    scalar = _SCALARS.get(code & ~_POINTER)
    return Pointer(scalar) if scalar and code & _POINTER else scalar

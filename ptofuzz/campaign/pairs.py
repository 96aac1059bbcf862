"""Two programs as the kernels of one module, for what a compiler carries over from function to function.

Shared calls cannot show that, since a finding must stand for its program alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle

from ptofuzz.execute.trial import Case
from ptofuzz.targets.compiler import Compiler
from ptofuzz.targets.ptoas.joining import can_join, joined
from ptoir.ir import Value
from ptoir.rewrite import map_functions, rename_functions, substitute

_ONE_IN = 12


def with_some_paired(cases: Iterable[Case], compiler: Compiler) -> Iterator[Case]:
    """Put an earlier program with the same options in front of one program in twelve."""
    latest: dict[tuple[str, ...], Case] = {}
    for case in cases:
        if case.way or not (case.suggestions and can_join(case.module)):
            yield case
            continue
        earlier = latest.get(words := tuple(compiler.command_line(case.job)))
        latest[words] = case
        yield paired(earlier, case) if earlier and case.seed % _ONE_IN == 0 else case


def paired(first: Case, second: Case) -> Case:
    """Inputs go by name, so the first kernel's arguments get other names."""
    (kernel,) = first.module.kernels
    args = {arg: Value(arg.type, f"first_{arg.name}") for arg in kernel.args}
    module = map_functions(first.module, lambda each: substitute(each, args, definitions=True))
    names = {old.name: new.name for old, new in args.items()}
    suggestions = [
        {**{names.get(name, name): value for name, value in its.items()}, **suggestion}
        for its, suggestion in zip(cycle(first.suggestions), second.suggestions)
    ]
    both = rename_functions(joined([module, second.module]), lambda name: name.replace("_of_program", "_"))
    return replace(second, module=both, suggestions=suggestions)

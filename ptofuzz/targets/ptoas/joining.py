"""Several programs as the functions of one module, and its C++ taken apart again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from compiler.symbols import cpp_symbol
from ptofuzz.targets.lines import op_on, quoted
from ptoir.cores import SECTIONS, Kind, placement
from ptoir.ir import Function, Module, Op
from ptoir.query import has_micro_ops, op_names
from ptoir.rewrite import rename_functions
from ptoir.rings import INITS, has_global_entries

_MARK = re.compile(r"_of_program(\d+)\b")
_FUNCTION = re.compile(r"^ *func\.func .*?@\w+", re.MULTILINE)
_DIAGNOSED_LINE = re.compile(r'\.pto"?:(\d+):\d+')
_JUMPS = ("scf.while", "cf.br", "cf.cond_br")
_NOT_CODE = re.compile(r"""//.*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


def can_join(module: Module) -> bool:
    """Whether both compilers keep its names as they are, so that the C++ can be told apart by them."""
    names = [function.name for function in module.functions]
    is_plain = all(cpp_symbol(name) == name and name[-1] != "_" and not _MARK.search(name) for name in names)
    is_alone = has_micro_ops(module) or any(map(_pairs_by_number, module.walk()))
    return is_plain and len(module.kernels) == 1 and not is_alone


def _pairs_by_number(op: Op) -> bool:
    """Whether it is the end of a ring that would find its peers in every program of a call."""
    return op.name in INITS and (has_global_entries(op) or "flag_base" in op.attrs)


def company(module: Module) -> tuple[Kind | None, bool]:
    """Return what programs must agree on, if each is to get the C++ in a shared call that it gets alone.

    ptoas writes no guards in a module that is all of one kind of core and has no sections. Once any function
    has several blocks, it declares the variables of all at the top.
    """
    kinds, ops = placement(module, module.kernels[0]).kinds, op_names(module)
    return kinds[0] if len(kinds) == 1 and ops.isdisjoint(SECTIONS) else None, not ops.isdisjoint(_JUMPS)


def joined(modules: Sequence[Module], *, enters_sole_function: bool = True) -> Module:
    """If a compiler takes a sole function for the entry, each is marked so, since it is sole no more."""
    marked = (_marked(each, f"_of_program{at}", enters_sole_function) for at, each in enumerate(modules))
    return replace(modules[0], functions=tuple(each for functions in marked for each in functions))


def _marked(module: Module, mark: str, enters_sole_function: bool) -> tuple[Function, ...]:
    if len(module.functions) > 1:
        return rename_functions(module, lambda name: name + mark).functions
    (sole,) = module.functions
    return (replace(sole, name=sole.name + mark, is_entry=sole.is_entry or enters_sole_function),)


def separated(cpp: str, count: int) -> list[str] | None:
    """Each program's functions with all that belongs to none; None if they cannot be told apart."""
    parts = [(set(map(int, _MARK.findall(text))), _MARK.sub("", text)) for text in _top_level(cpp)]
    owners = [indices for indices, _ in parts if indices]
    if any(len(indices) > 1 for indices in owners) or set().union(*owners) != set(range(count)):
        return None
    return ["".join(text for indices, text in parts if indices <= {index}) for index in range(count)]


def _top_level(cpp: str) -> Iterator[str]:
    depth, lines = 0, []
    for line in cpp.splitlines(keepends=True):
        code = _NOT_CODE.sub("", line).strip()
        depth += code.count("{") - code.count("}")
        lines.append(line)
        if depth == 0 and (code.endswith((";", "}")) or code.startswith("#")):
            yield "".join(lines)
            lines = []
    yield "".join(lines)


def diagnosed(text: str, diagnostic: str) -> set[int]:
    """The programs of a joined text that a diagnostic points into."""
    lines = text.splitlines()
    before = ("\n".join(lines[: int(number)]) for number in _DIAGNOSED_LINE.findall(diagnostic))
    heads = [head for each in before for head in _FUNCTION.findall(each)[-1:]]
    return {int(index) for head in heads for index in _MARK.findall(head)}


def diagnosed_line(diagnostic: str) -> int | None:
    place = _DIAGNOSED_LINE.search(diagnostic)
    return int(place[1]) if place else None


def diagnosed_op(text: str, diagnostic: str) -> str:
    """Return the name of the op on the first line that a diagnostic points at; empty if there is none."""
    return op_on(quoted(text, diagnosed_line(diagnostic)))

"""A dump in MLIR's EmitC dialect as the plainest C++: a statement for each op, with nothing nested.

It stands in for the compiler's own printer and for the rewrites of its text, to tell their bugs from
those of the lowering. It reads structured code of the usual ops, and gives up on anything else.
"""

import re
from itertools import count

_STRING = r'"(?:[^"\\]|\\.)*"'
_TYPE = rf"(?:!emitc\.ptr<)*(?:!emitc\.opaque<{_STRING}>|\w+)>*"
_VALUE = r"%[\w#]+"
_LINE = re.compile(rf'(?:({_VALUE}) = )?"?(?:emitc\.)?([\w.]+)"? ?(.*)')
_ATTRIBUTE = rf"#emitc\.opaque<{_STRING}>|-?[\d.e+]+ : \w+|true|false|{_TYPE}"
_ITEMS = rf"\[((?:{_STRING}|[^\]])*)\]"
_SCALARS = {"i1": "bool", "index": "size_t", "f32": "float", "f64": "double"}
_SCALARS |= {f"{sign}i{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_INFIX = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "rem": "%",
    "logical_and": "&&",
    "logical_or": "||",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "bitwise_left_shift": "<<",
    "bitwise_right_shift": ">>",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}
_PREFIX = {"unary_minus": "-", "logical_not": "!", "bitwise_not": "~"}
_MARKERS = {
    "PTR_LOAD": "{}[{}]",
    "PTR_STORE": "{}[{}] = {}",
    "TILE_DATA": "{}.data()",
    "TILE_GET_VALUE": "{}.GetValue({})",
    "TILE_SET_VALUE": "{}.SetValue({}, {})",
    "TILE_GET_VALID_ROW": "{}.GetValidRow()",
    "TILE_GET_VALID_COL": "{}.GetValidCol()",
    "TILE_SET_VALIDSHAPE": "{}.SetValidShape({}, {})",
    "GLOBAL_TENSOR_GET_SHAPE": "{}.GetShape({})",
    "GLOBAL_TENSOR_GET_STRIDE": "{}.GetStride({})",
    "SCALAR_GM_STORE_FLUSH": "(void) {}",
}
"""What the calls mean that ptoas leaves, behind `PTOAS__`, for the rewrites of its text."""
_LAST_USE = re.compile(r"PTOAS__LAST_USE__(\w+?)((?:__[01])+)")


class _Unreadable(Exception):
    """The dump has a form that is not known here."""


def emitc_as_cpp(text: str) -> str | None:
    """Return None if the dump, whose lines are not indented, has something unknown."""
    printer = _Printer()
    try:
        lines = [printer.statement(line) for line in text.split("\n")]
    except (_Unreadable, LookupError):
        return None
    head = [each for each in lines if isinstance(each, _Head)]
    return "\n".join(
        [*head, *printer.prototypes, *(each for each in lines if not isinstance(each, _Head)), ""]
    )


class _Head(str):
    """A line that stands outside the functions."""

    __slots__ = ()


class _Printer:
    def __init__(self) -> None:
        self.prototypes: list[str] = []
        self._names: dict[str, str] = {}
        self._numbers = count(1)
        self._open: list[str] = []
        """For each region that is open, `module`, `{`, or the value that an expression yields."""

    def statement(self, line: str) -> str:
        if line == "} else {":
            return line
        if line.startswith("}"):
            return "}" if self._open.pop() == "{" else ""
        result, op, rest = _found(_LINE, line).groups()
        if op == "func":
            return self._function(rest)
        if op in ("module", "expression"):
            self._open.append(result or op)
            return ""
        if op in ("include", "verbatim"):
            written = f"#include {rest}" if op == "include" else _unquoted(rest)
            return written if "{" in self._open else _Head(written)
        if op == "for":
            return self._loop(rest)
        operands = [self._names[each] for each in re.findall(_VALUE, re.sub(_STRING, "", rest))]
        match op:
            case "if":
                self._open.append("{")
                return f"if ({operands[0]}) {{"
            case "yield":
                self._names[self._open[-1]] = "".join(operands)
                return ""
            case "subscript" | "literal":  # These are no variables, but text that stands at each use.
                indices = "".join(f"[{each}]" for each in operands[1:])
                self._names[result] = operands[0] + indices if operands else _unquoted(rest)
                return ""
            case "assign":
                return f"{operands[1]} = {operands[0]};"
            case "return":
                return f"return {''.join(operands)};"
        value = _value(op, rest, operands)
        if result is None:
            return f"{value};"
        kind = _result_type(rest)
        is_const = op == "constant" and not kind.endswith("*")  # Or what it points to would be.
        declared = f"{'const ' * is_const}{kind} {self._fresh(result)}"
        return f"{declared} = {value};" if value else f"{declared};"

    def _fresh(self, value: str) -> str:
        self._names[value] = f"v{next(self._numbers)}"
        return self._names[value]

    def _function(self, rest: str) -> str:
        found = _found(rf"(?:private )?@(\w+)\(((?:{_STRING}|[^)])*)\)(?: -> ({_TYPE}))?(.*) \{{$", rest)
        listed = re.search(rf"specifiers = {_ITEMS}", found[4])
        specifiers = [_unquoted(each) for each in re.findall(_STRING, listed[1] if listed else "")]
        typed = re.findall(rf"({_VALUE}): ({_TYPE})", found[2])
        parameters = ", ".join(f"{_type(kind)} {self._fresh(value)}" for value, kind in typed)
        head = f"{' '.join(specifiers)} {_type(found[3]) if found[3] else 'void'} {found[1]}({parameters})"
        self.prototypes.append(f"{head};")
        self._open.append("{")
        return f"{head} {{"

    def _loop(self, rest: str) -> str:
        found = _found(rf"({_VALUE}) = ({_VALUE}) to ({_VALUE}) step ({_VALUE}) +(?:: ({_TYPE}) )?\{{", rest)
        start, end, step = (self._names[each] for each in found.group(2, 3, 4))
        name = self._fresh(found[1])
        self._open.append("{")
        return f"for ({_type(found[5] or 'index')} {name} = {start}; {name} < {end}; {name} += {step}) {{"


def _value(op: str, rest: str, operands: list[str]) -> str:
    match op:
        case "constant" | "variable":
            return _attribute(_found(rf"\(\) <\{{value = ({_ATTRIBUTE})\}}>", rest)[1])
        case "cast":
            return f"({_result_type(rest)}) {operands[0]}"
        case "conditional":
            return "{} ? {} : {}".format(*operands)
        case "apply":
            return _unquoted(rest) + operands[0]
        case "call":
            return f"{_found(r'@([A-Za-z0-9_]+)', rest)[1]}({', '.join(operands)})"
        case "call_opaque":
            return _call(rest, operands)
    if op in _PREFIX:
        return _PREFIX[op] + operands[0]
    return f" {_INFIX[rest.partition(',')[0] if op == 'cmp' else op]} ".join(operands)


def _call(rest: str, operands: list[str]) -> str:
    def listed(key: str) -> list[str]:
        found = re.search(rf"\b{key} = {_ITEMS}", rest)
        items = re.findall(_ATTRIBUTE, found[1]) if found else []
        # A number of type index stands for that operand.
        return [
            operands[int(each.split()[0])] if each.endswith(": index") else _attribute(each) for each in items
        ]

    callee, arguments, templates = _unquoted(rest), listed("args") or operands, listed("template_args")
    if marked := _LAST_USE.fullmatch(callee):
        callee = f"[[pto::last_use({', '.join(re.findall('[01]', marked[2]))})]] {marked[1]}"
    if form := _MARKERS.get(callee.removeprefix("PTOAS__")):
        return form.format(*arguments)
    return f"{callee}{f'''<{', '.join(templates)}>''' if templates else ''}({', '.join(arguments)})"


def _attribute(text: str) -> str:
    if text.startswith("#"):
        return _unquoted(text)
    return _type(text) if text.startswith("!") or text in _SCALARS else text.partition(" : ")[0]


def _result_type(rest: str) -> str:
    return _type(_found(rf".*(?:->| to|:) ({_TYPE})$", rest)[1])


def _type(text: str) -> str:
    if text.startswith("!emitc.ptr<"):
        return _type(text.removeprefix("!emitc.ptr<")[:-1]) + "*"
    return _unquoted(text) if text.startswith("!") else _SCALARS[text]


def _unquoted(text: str) -> str:
    """Return the first string in a text."""
    body = _found(rf'[^"]*({_STRING})', text)[1][1:-1]
    return re.sub(r"\\([0-9A-F]{2}|.)", lambda each: chr(int(each[1], 16)) if each[1][1:] else each[1], body)


def _found(pattern: str | re.Pattern[str], text: str) -> re.Match[str]:
    if found := re.match(pattern, text):
        return found
    raise _Unreadable

"""The top of a file: aliases, modules and functions."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from xdsl.dialects import builtin
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoir.blocks import BRANCHES, as_body
from ptoir.errors import ParseError, Unsupported, blamed
from ptoir.ir import Block, Function, Module, Value
from ptoir.parser.assemble import check_same_types, exits
from ptoir.parser.ops import OpParser
from ptoir.parser.reader import Name
from ptoir.types import Arch, Type

_ENTRY_MARKS = ("pto.entry", "hacc.entry", "pto.kernel", "pto.aicore")
# Found by a search, as ptoas does: aliases above the module, and a generic module's body, depend on it.
_ARCH_OR_INERT = re.compile(
    r'(?P<a5>"?pto\.(target_arch"?\s*+=\s*+"a5"|device-spec"?\s*+=\s*+"Ascend(950|910_95)))'
    r'|(?P<other>"?pto\.(target_arch|device-spec)"?\s*+=)'
    r'|//.*|"(?:[^"\\\n]|\\.)*+"?',
    re.I,
)


def arch_named_in(text: str, default: Arch = "a3") -> Arch:
    """Return the arch that a text's attributes name, or the default if they name none."""
    named = {each.lastgroup for each in _ARCH_OR_INERT.finditer(text)}
    return "a5" if "a5" in named else "a3" if "other" in named else default


class ModuleParser(OpParser):
    _modules = 0

    def read_file(self, arch: Arch | None) -> Module:
        self.start()
        self._locations: set[str] = set()
        self.arch = arch or arch_named_in(self._text)
        if not self.next_text:
            self.fail("the file is empty, or holds only comments")
        functions: list[Function] = []
        while self.next_kind != Kind.EOF:
            if self.next_kind in (Kind.HASH_IDENT, Kind.EXCLAMATION_IDENT):
                self._read_alias()
            elif self.next_kind == Kind.FILE_METADATA_BEGIN:
                self._skip_metadata()
            else:
                functions += self._read_item()
        if not functions and not self._modules:
            self.fail("the file ends before any module or function")
        self._check_locations()
        functions = _linked(functions, has_scopes=self._modules > 1)
        _check_calls(functions)
        return Module(tuple(functions), self.arch)

    def _read_alias(self) -> None:
        name = self.take(self.next_kind, "")
        self.need("=")
        if self.skip_location():
            self._locations.add(name)
        else:
            self.define_alias(name)

    def _check_locations(self) -> None:
        """Refuse a file that has lost part of its table of locations. An excerpt may come with none."""
        for name, offset in self.named_in_locations.items() if self._locations else ():
            if name not in self._locations and name not in self.attribute_aliases:
                self.fail(f"the location {name} is not defined", self.position_of(offset))

    def _skip_metadata(self) -> None:
        """MLIR appends it to a crash reproducer."""
        while self.next_kind not in (Kind.FILE_METADATA_END, Kind.EOF):
            self._consume_token()
        self.take(Kind.FILE_METADATA_END, "'#-}'")

    def _read_item(self) -> list[Function]:
        position = self.here
        name, is_generic = self.read_op_name()
        if name in ("module", "builtin.module"):
            functions = self._read_generic_module() if is_generic else self._read_module()
        elif name == "func.func":
            read = self._read_generic_function if is_generic else self._read_function
            functions = [_checked(replace(read(), position=position))]
        else:
            self.refuse_op(name, is_generic, position)
        self.skip_location()
        return functions

    def _read_module_body(self) -> list[Function]:
        self.need("{")
        functions = []
        with self.nested():
            while not self.accept("}"):
                functions += self._read_item()
        self._modules += 1
        return functions

    def _read_module(self) -> list[Function]:
        self.parse_optional_symbol_name()
        if self.accept("attributes"):
            self.read_attrs()  # A module's kernel_kind is for the vpto back end: C++ gets no guard from it.
        return self._read_module_body()

    def _read_generic_module(self) -> list[Function]:
        self.need("(", ")")
        self.read_properties()
        self.need("(")
        functions = self._read_module_body()
        self._finish_generic()
        return functions

    def _finish_generic(self) -> dict[str, Any]:
        self.need(")")
        attrs = self.read_attrs()
        self.need(":", "(", ")", "->", "(", ")")
        return attrs

    def _read_parameter(self) -> tuple[Name, Type]:
        if self.next_kind == Kind.PERCENT_IDENT:
            return self.read_argument()
        return Name("", self.here), self.read_attributed_type()

    def _read_function(self) -> Function:
        visibility = self.parse_optional_keyword_in(("public", "private", "nested"))
        name = self.parse_symbol_name().data
        args = self.enclosed("()", self._read_parameter)
        results = self.read_result_types() if self.accept("->") else []
        attrs = self.read_attrs() if self.accept("attributes") else {}
        if self.next_text == "{":
            position = self.here
            body = self.read_region(args)
            if not body.ops:
                self.fail(f"the body of @{name} does not end in return", position)
        else:
            body = Block((), tuple(Value(declared, arg.text) for arg, declared in args))
        return _function(name, body, results, attrs | {"sym_visibility": visibility})

    def _read_generic_function(self) -> Function:
        position = self.here
        self.need("(", ")")
        attrs = self.read_properties()
        self.need("(")
        body = self.read_region()
        attrs |= self._finish_generic()
        name, signature = attrs.get("sym_name"), attrs.get("function_type")
        if not isinstance(name, str) or not isinstance(signature, builtin.FunctionType):
            self.fail("func.func needs a sym_name and a function_type", position)
        if not body.ops:
            body = Block((), tuple(Value(self.convert_type(each, position)) for each in signature.inputs))
        return _function(name, body, [self.convert_type(each, position) for each in signature.outputs], attrs)


def _function(name: str, body: Block, results: list[Type], attrs: Mapping[str, Any]) -> Function:
    kind = attrs.get("pto.kernel_kind")
    return Function(
        name,
        body,
        tuple(results),
        is_private=attrs.get("sym_visibility") in ("private", "nested"),
        is_entry=any(mark in attrs for mark in _ENTRY_MARKS),
        kernel_kind=kind if kind in ("vector", "cube") else None,
    )


def _checked(function: Function) -> Function:
    if function.is_declaration:
        return function
    with blamed(f"@{function.name}", function.position):
        for last in exits(function.body, "func.return"):
            returned = [value.type for value in last.operands]
            check_same_types("returned and declared types", returned, function.result_types)
    if function.body.ops[-1].name not in BRANCHES:
        return function
    return replace(function, body=as_body(function.body, [*map(Value, function.result_types)]))


def _linked(functions: list[Function], *, has_scopes: bool) -> list[Function]:
    """A declaration stands for the public function of its name and types in another module."""
    by_name: dict[str, Function] = {}
    for function in functions:
        if (other := by_name.setdefault(function.name, function)) is function:
            continue
        if not has_scopes:
            raise ParseError(f"@{function.name} is defined twice", function.position)
        declared, kept = (function, other) if function.is_declaration else (other, function)
        first, second = ([[arg.type for arg in each.args], each.result_types] for each in (declared, kept))
        if not declared.is_declaration or (kept.is_private and not kept.is_declaration) or first != second:
            raise Unsupported(f"@{function.name} in two modules is not supported", function.position)
        by_name[function.name] = kept
    return [function for function in functions if by_name[function.name] is function]


def _check_calls(functions: list[Function]) -> None:
    by_name = {function.name: function for function in functions}
    for op in Module(tuple(functions)).walk():
        if op.name == "func.call":
            with blamed("func.call", op.position):
                if (callee := by_name.get(str(op.attrs["callee"]))) is None:
                    raise ParseError(f"names @{op.attrs['callee']}, which is not declared")
                wanted = [arg.type for arg in callee.args]
                check_same_types("operands and parameters", [value.type for value in op.operands], wanted)
                check_same_types("result types", [value.type for value in op.results], callee.result_types)

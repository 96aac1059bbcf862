"""Ops and their regions: the generic form, the control ops, and the way to every other custom form."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoir.blocks import BRANCHES
from ptoir.dialect import (
    APRIL_FP_OPS,
    BOX_EXPONENTS,
    DENSE_CONSTANT,
    LATER_SCALAR_OPS,
    OPS,
    TILE_SELECT,
    OpSpec,
)
from ptoir.errors import Unsupported, blamed
from ptoir.ir import Block, Op, Position, Value
from ptoir.parser import call_forms, core_forms, pto_forms, slot_forms
from ptoir.parser.arith_forms import read_arith
from ptoir.parser.assemble import assemble
from ptoir.parser.graphs import joined
from ptoir.parser.reader import Name, Reader
from ptoir.parser.written import Written
from ptoir.types import INDEX, Type

MAX_NESTING = 50

_RENAMED = {"return": "func.return", "call": "func.call"} | {
    spelled: name for name, spelled in (APRIL_FP_OPS | LATER_SCALAR_OPS).items()
}
_OUR_NAMES = (DENSE_CONSTANT, BOX_EXPONENTS, TILE_SELECT)
_DIALECTS = (
    *("pto", "arith", "scf", "func", "builtin", "memref", "math", "cf", "affine", "tensor"),
    *("vector", "llvm", "emitc", "index", "linalg", "bufferization", "gpu"),
)


class OpParser(Reader):
    _nesting = 0

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            self.fail(f"regions are nested deeper than the limit of {MAX_NESTING}")
        yield
        self._nesting -= 1

    def read_region(self, args: Sequence[tuple[Name, Type]] = ()) -> Block:
        position = self.here
        self.need("{")
        blocks: dict[str, Block] = {}
        with self.nested(), self.scope():
            label, args = (
                self._read_label() if not args and self.next_kind == Kind.CARET_IDENT else ("", args)
            )
            first = blocks[label] = self._read_block(args)
            while not self.accept("}"):
                at = self.here
                label, args = self._read_label()
                if label in blocks:
                    self.fail(f"{label} is defined twice", at)
                blocks[label] = self._read_block(args)
        if len(blocks) == 1 and not (first.ops and first.ops[-1].name in BRANCHES):
            return first
        with blamed("this region", position):
            return joined(blocks)

    def _read_label(self) -> tuple[str, Sequence[tuple[Name, Type]]]:
        label = call_forms.read_label(self)
        args = self.enclosed("()", self.read_argument) if self.next_text == "(" else ()
        self.need(":")
        return label, args

    def _read_block(self, args: Sequence[tuple[Name, Type]]) -> Block:
        values = tuple(Value(declared) for _, declared in args)
        for (name, _), value in zip(args, values, strict=True):
            self.define(name, [value])
        ops = []
        while self.next_text != "}" and self.next_kind != Kind.CARET_IDENT:
            ops.append(self._read_op())
        return Block(tuple(ops), values)

    def read_argument(self) -> tuple[Name, Type]:
        name = self.read_name()
        self.need(":")
        declared = self.read_attributed_type()
        self.skip_location()
        return name, declared

    def read_op_name(self) -> tuple[str, bool]:
        """The name, and whether the op is in the generic form."""
        if self.next_kind == Kind.STRING_LIT:
            return self.parse_str_literal(), True
        return self.take(Kind.BARE_IDENT, "an op"), False

    def refuse_op(self, name: str, is_generic: bool, position: Position) -> NoReturn:
        if "." in name and (is_generic or name.split(".")[0] in _DIALECTS):
            raise Unsupported(f"the op {name} is not supported", position)
        self.fail(f"expected an op, not '{name[:40]}'", position)

    def _read_op(self) -> Op:
        names = self.separated(self._read_result_name) if self.next_kind == Kind.PERCENT_IDENT else []
        if names:
            self.need("=")
        position = self.here
        name, is_generic = self.read_op_name()
        if (spec := OPS.get(_RENAMED.get(name, name))) is None or name in _OUR_NAMES:
            self.refuse_op(name, is_generic, position)
        written = Written(is_generic=is_generic)
        if is_generic:
            self._generic(written)
        else:
            self._custom(spec, written)
        self.skip_location()
        with blamed(name, position):
            op = assemble(name, spec, written, position)
        if names and sum(count for _, count in names) != len(op.results):
            self.fail(
                f"{name} has {len(op.results)} results, and names are given for another number", position
            )
        start = 0
        for result_name, count in names:
            self.define(result_name, op.results[start : start + count])
            start += count
        return op

    def _read_result_name(self) -> tuple[Name, int]:
        return self.read_name(), self.parse_integer(False, False) if self.accept(":") else 1

    def _custom(self, spec: OpSpec, op: Written) -> None:
        if spec.is_ins_outs:
            pto_forms.ins_outs(self, op)
        elif spec.name in pto_forms.FORMS:
            pto_forms.FORMS[spec.name](self, op)
        elif spec.name in slot_forms.FORMS:
            slot_forms.FORMS[spec.name](self, op)
        elif spec.name in call_forms.FORMS:
            call_forms.FORMS[spec.name](self, op)
        elif spec.name in core_forms.FORMS:
            core_forms.FORMS[spec.name](self, op)
        elif spec.family == "scalar":
            read_arith(self, spec.name.partition(".")[2], op)
        elif spec.name.startswith("pto.section."):
            op.regions.append(self.read_region())
            self.read_attrs()
        else:
            control = {
                "scf.for": self._for,
                "scf.if": self._if,
                "scf.while": self._while,
                "scf.execute_region": self._execute_region,
                "scf.condition": self._condition,
                "func.call": self._call,
            }
            control.get(spec.name, self._terminator)(op)

    def _generic(self, op: Written) -> None:
        op.operands += self.enclosed("()", self.read_value)
        targets = self.enclosed("[]", lambda: call_forms.read_label(self)) if self.next_text == "[" else ()
        op.attrs |= self.read_properties()
        if self.next_text == "(":
            op.regions += self.enclosed("()", self.read_region)
        op.attrs |= self.read_attrs() | {"targets": tuple(targets)}
        op.attrs.pop("is_body", None)
        self._function_type(op)

    def _function_type(self, op: Written) -> None:
        self.need(":", "(")
        self.read_types_of(op.operands)
        self.need(")", "->")
        op.results += map(Value, self.read_result_types())

    def _assignment(self) -> tuple[Name, Value]:
        name = self.read_name()
        self.need("=")
        return name, self.read_value()

    def _for(self, op: Written) -> None:
        counter, lower = self._assignment()
        self.need("to")
        upper = self.read_value()
        self.need("step")
        op.operands += [lower, upper, self.read_value()]
        carried = self.enclosed("()", self._assignment) if self.accept("iter_args") else []
        types = self.read_result_types() if self.accept("->") else []
        if len(types) != len(carried):
            self.fail(f"scf.for has {len(carried)} iter_args but {len(types)} result types")
        args = [(counter, self.read_type() if self.accept(":") else INDEX)]
        for (name, init), declared in zip(carried, types, strict=True):
            self.declare(init, declared, name.position)
            op.operands.append(init)
            args.append((name, declared))
        op.results += map(Value, types)
        op.regions.append(self.read_region(args))
        op.attrs |= self.read_attrs()

    def _if(self, op: Written) -> None:
        op.operands.append(self.read_value())
        op.results += map(Value, self.read_result_types() if self.accept("->") else ())
        op.regions.append(self.read_region())
        op.regions.append(self.read_region() if self.accept("else") else Block(()))
        self.read_attrs()

    def _while(self, op: Written) -> None:
        carried = self.enclosed("()", self._assignment) if self.next_text == "(" else []
        op.operands += [init for _, init in carried]
        self._function_type(op)
        op.regions.append(self.read_region([(name, init.type) for name, init in carried]))
        self.need("do")
        op.regions.append(self.read_region())
        if self.accept("attributes"):
            self.read_attrs()

    def _execute_region(self, op: Written) -> None:
        op.results += map(Value, self.read_result_types() if self.accept("->") else ())
        op.regions.append(self.read_region())
        self.read_attrs()

    def _condition(self, op: Written) -> None:
        op.operands += self.enclosed("()", self.read_value)
        self._terminator(op)

    def _terminator(self, op: Written) -> None:
        self.read_attrs()
        if self.next_kind == Kind.PERCENT_IDENT:
            values = self.separated(self.read_value)
            self.need(":")
            self.read_types_of(values)
            op.operands += values

    def _call(self, op: Written) -> None:
        op.attrs["callee"] = self.parse_symbol_name().data
        op.operands += self.enclosed("()", self.read_value)
        self.read_attrs()
        self._function_type(op)

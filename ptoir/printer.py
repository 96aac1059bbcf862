"""Writing a program as text that a ptoas with the chosen forms reads.

Sub-tiles keep their op: `subset` and `subview` differ in meaning, not only in spelling.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from ptoir import literals
from ptoir.blocks import BRANCHES, as_region, labelled, renumbered
from ptoir.call_printer import call_line
from ptoir.core_printer import core_line
from ptoir.dialect import APRIL_FP_OPS, BOX_EXPONENTS, CASTS, DENSE_CONSTANT, LATER_SCALAR_OPS, OPS, outs_of
from ptoir.generations import APRIL, Syntax
from ptoir.ir import Block, Function, Module, Op, Value
from ptoir.op_table.cores import NAMES as CORE_OPS
from ptoir.slot_printer import slot_line
from ptoir.type_printer import compact_type, with_aliases
from ptoir.types import I1, INDEX, MultiTile, Tile, Type

_ENUM_SPELLINGS = {
    "layout": "#pto.layout<{}>",
    "rmode": "#pto<round_mode {}>",
    "sat_mode": "#pto<saturation_mode {}>",
    "atomicType": "#pto<atomic_type {}>",
    "reluPreMode": "#pto<relu_pre_mode {}>",
    "stPhase": "#pto<st_phase {}>",
    "accPhase": "#pto<acc_phase {}>",
    "cmpMode": "#pto<cmp {}>",
    **dict.fromkeys(("offset", "byte", "upperOrLower", "rounds"), "{} : i32"),
    "coalesce": "#pto<coalesce {}>",
    "gatherOob": "#pto<gather_oob {}>",
    "scatterAtomicOp": "#pto<scatter_atomic_op {}>",
    "scatterOob": "#pto<scatter_oob {}>",
    "scatterConflict": "#pto<scatter_conflict {}>",
    "printFormat": "#pto<print_format {}>",
    "accToVecMode": "#pto.acc_to_vec_mode<{}>",
    "tinsertMode": "#pto.tinsert_mode<{}>",
    "quant_type": "#pto<quant_type {}>",
    "quantScaleAlg": "#pto<quant_scale_alg {}>",
    "storeMode": "#pto<vec_store_mode {}>",
    "grpAxis": "#pto<mx_group_axis {}>",
}
_BOOLS = ("descending", "isBinary", "exhausted", "interleave")


def print_module(module: Module, syntax: Syntax = APRIL) -> str:
    return _module_text(module, syntax, is_for_people=False)


def print_readably(module: Module, syntax: Syntax) -> str:
    """Return the same ops with the shortest types that the syntax has."""
    return with_aliases(_module_text(module, syntax, is_for_people=True))


def _module_text(module: Module, syntax: Syntax, *, is_for_people: bool) -> str:
    lines = [line for each in module.functions for line in _Printer(syntax, is_for_people).function(each)]
    attrs = f'pto.target_arch = "{module.arch}"'
    return "\n".join([f"module attributes {{{attrs}}} {{", *_indent(lines), "}", ""])


def _indent(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _attr_dict(op: Op) -> str:
    entries = [
        f"{key} = {form.format(op.attrs[key])}" for key, form in _ENUM_SPELLINGS.items() if key in op.attrs
    ]
    entries += [f"{key} = {str(op.attrs[key]).lower()}" for key in _BOOLS if key in op.attrs]
    if "precisionType" in op.attrs:
        # Each formula has an enum of its own, which its scalar and broadcast forms share.
        formula = re.sub(r"^pto\.t(rowexpand|colexpand)?|s$", "", op.name)
        entries.append(f"precisionType = #pto<{formula}_precision {op.attrs['precisionType']}>")
    return f" {{{', '.join(entries)}}}" if entries else ""


class _Printer:
    """Prints one function, and gives each of its values a distinct name."""

    def __init__(self, syntax: Syntax, is_for_people: bool) -> None:
        self._has = syntax.has
        # Every build reads the long type. Those from before `subview` are given it, so that both get used.
        self._is_compact = syntax.has("compact-types") and (syntax.has("subview") or is_for_people)
        self._shortened = (Tile, MultiTile) if is_for_people else (Tile,)
        self._names: dict[Value, str] = {}
        self._taken: dict[str, int] = {}

    def name(self, value: Value) -> str:
        if value not in self._names:
            hint = re.sub(r"[^\w$.-]", "_", value.name, flags=re.ASCII) or "v"
            name = stem = f"v{hint}" if hint[0].isdigit() and not hint.isdigit() else hint
            while name in self._taken:
                self._taken[stem] += 1
                name = f"{'v' if stem.isdigit() else ''}{stem}_{self._taken[stem]}"
            self._taken[name] = 0
            self._names[value] = f"%{name}"
        return self._names[value]

    def names(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.name, values))

    def type(self, found: Type) -> str:
        return compact_type(found) if self._is_compact and isinstance(found, self._shortened) else str(found)

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join(self.type(value.type) for value in values)

    def typed(self, values: Sequence[Value], attrs: str = "") -> str:
        return f"{self.names(values)}{attrs} : {self.types(values)}" if values else ""

    def arguments(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.name(value)}: {self.type(value.type)}" for value in values)

    def function(self, function: Function) -> Iterator[str]:
        args = self.types(function.args) if function.is_declaration else self.arguments(function.args)
        head = f"func.func {'private ' * function.is_private}{literals.spell_symbol(function.name)}({args})"
        if function.result_types:
            head += f" -> ({', '.join(map(self.type, function.result_types))})"
        attrs = ["pto.entry"] * function.is_entry
        if function.kernel_kind:
            attrs.append(f"pto.kernel_kind = #pto.kernel_kind<{function.kernel_kind}>")
        if attrs:
            head += f" attributes {{{', '.join(attrs)}}}"
        yield from (
            [head] if function.is_declaration else [head + " {", *self.region(as_region(function.body)), "}"]
        )

    def region(self, entry: Block) -> Iterator[str]:
        entry = renumbered(entry)
        yield from self.block(entry)
        for label, block in labelled(entry):
            yield f"^bb{label}({self.arguments(block.args)}):" if block.args else f"^bb{label}:"
            yield from self.block(block)

    def block(self, block: Block, *, is_yield_implied: bool = False) -> Iterator[str]:
        ops = block.ops[:-1] if is_yield_implied and not block.ops[-1].operands else block.ops
        for op in ops:
            results = f"{self.names(op.results)} = " if op.results else ""
            is_holder = op.regions and op.name not in BRANCHES
            first, *rest = self._with_regions(op) if is_holder else [self._line(op).rstrip()]
            yield from _indent([results + first, *rest])

    def _with_regions(self, op: Op) -> Iterator[str]:
        first = op.regions[0]
        results = f" -> ({self.types(op.results)})" if op.results else ""
        inits = op.all("init")
        carried = zip(first.args[len(first.args) - len(inits) :], inits, strict=True)
        assignments = ", ".join(f"{self.name(arg)} = {self.name(init)}" for arg, init in carried)
        if op.name == "scf.for":
            counter, lower, upper, step = map(
                self.name, (first.args[0], op["lower"], op["upper"], op["step"])
            )
            iter_args = f" iter_args({assignments}){results}" if inits else ""
            counter_type = "" if first.args[0].type == INDEX else f" : {first.args[0].type}"
            yield f"scf.for {counter} = {lower} to {upper} step {step}{iter_args}{counter_type} {{"
            yield from self.block(first, is_yield_implied=True)
        elif op.name == "scf.if":
            yield f"scf.if {self.name(op['condition'])}{results} {{"
            yield from self.block(first, is_yield_implied=True)
            if otherwise := list(self.block(op.regions[1], is_yield_implied=True)):
                yield from ["} else {", *otherwise]
        elif op.name == "scf.while":
            yield f"scf.while ({assignments}) : ({self.types(inits)}) -> ({self.types(op.results)}) {{"
            yield from [*self.block(first), "} do {"]
            if op.regions[1].args:
                yield f"^bb0({self.arguments(op.regions[1].args)}):"
            yield from self.block(op.regions[1])
        else:
            yield from [f"{op.name}{results} {{", *self.region(first)]
        yield "}"

    def _line(self, op: Op) -> str:
        spec = OPS[op.name]
        if spec.is_ins_outs:
            return self._ins_outs(op)
        if op.name in CORE_OPS:
            return core_line(op, self.names, self.types)
        if op.name == DENSE_CONSTANT:
            return f"arith.constant dense<{list(op.attrs['values'])}> : {op.result.type}"
        if op.name in LATER_SCALAR_OPS and self._has("load-store"):
            return f"{LATER_SCALAR_OPS[op.name]} {self._operands(op)}"
        if op.name == "func.return":
            return f"return {self.typed(op.operands)}"
        if op.name == "scf.condition":
            return f"scf.condition({self.name(op['condition'])}) {self.typed(op.all('values'))}"
        if op.name in ("pto.set_flag", "pto.wait_flag"):
            return f"{op.name}[{', '.join(f'<{op.attrs[key]}>' for key in spec.attrs)}]"
        if line := slot_line(op, self.names, self.types) or call_line(op, self.names, self.types):
            return line
        return f"{op.name} {self._arith(op) if op.name.startswith('arith.') else self._operands(op)}"

    def _ins_outs(self, op: Op) -> str:
        name, attrs = op.name, _attr_dict(op)
        outs = f"outs({self.typed([op[role] for role in outs_of(name) if role in op.roles])})"
        fp, quant = op.get("fp"), op.get("quant")
        ins = [
            value
            for role, _, _ in OPS[name].operands
            if role not in ("fp", "quant", *outs_of(name))
            for value in op.all(role)
        ]
        if name == BOX_EXPONENTS:
            name, fp = "pto.tmov", ins.pop()
        if "maskPattern" in op.attrs:
            pattern = f", {{maskPattern = #pto.mask_pattern<{op.attrs['maskPattern']}>}}"
            has_axis = self._has("mask-axis") or "axis" in op.attrs
            axis = f', "{op.attrs.get("axis", "row")}"' if has_axis else ""
            return f"{name} ins({self.typed(ins, pattern)}{axis}) {outs}{attrs}"
        if "executed" in op.roles:
            return f"{name} ins({self.typed(ins, ' no_tmp' * ('tmp' not in op.roles) + attrs)}) {outs}"
        if op.attrs.get("scalar_first"):
            ins.reverse()
        if fp and not self._has("fp-operand") and name != "pto.tmov":
            ins.insert(1, fp)
            name, fp = APRIL_FP_OPS[name], None
        if quant and name == "pto.textract":
            ins.append(quant)
            quant = None
        if (
            name in ("pto.tcvt", "pto.tcmp", "pto.tcmps", "pto.ttri", "pto.trandom")
            or (name == "pto.tci" and not self._has("trailing-tci-attrs"))
            or (name == "pto.tcolsum" and "tmp" in op.roles)
        ):
            return f"{name} ins({self.typed(ins, attrs)}) {outs}"
        text = self.typed(ins)
        if fp:
            text += f"{',' if name == 'pto.tmov' else ' fp'} {self.typed([fp])}"
        if quant:
            text += f"{' pre_quant' if name == 'pto.tinsert' else ','} {self.typed([quant])}"
        return f"{name} ins({text}) {outs}{attrs}"

    def _arith(self, op: Op) -> str:
        result = op.result.scalar
        if op.name == "arith.constant":
            value = op.attrs["value"]
            if result == I1:
                return "true" if value else "false"
            return f"{literals.spell_float(float(value), result) if result.is_float else value} : {result}"
        operands = [op[operand.role] for operand in OPS[op.name].operands]
        predicate = f"{op.attrs['predicate']}, " if "predicate" in op.attrs else ""
        cast = f" to {result}" if op.name.removeprefix("arith.") in CASTS else ""
        flags = f" overflow<{op.attrs['overflow']}>" if "overflow" in op.attrs else ""
        return f"{predicate}{self.names(operands)}{flags} : {operands[-1].type}{cast}"

    def _operands(self, op: Op) -> str:
        def of(*roles: str) -> str:
            return self.names(value for role in roles for value in op.all(role))

        source, result = self.types(op.all("src")), self.types(op.results)
        match op.name.partition(".")[2]:
            case "make_tensor_view":
                lists = f"shape = [{of('shape')}], strides = [{of('strides')}]"
                return f"{of('src')}, {lists}{_attr_dict(op)} : {result}"
            case "partition_view":
                lists = f"offsets = [{of('offsets')}], sizes = [{of('sizes')}]"
                return f"{of('src')}, {lists} : {source} -> {result}"
            case "alloc_tile" | "alloc_multi_tile":
                clauses = (
                    f"{role} = {of(role)} " for role in ("addr", "valid_row", "valid_col") if role in op.roles
                )
                return f"{''.join(clauses)}: {result}"
            case "set_validshape":
                return f"{of('src', 'valid_row', 'valid_col')} : {source}"
            case "subset" | "subview":
                valid = f" valid [{of('valid_row', 'valid_col')}]" if "valid_row" in op.roles else ""
                arrow = f" -> {result}" if op.name == "pto.subview" else ""
                sizes = list(op.attrs["sizes"])
                return f"{of('src')}[{of('row', 'col')}] sizes {sizes}{valid} : {source}{arrow}"
            case "load_scalar":
                return f"{of('src')}[{of('offset')}] : {source} -> {result}"
            case "store_scalar":
                return f"{of('value')}, {of('dst')}[{of('offset')}] : {self.types([op['dst'], op['value']])}"
            case "tgetval":
                return f"ins({self.typed([op['src'], op['offset']])}) outs : {result}"
            case "tprint":
                return f"ins({self.typed([op['src'], *op.all('scratch')])}){_attr_dict(op)}"
            case "print":
                return f"ins({literals.spell_string(op.attrs['format'])}, {self.typed(op.operands)})"
            case "declare_local_array":
                return f"-> {result}"
            case "local_array_get":
                return f"{of('src')}[{of('indices')}] : {source} -> {result}"
            case "local_array_set":
                return f"{of('dst')}[{of('indices')}], {of('value')} : {self.types([op['dst'], op['value']])}"
            case "unrealized_conversion_cast":
                return f"{of('src')} : {source} to {result}"
            case "get_block_idx" | "get_block_num" | "get_subblock_idx" | "get_subblock_num":
                return ""
            case "cmo.cacheinvalid":
                space = f"#pto.address_space<{op.attrs['space']}>"
                if not op.operands:
                    return f"all {space}"
                unusual = "" if op.attrs["space"] == "gm" else f" {{space = {space}}}"
                return f"{of('src')} single_cache_line : {source}{unusual}"
            case "fence.barrier_all":
                return f"#pto.fence_scope<{op.attrs['scope']}>"
            case "mte_l0c_gm":
                return self._mte_l0c_gm(op)
            case "barrier":
                return f"<{op.attrs['pipe']}>"
            case "yield":
                return self.typed(op.operands)
            case "call":
                signature = f"({self.types(op.operands)}) -> ({result})"
                return f"{literals.spell_symbol(op.attrs['callee'])}({of('values')}) : {signature}"
        return f"{of('src', 'offset')} : {source} -> {result}"

    def _mte_l0c_gm(self, op: Op) -> str:
        operands = [op[role] for role, _, _ in OPS[op.name].operands if role in op.roles]
        parts = [self.names(operands[:8])]
        for clause, role in (("pre_quant", "payload"), ("pre_relu", "slope")):
            if clause in op.attrs:
                inside = [*map(self.name, op.all(role)), f"mode = {op.attrs[clause]}"]
                if clause == "pre_relu" and "clip" in op.roles:
                    inside.append(f"clip = {self.name(op['clip'])}")
                parts.append(f"{clause}({', '.join(inside)})")
        parts += [op.attrs[key] for key in ("layout", "saturation") if key in op.attrs]
        return f"{', '.join(parts)} : {self.types(operands)}"

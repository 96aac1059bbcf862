"""Small kernels for the builtin compiler's tests, without the repetition of PTO IR.

Statements are separated by newlines or `;`. Beside plain IR they may be:

    %a = tile [clauses :] vec, 8x16xf32     `nz`, `zn`, `zz`, `dn` and `acc_nz` stand for layouts
    %w = window %p 8x16 [strides 32x1] [at 0x4] [layout nd]
    %s = subset %a[%c0, %c8] 4x8 [-> type]  also `subview`, with `valid [..]` before the arrow
    %u = treshape %a -> type                also `bitcast`
    tadd %a, %b -> %c [{attributes}]        any ins/outs op
    let %u like %a                          declares the type of a value that plain IR defines

`$a` is the type of `%a`. `%c8` is an index constant, `%cn8` its negative and `%q8` an i64.
"""

import math
import re

from compiler.builtin import BuiltinCompiler
from ptoir.parser import parse

LAYOUTS = {
    "dn": "blayout=col_major",
    "nz": "blayout=col_major, slayout=row_major",
    "zn": "blayout=row_major, slayout=col_major",
    "zz": "blayout=row_major, slayout=row_major",
    "acc_nz": "blayout=col_major, slayout=row_major, fractal=1024",
}


def tile_type(text):
    return f"!pto.tile_buf<{', '.join(LAYOUTS.get(word, word) for word in text.split(', '))}>"


def _operands(entries):
    return ", ".join(f"%c{entry}" if entry.isdigit() else entry for entry in entries)


class _Expander:
    def __init__(self, types):
        self.types = types

    def type(self, name):
        constant = re.fullmatch(r"%([cq])n?\d+", name)
        return {"c": "index", "q": "i64"}[constant[1]] if constant else self.types[name]

    def tile(self, name, clauses, text):
        self.types[name] = tile_type(text)
        return f"{name} = pto.alloc_tile {clauses or ''} : {self.types[name]}"

    def window(self, name, pointer, sizes, strides, offsets, layout):
        sizes = sizes.split("x")
        dense = [str(math.prod(map(int, sizes[i + 1 :]))) for i in range(len(sizes))] if not strides else ()
        starts = offsets.split("x") if offsets else ["0"] * len(sizes)
        # The view leaves room for a run-time offset of up to 128.
        furthest = (int(start) if start.isdigit() else 128 for start in starts)
        ends = [str(a + int(b)) if b.isdigit() else b for a, b in zip(furthest, sizes, strict=True)]
        element = self.types[pointer][len("!pto.ptr<") : -1]
        view = f"!pto.tensor_view<{'?x' * len(sizes)}{element}>"
        extents = "".join(f"{size if size.isdigit() else '?'}x" for size in sizes)
        self.types[name] = f"!pto.partition_tensor_view<{extents}{element}>"
        return (
            f"{name}_view = pto.make_tensor_view {pointer}, shape = [{_operands(ends)}], "
            f"strides = [{_operands(dense or strides.split('x'))}] "
            f"{f'{{layout = #pto.layout<{layout}>}}' if layout else ''} : {view}\n"
            f"{name} = pto.partition_view {name}_view, "
            f"offsets = [{_operands(starts)}], "
            f"sizes = [{_operands(sizes)}] : {view} -> {self.types[name]}"
        )

    def subtile(self, name, op, parent, offsets, rows, cols, valid, text):
        whole = self.types[parent]
        plain = re.sub(r", valid=[\d?x]+", "", re.sub(r"\d+x\d+x", f"{rows}x{cols}x", whole))
        self.types[name] = tile_type(text) if text else plain
        result = f" -> {self.types[name]}" if op == "subview" else ""
        return f"{name} = pto.{op} {parent}{offsets} sizes [{rows}, {cols}]{valid or ''} : {whole}{result}"

    def alias(self, name, op, source, text):
        self.types[name] = tile_type(text)
        return f"{name} = pto.{op} {source} : {self.types[source]} -> {self.types[name]}"

    def data(self, op, sources, target, attrs):
        inner, outer = (attrs, None) if op == "tcvt" else (None, attrs)
        types = ", ".join(map(self.type, sources.split(", ")))
        outs = f"outs({target} : {self.types[target]})"
        return f"pto.{op} ins({sources}{inner or ''} : {types}) {outs}{outer or ''}"

    def let(self, names, model):
        self.types.update(dict.fromkeys(names.split(", "), self.types.get(model, model)))
        return ""

    def __call__(self, line):
        for pattern, expand in (
            (r"(%\w+) = tile (?:(.*) : )?(.*)", self.tile),
            (r"(%\w+) = window (%\w+) (\S+)(?: strides (\S+))?(?: at (\S+))?(?: layout (\w+))?", self.window),
            (r"(%\w+) = (sub\w+) (%\w+)(\[.*?\]) (\d+)x(\d+)( valid \[.*\])?(?: -> (.*))?", self.subtile),
            (r"(%\w+) = (treshape|bitcast) (%\w+) -> (.*)", self.alias),
            (r"(t[\w.]+) (.*) -> (%\w+)( \{.*\})?", self.data),
            (r"let (.*) like (.*)", self.let),
        ):
            if found := re.fullmatch(pattern, line):
                return expand(*found.groups())
        return re.sub(r"\$(\w+)", lambda found: self.types[f"%{found[1]}"], line)


def _constant(kind, minus, number):
    type = "index" if kind == "c" else "i64"
    return f"%{kind}{minus}{number} = arith.constant {'-' * len(minus)}{number} : {type}\n"


def function(body, args, head, attributes=""):
    """The text of a function. In `args`, `*f32` is a pointer."""
    pairs = (arg.split(":") for arg in args.split())
    types = {f"%{arg}": f"!pto.ptr<{type[1:]}>" if type[0] == "*" else type for arg, type in pairs}
    signature = ", ".join(f"{arg}: {type}" for arg, type in types.items())
    text = "\n".join(map(_Expander(types), (line.strip() for line in re.split(r"[;\n]", body))))
    constants = "".join(_constant(*parts) for parts in sorted(set(re.findall(r"%([cq])(n?)(\d+)\b", text))))
    tail = f" attributes {{{attributes}}}" if attributes else ""
    return f"func.func {head}({signature}){tail} {{\n{constants}{text}\nreturn\n}}"


def kernel(body, args="src:*f32 dst:*f32 n:index", arch="a3", name="k", before=""):
    """A module of one kernel."""
    return parse(f"{before}\n{function(body, args, f'@{name}')}", arch)


def compiled(module, *faults, **options):
    return BuiltinCompiler(faults).compile(module, **options)


def cpp(module, *faults, **options):
    compilation = compiled(module, *faults, **options)
    assert compilation.status == "accepted", compilation.diagnostic
    return compilation.cpp

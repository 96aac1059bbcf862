"""Kernels that span cores, in the shorthand of the builtin compiler's tests and a few statements more.

    a5                                    first, for that arch
    ring c2v 2x1024 [in BYTES] [id 1] [{clauses}]    in both functions: 2 slots; also `v2c` and `both`
    global c2v 2 16x16                    the same with global entries, which are f32 views of that shape
    cube: ...  vector: ...                the two bodies, without which it is one unguarded kernel
    push %t 1 [id 1]                      with that split; also `free [%view] 1`
    %x = pop [(%r, %c)] 1 [id 1] vec, 8x16xf32      or `view 16x16`; also `%e = alloc 0 view 16x16`
    %d = product ROW [16x8]               in acc, with that valid shape: 16 rows of %src times its first 16
    load %t WINDOW, store %t WINDOW       from %src and to %dst
    repeat COUNT { ... }                  %row is 16 times the trip, and %mine the lane's half of those rows

%lane is the lane's number, and %half eight times that.
"""

import re
from itertools import count

from ptoir.parser import parse
from tests.compiler.builtin.shorthand import function, tile_type

ARGS = "src:*f32 dst:*f32 gm:*f32 sig:*i32 ffts:*i64 n:index"
_POINTERS = "(!pto.ptr<f32>, !pto.ptr<f32>, !pto.ptr<f32>, !pto.ptr<i32>, !pto.ptr<i64>, index) -> ()"
_MASKS = {"c2v": 1, "v2c": 2, "both": 3}
_CONSUMERS = {"c2v": ("vector", "vec"), "v2c": ("cube", "mat")}
_SHORT = {"cube": "aic", "vector": "aiv"}
_ID = r"(?: id (\d+))?"
_LANE = "%lane64 = pto.get_subblock_idx; %lane = arith.index_cast %lane64 : i64 to index"


class _Side:
    def __init__(self, kind, arch):
        self.kind, self.arch, self.numbers = kind, arch, count()
        self.own, self.peer = _SHORT[kind], _SHORT["cube" if kind == "vector" else "vector"]

    def ring(self, way, slots, size, reserved, id, clauses):
        id, reserved, lines = id or "0", reserved or int(slots) * int(size), []
        operands = [f"gm_slot_buffer = %gm{id} : $gm"] if self.arch == "a3" else []
        for each in _CONSUMERS if way == "both" else [way]:
            (consumer, loc), name = _CONSUMERS[each], f'name = "{each}{id}"'
            room = f"size = {reserved}, location = #pto.address_space<{loc}>, auto = true"
            op = f"reserve_buffer {{{name}, {room}}}"
            if consumer != self.kind:
                op = f"import_reserved_buffer {{{name}, peer_func = @k_{self.peer}}}"
            lines.append(f"%{each}{id} = pto.{op} -> i32")
            operands.append(f"{each}_consumer_buf = %{each}{id} : i32")
        sizes = f"id = {id}, dir_mask = {_MASKS[way]}, slot_size = {size}, slot_num = {slots}"
        init = f"{{{sizes}{f', {clauses}' if clauses else ''}}} ({', '.join(operands)})"
        area = f"%gm{id} = pto.addptr %gm, %c{int(id) * 4096} : $gm -> $gm"
        return "; ".join([*lines, area, f"pto.{self.own}_initialize_pipe {init}"])

    def global_ring(self, way, slots, rows, cols):
        view = f"!pto.tensor_view<{rows}x{cols}xf32>"
        sizes = f"dir_mask = {_MASKS[way]}, slot_size = {int(rows) * int(cols) * 4}, slot_num = {slots}"
        return (
            f"%slot = pto.make_tensor_view %gm, shape = [%c{rows}, %c{cols}], "
            f"strides = [%c{cols}, %c1] : {view};"
            f"pto.{self.own}_initialize_pipe {{{sizes}}} (gm_slot_tensor = %slot : {view})"
        )

    def give(self, verb, entry, split, id):
        operand = f"({entry} : ${entry[1:]})" if entry else ""
        name = f"t{verb}_{'to' if verb == 'push' else 'from'}_{self.peer}"
        return f"pto.{name}{operand} {{id = {id or 0}, split = {split}}}"

    def take(self, name, verb, valid, split, id, type):
        is_view = type.startswith("view ")
        spelled = f"!pto.tensor_view<{type[5:]}xf32>" if is_view else tile_type(type)
        op = f"t{verb}_{'to' if verb == 'alloc' else 'from'}_{self.peer}{valid or ''}"
        text = (
            f"{name} = pto.{op} {{id = {id or 0}, split = {split}}} -> {spelled}; let {name} like {spelled}"
        )
        if is_view:
            sizes, window = (
                ", ".join(f"%c{size}" for size in type[5:].split("x")),
                spelled.replace("pto.", "pto.partition_"),
            )
            text += f"; {name}_w = pto.partition_view {name}, offsets = [%c0, %c0], sizes = [{sizes}]"
            text += f" : {spelled} -> {window}; let {name}_w like {window}"
        return text

    def product(self, name, row, valid):
        rows, cols = (valid or "16x16").split("x")
        return self(
            f"{name}_a = tile mat, 16x16xf32, valid={rows}x16, nz; load {name}_a {rows}x16 at {row}x0;"
            f"{name}_b = tile mat, 16x16xf32, valid=16x{cols}, nz; load {name}_b 16x{cols} strides 16x1;"
            f"{name}_l = tile left, 16x16xf32, valid={rows}x16, LEFT; tmov {name}_a -> {name}_l;"
            f"{name}_r = tile right, 16x16xf32, valid=16x{cols}, zn; tmov {name}_b -> {name}_r;"
            f"{name} = tile acc, 16x16xf32, valid={rows}x{cols}, acc_nz; tmatmul {name}_l, {name}_r -> {name}"
        )

    def transfer(self, verb, tile, window):
        name = f"%w{next(self.numbers)}"
        if verb == "load":
            return f"{name} = window %src {window}; tload {name} -> {tile}"
        return f"{name} = window %dst {window}; tstore {tile} -> {name}"

    def repeat(self, trips):
        head = f"scf.for %trip = %c0 to {trips} step %c1 {{; %row = arith.muli %trip, %c16 : index"
        return f"{head}; %mine = arith.addi %row, %half : index" if self.kind == "vector" else head

    def statement(self, line):
        for pattern, expand in (
            (rf"ring (\w+) (\d+)x(\d+)(?: in (\d+))?{_ID}(?: \{{(.*)\}})?", self.ring),
            (r"global (\w+) (\d+) (\d+)x(\d+)", self.global_ring),
            (rf"(push|free)(?: (%\w+))? (\d){_ID}", self.give),
            (rf"(%\w+) = (pop|alloc)(?: (\(.*\)))? (\d){_ID} (.*)", self.take),
            (r"(%\w+) = product (\S+)(?: (\S+))?", self.product),
            (r"(load|store) (%\w+) (.*)", self.transfer),
            (r"repeat (\S+) \{", self.repeat),
        ):
            if found := re.fullmatch(pattern, line):
                return expand(*found.groups())
        return line.replace("LEFT", "zz" if self.arch == "a3" else "nz")

    def __call__(self, body):
        return "; ".join(self.statement(line.strip()) for line in re.split(r"[;\n]", body))

    def body(self, text):
        """An unused query of the lane is left in, as it counts for nothing."""
        lane = f"{_LANE}; %half = arith.muli %lane, %c8 : index; " if self.kind == "vector" else ""
        return lane + self(text)


def text_of(source, way="entry"):
    """Return the IR and the arch. The bodies are joined by an `entry`, their `names` or `sections`."""
    arch = "a5" if source.lstrip().startswith("a5") else "a3"
    shared, *bodies = re.split(r"\b(?:cube|vector):", re.sub(r"^\s*a[35]", "", source))
    if not bodies:
        return function(_Side("vector", arch).body(shared), ARGS, "@k"), arch
    sides = {kind: _Side(kind, arch) for kind in _SHORT}
    if way == "sections":
        parts = (
            f"pto.section.{kind} {{; {sides[kind].body(body)}; }}"
            for kind, body in zip(sides, bodies, strict=True)
        )
        return function("; ".join([shared, *parts]), ARGS, "@k"), arch
    visibility = "private " * (way == "entry")
    functions = [
        function(
            side.body(f"{shared}; {body}"),
            ARGS,
            f"{visibility}@k_{side.own}",
            f"pto.kernel_kind = #pto.kernel_kind<{kind}>",
        )
        for (kind, side), body in zip(sides.items(), bodies, strict=True)
    ]
    calls = (
        f"func.call @k_{short}(%src, %dst, %gm, %sig, %ffts, %n) : {_POINTERS}" for short in _SHORT.values()
    )
    entry = [function("; ".join(calls), ARGS, "@k", "pto.entry")] * (way == "entry")
    return "\n".join([*entry, *functions]), arch


def spanning(source, way="entry"):
    return parse(*text_of(source, way))

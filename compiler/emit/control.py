"""Branches, loops, calls and barriers. A value that control flow merges is a row of variables."""

from collections.abc import Sequence

from compiler.emit.cpp import Quantity, text, value_type
from compiler.emit.scalar import signed, wrapped
from compiler.emit.tiles import bind
from compiler.emit.writer import Emitter, TileRef, ViewRef, Writer
from compiler.windows import RANK
from ptoir.ir import Block, Op, Value
from ptoir.types import Pointer, Scalar, Tile, Type, View

GUARDS = {"vector": "__DAV_VEC__", "cube": "__DAV_CUBE__"}


def _part_types(type: Type) -> list[str]:
    if isinstance(type, Tile):
        return ["int64_t"] * 5
    if isinstance(type, View):
        return [value_type(Pointer(type.element)), *["int64_t"] * 2 * RANK]
    assert isinstance(type, Scalar | Pointer)
    return [value_type(type)]


def _parts(writer: Writer, value: Value) -> tuple[Quantity, ...]:
    if isinstance(value.type, Tile):
        tile = writer.tiles[value]
        return tile.address, *tile.valid, tile.pitch, tile.identity
    if isinstance(value.type, View):
        view = writer.views[value]
        return view.pointer, *view.sizes, *view.strides
    return (writer[value],)


def address_in(writer: Writer, value: Value) -> Quantity:
    """Return where a tile or a view starts, or else the pointer or the number itself."""
    return _parts(writer, value)[0]


def _assemble(writer: Writer, value: Value, parts: Sequence[str]) -> None:
    if isinstance(value.type, Tile):
        address, rows, cols, pitch, identity = parts
        bind(writer, value, TileRef(value.type, address, (rows, cols), pitch, identity))
    elif isinstance(value.type, View):
        writer.views[value] = ViewRef(parts[0], tuple(parts[1 : 1 + RANK]), tuple(parts[1 + RANK :]))
    else:
        (writer.expressions[value],) = parts


class Slots:
    """The variables through which values cross the border of a region."""

    def __init__(self, writer: Writer, values: Sequence[Value]) -> None:
        self._writer = writer
        self._names = [[writer.variable(type) for type in _part_types(value.type)] for value in values]

    def store(self, values: Sequence[Value]) -> None:
        moves = [
            (type, name, part)
            for value, names in zip(values, self._names, strict=True)
            for type, name, part in zip(
                _part_types(value.type), names, _parts(self._writer, value), strict=True
            )
            if name != part
        ]
        # A loop may permute what it carries, so a slot is read before any is written.
        own = {name for names in self._names for name in names}
        ready = [
            (name, self._writer.variable(type, part) if part in own else part) for type, name, part in moves
        ]
        for name, part in ready:
            self._writer.line(f"{name} = {text(part)};")

    def load(self, values: Sequence[Value]) -> None:
        for value, names in zip(values, self._names, strict=True):
            _assemble(self._writer, value, names)


def _run(writer: Writer, block: Block, exit: Slots) -> None:
    writer.emit(block.ops[:-1])
    exit.store(block.ops[-1].all("values"))


def _if(writer: Writer, op: Op) -> None:
    results = Slots(writer, op.results)
    then, otherwise = op.regions
    with writer.scope(f"if ({writer[op['condition']]})"):
        _run(writer, then, results)
    if op.results or len(otherwise.ops) > 1:
        with writer.scope("else"):
            _run(writer, otherwise, results)
    results.load(op.results)


def _for(writer: Writer, op: Op) -> None:
    (body,) = op.regions
    carried = Slots(writer, op.results)
    carried.store(op.all("init"))
    lower, upper, step = (signed(writer, op[role]) for role in ("lower", "upper", "step"))
    counter = writer.fresh()
    advance = f"++{counter}"
    if writer.flow.constant(op["step"]) != 1:
        # The last step stops at the bound, since it could pass the largest integer.
        left = f"uint64_t({upper}) - uint64_t({counter})"
        advance = f"{counter} = {left} > uint64_t({step}) ? {counter} + {step} : {upper}"
    with writer.scope(f"for (int64_t {counter} = {lower}; {counter} < {upper}; {advance})"):
        type = body.args[0].scalar
        writer.expressions[body.args[0]] = counter if type.bits == 64 else wrapped(counter, type)
        carried.load(body.args[1:])
        _run(writer, body, carried)
    carried.load(op.results)


def _while(writer: Writer, op: Op) -> None:
    before, after = op.regions
    carried, forwarded = Slots(writer, before.args), Slots(writer, op.results)
    carried.store(op.operands)
    with writer.scope("while (true)"):
        with writer.scope():
            carried.load(before.args)
            _run(writer, before, forwarded)
            writer.line(f"if (!{writer[before.ops[-1]['condition']]}) break;")
        forwarded.load(after.args)
        _run(writer, after, carried)
    forwarded.load(op.results)


def open_guard(writer: Writer, kind: str) -> None:
    writer.line(f"#if defined({GUARDS[kind]})")
    if kind == "vector":
        writer.call("set_mask_norm", ())
        writer.call("set_vector_mask", (-1, -1))


def _section(writer: Writer, op: Op) -> None:
    open_guard(writer, op.name.removeprefix("pto.section."))
    with writer.scope():
        writer.emit(op.regions[0].ops)
    writer.line("#endif")


def _barrier(writer: Writer, op: Op) -> None:
    writer.call("pipe_barrier", (op.attrs["pipe"],))


def _invalidate(writer: Writer, op: Op) -> None:
    if (source := op.get("src")) is None:
        writer.call("dcci", ("(__gm__ void*)0", "cache_line_t::ENTIRE_DATA_CACHE"))
    else:
        writer.call(
            "dcci", (f"(__gm__ void*){address_in(writer, source)}", "cache_line_t::SINGLE_CACHE_LINE")
        )


def _fence(writer: Writer, op: Op) -> None:
    writer.call("pipe_barrier", ("PIPE_ALL",))
    if op.attrs.get("scope") != "local_memory":
        writer.call("dsb", ("DSB_DDR",))


EMITTERS: dict[str, Emitter] = {
    "scf.if": _if,
    "scf.for": _for,
    "scf.while": _while,
    "pto.section.cube": _section,
    "pto.section.vector": _section,
    "pto.barrier": _barrier,
    "pto.cmo.cacheinvalid": _invalidate,
    "pto.fence.barrier_all": _fence,
}

"""Gathers, scatters and sorts, whose forms differ in their template arguments."""

from compiler.emit.tiles import name_of, type_of
from compiler.emit.vector import call_plainly, compare_mode
from compiler.emit.writer import Emitter, Writer
from ptoir.ir import Op


def _pattern(writer: Writer, op: Op, axis: str) -> list[str]:
    return [f"{writer.surface.scope}MaskPattern::{op.attrs['maskPattern']}", *[axis] * ("axis" in op.attrs)]


def _gather_matches(writer: Writer, op: Op) -> None:
    last = ("tmp", "count") if writer.surface.is_explicit else ("count", "tmp")
    tiles = [op[role] for role in ("dst", "src", *last)]
    template = [*(type_of(writer, tile) for tile in tiles), compare_mode(op)]
    arguments = [name_of(writer, tile) for tile in tiles]
    arguments.insert(2, writer[op["scalar"]])
    (arguments if writer.surface.is_explicit else template).append(str(op.attrs.get("offset", 0)))
    writer.call("TGATHER", arguments, template)


def _gather(writer: Writer, op: Op) -> None:
    if "count" in op.roles:
        _gather_matches(writer, op)
    elif "maskPattern" in op.attrs:
        types = [type_of(writer, op[role]) for role in ("dst", "src")]
        call_plainly(writer, op, [*types, *_pattern(writer, op, "GatherAxis::GATHER_COL")])
    else:
        call_plainly(writer, op)


def _scatter(writer: Writer, op: Op) -> None:
    is_patterned = "maskPattern" in op.attrs
    call_plainly(writer, op, _pattern(writer, op, "ScatterAxis::SCATTER_COL") if is_patterned else ())


def _merge(writer: Writer, op: Op) -> None:
    tiles = (op["dst"], *op.all("tmp"), *op.all("src"))
    target, *others = (name_of(writer, tile) for tile in tiles)
    if "block_len" in op.roles:
        writer.call("TMRGSORT", (target, others[-1], writer[op["block_len"]]))
    else:
        stops = "true" if op.attrs.get("exhausted") else "false"
        template = [*(type_of(writer, tile) for tile in tiles), stops]
        writer.call("TMRGSORT", (target, writer[op["executed"]], *others), template)


EMITTERS: dict[str, Emitter] = {
    **{f"pto.{name}": call_plainly for name in ("ttrans", "tconcat", "tgatherb", "tsort32")},
    "pto.tgather": _gather,
    "pto.tscatter": _scatter,
    "pto.tmrgsort": _merge,
}

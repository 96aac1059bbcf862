"""Simplifying single ops, and the types and details of a whole function."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit import transfers
from ptofuzz.programs.edit.editor import Editor, with_attrs, with_operands
from ptofuzz.programs.edit.flow import ALLOCATIONS, SYNC, TILE_VIEWS, Flow, inputs, is_data, is_tile
from ptofuzz.programs.edit.retype import map_tiles, transposed, with_element, with_tile_fields
from ptofuzz.programs.edit.storage import give_addresses
from ptofuzz.programs.edit.tensors import tensors
from ptofuzz.programs.traits import ELEMENTS, EXTRAS, OPTIONS, is_binary
from ptofuzz.reduce.moves import Move, Reducible, short
from ptofuzz.reduce.passes.views import make_plain
from ptoir.dialect import OPS
from ptoir.ir import Block, Function, Op, Value, make_op
from ptoir.op_table import PLAINER_OPS, USAGE
from ptoir.types import LOCS, Scalar, Tile
from reference.geometry.tiles import is_boxed, layout

_TRIED_ELEMENTS = 7
_TIED_OPERANDS = {"pre_quant": {"payload": None}, "pre_relu": {"slope": None, "clip": None}}


def drop_details(reducible: Reducible) -> Iterator[Move]:
    flow, function = reducible.flow, reducible.flow.function
    if function.kernel_kind and not reducible.is_end:
        yield reducible.move("without kernel_kind", lambda: replace(function, kernel_kind=None))
    if function.is_entry:
        yield reducible.move("without pto.entry", lambda: replace(function, is_entry=False))
    if function.result_types:
        yield reducible.move("without returned values", partial(_without_results, function))
    if any("addr" in op.roles or "base" in op.attrs for op in flow.ops):
        yield reducible.edit("without addr", _drop_addresses)
    if sync := flow.named(*SYNC):
        yield reducible.drop("without flags and barriers", sync)
    if any(tile.pad != "null" for tile in flow.tiles):
        yield reducible.move("without pad", partial(with_tile_fields, flow, LOCS, pad="null"))
    for loc in sorted({tile.loc for tile in flow.tiles if tile.compact}):
        yield reducible.move(f"{loc} without compact", partial(with_tile_fields, flow, [loc], compact=0))


def place_tiles(reducible: Reducible) -> Iterator[Move]:
    """Take the planner out of play. This is no reduction, but shows whether the planner matters."""
    yield reducible.edit("each tile at an address of its own", give_addresses)


def _without_results(function: Function) -> Function:
    *ops, last = function.body.ops
    body = Block((*ops, with_operands(last, values=None)), function.args)
    return replace(function, body=body, result_types=())


def _drop_addresses(editor: Editor) -> None:
    """Tiles of one type at one address were one tile, and become one."""
    flow = editor.flow
    first: dict[object, Op] = {}
    for op in flow.named("pto.reserve_buffer"):
        editor.replace(op, with_attrs(op, auto=True, base=None))
    for op in flow.named(*ALLOCATIONS):
        editor.update(op, addr=None)
        identity = (op.result.type, flow.numbers(op, "addr", "valid_row", "valid_col"))
        twin = first.setdefault(identity, op)
        if flow.always_precedes(twin, op) and _is_read_first(flow, op.result):
            editor.forward(op.result, twin.result)
        else:
            first[identity] = op


def _is_read_first(flow: Flow, tile: Value) -> bool:
    return any(tile in inputs(op) for op in list(filter(is_data, flow.users[tile]))[:1])


def simplify_types(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    memory = [value.type for value in flow.values if not isinstance(value.type, Scalar)]
    for old in dict.fromkeys(each.element for each in memory):
        for new in ELEMENTS[: min(ELEMENTS.index(old), _TRIED_ELEMENTS)]:
            yield reducible.move(f"{old} -> {new}", partial(_retyped, flow, old, new))
    if flow.tiles and all(tile.loc in ("vec", "mat") and layout(tile) in ("DN", "ZN") for tile in flow.tiles):
        yield reducible.move("rows and columns exchanged, col_major -> row_major", partial(transposed, flow))
    if any(tile.loc == "mat" for tile in flow.tiles):
        yield reducible.move("mat -> vec", partial(map_tiles, flow, _in_vec))
    if any(tile.loc in ("vec", "mat") and is_boxed(tile) for tile in flow.tiles):
        yield reducible.move("boxed -> unboxed", partial(map_tiles, flow, _unboxed))


def _retyped(flow: Flow, old: Scalar, new: Scalar) -> Function:
    """The width of an NZ window depends on its element, so those are made anew."""
    flow = Flow(with_element(flow, old, new))
    boxed = [op for tensor in tensors(flow) if tensor.layout == "nz" for op in tensor.transfers]
    make_plain(boxed, editor := Editor(flow))
    return editor.finish()


def _unboxed(tile: Tile) -> Tile:
    if tile.loc not in ("vec", "mat") or not is_boxed(tile):
        return tile
    return replace(tile, blayout=tile.slayout, slayout="none_box")


def _in_vec(tile: Tile) -> Tile:
    return replace(_unboxed(tile), loc="vec") if tile.loc == "mat" else tile


def forward_operands(reducible: Reducible) -> Iterator[Move]:
    """Use an op's operand in place of what it makes, or one of its operands twice."""
    for op in reversed(reducible.flow.ops):
        made = op.results[:1] or (op.all("dst") if is_data(op) else ())
        for index, source in enumerate(inputs(op) if made and not op.regions else ()):
            if source.type == made[0].type and source is not made[0]:
                words = f"{short(op)} -> its {'source' if op.name in TILE_VIEWS else f'operand {index}'}"
                yield reducible.edit(words, partial(_bypass, op, made[0], source), op)
        if "src1" in op.roles and op["src0"].type == op["src1"].type:
            for role, other in (("src1", "src0"), ("src0", "src1")):
                yield reducible.swap(
                    f"{short(op)} of {other} twice", op, with_operands(op, **{role: op[other]})
                )


def _bypass(op: Op, made: Value, source: Value, editor: Editor) -> None:
    editor.remove(op)
    flow = editor.flow
    if op.results:
        editor.forward(made, source)
        return
    for user in flow.users[made]:
        if flow.order[user] > flow.order[op]:
            operands = tuple(source if operand is made else operand for operand in user.operands)
            editor.replace(user, replace(user, operands=operands))


def simplify_ops(reducible: Reducible) -> Iterator[Move]:
    # One at a time, an op that occurs twice would leave a program with one more kind of op.
    for name, count in Counter(op.name for op in reducible.flow.ops).items():
        alike = reducible.flow.named(name)
        for news in zip(*map(_plainer_ops, alike), strict=False) if count > 1 else ():
            yield reducible.edit(
                f"each {short(alike[0])} -> {short(news[0])}", partial(_swap_all, alike, news)
            )
    for op in reducible.flow.ops:
        for new in _plainer_ops(op):
            yield reducible.swap(f"{short(op)} -> {short(new)}", op, new)
        if OPS[op.name].family in ("reduce", "broadcast"):
            yield reducible.edit(f"{short(op)} -> tadd of unset tiles", partial(_add_unset_tiles, op), op)
        if USAGE[op.name].shapes == "bytes":
            yield reducible.edit(f"{short(op)} -> treshape to the same type", partial(_alias_plainly, op), op)


def _swap_all(ops: Sequence[Op], news: Sequence[Op], editor: Editor) -> None:
    for op, new in zip(ops, news, strict=True):
        editor.replace(op, replace(new, position=op.position))


def _alias_plainly(op: Op, editor: Editor) -> None:
    """Make an alias plain, and each of its uses a store, for a bug that needs only the second name."""
    flow, alias = editor.flow, Value(op["src"].type)
    if valid := flow.valid_shape(op["src"], op):
        editor.replace(op, replace(op, name="pto.treshape", results=(alias,)))
        for user in dict.fromkeys(flow.users[op.result]):
            editor.replace(user, *transfers.store(editor, alias, valid)[1])


def _add_unset_tiles(op: Op, editor: Editor) -> None:
    """Only the element types remain, which is all that a missing check of them needs."""
    *sources, written = (tile.tile.element for tile in (*filter(is_tile, inputs(op)), op["dst"]))
    tiles = [Value(Tile("vec", element, (1, 32), (1, 32))) for element in (sources[0], sources[-1], written)]
    editor.insert_before(op, *(make_op("pto.alloc_tile", [tile]) for tile in tiles))
    add = make_op("pto.tadd", src0=tiles[0], src1=tiles[1], dst=tiles[2])
    editor.replace(op, replace(add, position=op.position))


def _plainer_ops(op: Op) -> Iterator[Op]:
    sources = list(filter(is_tile, inputs(op)))
    if sources and OPS[op.name].family in ("elementwise", "partial", "broadcast") and not is_binary(op):
        yield make_op("pto.tadd", src0=sources[0], src1=sources[0], dst=op["dst"])
    if is_data(op) and USAGE[op.name].shapes == "part":
        yield with_operands(replace(op, name="pto.tmov"))
    for name in PLAINER_OPS.get(op.name, ()):
        if any(not arity and role not in op.roles for role, _, arity in OPS[name].operands):
            continue
        attrs = {key: word for key, word in op.attrs.items() if key in OPS[name].attrs}
        yield with_operands(replace(op, name=name, attrs=attrs))


def drop_extras(reducible: Reducible) -> Iterator[Move]:
    for op in reducible.flow.ops:
        if "addr" in op.roles and op.name in ALLOCATIONS:
            yield reducible.swap(f"{short(op)} at an address of its own", op, with_operands(op, addr=None))
        for key in OPTIONS:
            if key in op.attrs:
                new = with_operands(with_attrs(op, **{key: None}), **_TIED_OPERANDS.get(key, {}))
                yield reducible.swap(f"{short(op)} without {key} = {op.attrs[key]}", op, new)
        for role in EXTRAS:
            if role in op.roles and (role, USAGE[op.name].tmp) != ("tmp", "always"):
                yield reducible.swap(f"{short(op)} without {role}", op, with_operands(op, **{role: None}))
        if op.name == "pto.subview" and "valid_row" in op.roles:
            new = with_operands(op, valid_row=None, valid_col=None)
            yield reducible.swap("subview without valid operands", op, new)

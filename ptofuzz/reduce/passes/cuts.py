"""Cutting ops out of the data flow, with plain loads for what came before and stores for what follows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit import transfers
from ptofuzz.programs.edit.dead_code import has_effect, is_output
from ptofuzz.programs.edit.editor import with_operands
from ptofuzz.programs.edit.flags import by_flag
from ptofuzz.programs.edit.flow import (
    SUB_TILES,
    SYNC,
    TERMINATORS,
    TILE_VIEWS,
    UPDATES,
    inputs,
    is_data,
    is_tile,
)
from ptofuzz.programs.traits import PLUMBING, SCAFFOLDING
from ptofuzz.reduce.moves import FeedingEditor, Move, Reducible, is_unused, short
from ptofuzz.reduce.observe import Watch
from ptoir.dialect import OPS
from ptoir.ir import Op, Value
from ptoir.op_table.columns import WRITTEN_ROLES
from ptoir.types import Scalar, Tile


def _fresh_tile(editor: FeedingEditor, like: Value, before: Op, of_type: Tile | None = None) -> Value:
    """Return a tile with storage of its own, or the same one if its valid shape is not in the text."""
    valid = editor.flow.valid_shape(like, before)
    tile = of_type or like.tile
    if valid is None or not transfers.can_load(tile):
        return like
    op = transfers.allocation(editor, tile, valid)
    editor.insert_before(before, op)
    return op.result


def _load(editor: FeedingEditor, tile: Value, like: Value, before: Op, watched: Op | None = None) -> bool:
    """Fill a tile with what another held before an op."""
    valid = editor.flow.valid_shape(like, before)
    if valid is None or not transfers.can_load(tile.tile):
        return False
    pointer, ops = transfers.load(editor, tile, valid)
    editor.insert_before(before, *ops)
    editor.feeds[pointer.name] = Watch(editor.flow, like, watched or before)
    return True


def _store(editor: FeedingEditor, value: Value, like: Value, after: Op) -> None:
    if isinstance(value.type, Scalar):
        editor.insert_after(after, *transfers.store_scalar(editor, value)[1])
    elif is_tile(value) and transfers.can_store(value.tile):
        valid = editor.flow.valid_shape(like, after)
        if valid:
            editor.insert_after(after, *transfers.store(editor, value, valid)[1])


def _only(reducible: Reducible, words: str, op: Op, change: Callable[..., bool | None]) -> Move:
    """Return the move that makes a change, and keeps only an op, the new stores and their needs."""

    def is_kept(each: Op) -> bool:
        return each.position == op.position or (each.position is None and is_output(each))

    return reducible.edit(words, partial(change, op), op, is_kept)


def _workers(reducible: Reducible) -> list[Op]:
    """Return the ops that may have the bug, the less ordinary first."""
    ops = [op for op in reducible.flow.ops if op.name not in SCAFFOLDING and op.name not in SYNC]
    return sorted(ops, key=lambda op: (not is_data(op), op.name in PLUMBING))


def _one_of_each(ops: list[Op]) -> list[Op]:
    """Drop repeats, since large kernels repeat themselves and an op fails like its twins."""
    first: dict[object, Op] = {}
    for op in ops:
        first.setdefault((op.name, repr(op.attrs), *(value.type for value in op.operands)), op)
    return list(first.values())


def keep_one_op(reducible: Reducible) -> Iterator[Move]:
    for op in _one_of_each(_workers(reducible)):
        if is_data(op):
            yield _only(reducible, f"only {short(op)}", op, _isolated)


def keep_one_scalar_op(reducible: Reducible) -> Iterator[Move]:
    for op in _one_of_each(_workers(reducible)):
        if OPS[op.name].family == "scalar":
            yield _only(reducible, f"only {op.name}, on arguments", op, _on_arguments)


def _on_arguments(op: Op, editor: FeedingEditor) -> None:
    editor.replace(op, replace(op, operands=tuple(editor.argument_for(each, op) for each in op.operands)))
    _store(editor, op.result, op.result, op)


def _isolated(op: Op, editor: FeedingEditor) -> None:
    read = {tile: _fresh_tile(editor, tile, op) for tile in filter(is_tile, inputs(op))}
    for tile, fresh in read.items():
        _load(editor, fresh, tile, op)
    operands = {role: [read.get(value, value) for value in op.all(role)] for role in op.roles}
    written = {
        role: _fresh_tile(editor, op[role], op) for role in WRITTEN_ROLES if any(map(is_tile, op.all(role)))
    }
    editor.update(op, **(operands | written))
    if "dst" in written:
        if op.name in UPDATES:
            _load(editor, written["dst"], op["dst"], op)
        _store(editor, written["dst"], op["dst"], op)
    if "dst_indices" in written:
        _store(editor, written["dst_indices"], op["dst_indices"], op)
    for result in op.results:
        _store(editor, result, result, op)


def keep_one_op_with_its_views(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    for op in _workers(reducible):
        if op.name in TILE_VIEWS:
            yield _only(reducible, f"only {short(op)}", op, _isolated)
            if op.name in SUB_TILES and _plain(op.result.tile) != op.result.tile:
                words = f"only {short(op)}, of a row-major vec tile"
                yield _only(reducible, words, op, _plain_sub_tile_alone)
        elif is_data(op) and any(len(flow.lineage(tile)) > 1 for tile in filter(is_tile, op.operands)):
            yield _only(reducible, f"only {short(op)} and its views", op, _with_views)


def _plain(tile: Tile) -> Tile:
    return Tile("vec", tile.element, tile.shape, tile.valid)


def _plain_sub_tile_alone(op: Op, editor: FeedingEditor) -> bool:
    """Cut a sub-tile out of a cube kernel as a vec tile, which no smaller step can make it."""
    parent = _fresh_tile(editor, op["src"], op, _plain(op["src"].tile))
    if parent is op["src"]:
        return False
    result = Value(_plain(op.result.tile))
    _load(editor, parent, op["src"], op)
    editor.insert_before(op, replace(with_operands(op, src=parent), results=(result,)))
    editor.replace(op, replace(op, position=None))
    _store(editor, result, op.result, op)
    return True


def _with_views(op: Op, editor: FeedingEditor) -> None:
    for root in filter(is_tile, dict.fromkeys(map(editor.flow.root, op.operands))):
        if root is not op.get("dst") or op.name in UPDATES or root in map(editor.flow.root, inputs(op)):
            _load(editor, root, root, op)
    if "dst" in op.roles and is_tile(written := editor.flow.root(op["dst"])):
        _store(editor, written, written, op)


def keep_one_output(reducible: Reducible) -> Iterator[Move]:
    function = reducible.flow.function
    yield Move("without unused ops", lambda: reducible.draft(function, has_effect))
    for op in filter(reducible.is_kept, reducible.flow.ops):
        if op.name not in (*SYNC, *TERMINATORS):
            yield _only(reducible, f"only what {short(op)} needs", op, lambda op, editor: None)


def drop_tails(reducible: Reducible) -> Iterator[Move]:
    for op in _workers(reducible):
        if not is_output(op):
            yield _only(reducible, f"nothing after {short(op)}", op, _stored)


def _stored(op: Op, editor: FeedingEditor) -> None:
    for value in (*op.all("dst"), *op.all("dst_indices"), *op.results):
        _store(editor, value, value, op)


def load_instead(reducible: Reducible) -> Iterator[Move]:
    for op in reversed(reducible.flow.ops):
        if any(map(is_tile, op.all("dst"))):
            yield reducible.edit(f"{short(op)} -> a plain load", partial(_loaded, op), op)


def detach_views(reducible: Reducible) -> Iterator[Move]:
    for op in reversed(reducible.flow.named(*TILE_VIEWS)):
        yield reducible.edit(f"{short(op)} -> a tile of its own", partial(_detached, op), op)


def _loaded(op: Op, editor: FeedingEditor) -> bool:
    editor.remove(op)
    return _load(editor, op["dst"], op["dst"], op, editor.flow.following(op))


def _detached(op: Op, editor: FeedingEditor) -> bool:
    editor.remove(op)
    editor.forward(op.result, own := _fresh_tile(editor, op.result, op))
    return own is not op.result and _load(editor, own, op.result, op, editor.flow.following(op))


def drop_ops(reducible: Reducible) -> Iterator[Move]:
    """Drop halves of the ops, then quarters, and so on down to single ops."""
    flow = reducible.flow
    ops = [op for op in flow.ops if op.name not in TERMINATORS and is_unused(flow, op)]
    size = len(ops) // 2
    while size > 2:
        for start in range(0, len(ops), size):
            yield reducible.drop(f"without {size} ops", ops[start : start + size], ops[start])
        size //= 2
    for uses in by_flag(ops).values():
        yield reducible.drop("without a flag", uses, uses[0])
    for op in reversed(ops):
        yield reducible.drop(f"without {short(op)}", [op], op)
    for op in _workers(reducible):
        yield _only(reducible, f"only {short(op)}, on unset tiles", op, _bare)


def _bare(op: Op, editor: FeedingEditor) -> None:
    """Drop every other write, which is enough for a failure that the compiler shows by itself."""
    editor.remove(*(each for each in editor.flow.ops if "dst" in each.roles and each is not op))

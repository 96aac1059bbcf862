"""One op of a program as a program of its own, with or without the data that it works on."""

from dataclasses import replace

from ptofuzz.programs.edit import transfers
from ptofuzz.programs.edit.dead_code import without_unused_arguments
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import UPDATES, Flow, Number, inputs, is_tile, results_in_memory
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.types import FP4_PAIRS, Arch, MultiTile, Scalar, Tile
from reference.geometry.tiles import layout
from reference.rules.facts import Facts
from reference.rules.tiles import VALID_ROLES

_COPIED = (
    *("arith.constant", "arith.constant.dense", "pto.make_tensor_view", "pto.partition_view"),
    *("pto.alloc_multi_tile", "pto.declare_local_array", "pto.declare_struct", "pto.declare_eventid_array"),
)
"""The ops that make an operand from little else, and whose own operands and attributes matter to its user."""


def subject(excerpt: Module) -> Op:
    """Return the op that an excerpt is about. It stands last before the `return`."""
    return excerpt.functions[0].body.ops[-2]


def excerpt(op: Op, facts: Facts) -> Module:
    """Return an op without regions, after the few that give it operands like its own, but no address."""
    editor = Editor(Flow(Function("variant", Block((end := make_op("func.return"),)), is_entry=True)))

    def copy_op(original: Op) -> Op:
        kept = [pair for pair in zip(original.roles, original.operands, strict=True) if pair[0] != "addr"]
        operands, results = tuple(copy(value) for _, value in kept), [Value(r.type) for r in original.results]
        made = Op(original.name, operands, tuple(role for role, _ in kept), tuple(results), original.attrs)
        editor.insert_before(end, made)
        return made

    def copy(value: Value) -> Value:
        """Each use gets a value of its own, so that a change to one leaves the others."""
        if isinstance(value.type, Tile):
            editor.insert_before(
                end, made := transfers.allocation(editor, value.type, _valid_sizes(value, facts))
            )
            return made.result
        maker = facts.definitions.get(value)
        return copy_op(maker).result if maker and maker.name in _COPIED else editor.argument(value.type, "x")

    copy_op(op)
    return Module((editor.finish(),), facts.arch)


def _valid_sizes(value: Value, facts: Facts) -> list[Number]:
    """Return a tile's valid shape, with the whole of each axis whose size the text does not give."""
    tile, maker = value.tile, facts.made_by(value, "pto.alloc_tile")
    given = [facts.constant(maker.get(role)) if maker else None for role in VALID_ROLES]
    return [
        next(size for size in sizes if size is not None)
        for sizes in zip(tile.valid, given, tile.shape, strict=True)
    ]


def trimmed(function: Function, arch: Arch) -> Module:
    """Return an excerpt without what its op no longer uses, and with a name for each argument."""
    *makers, op, end = function.body.ops
    used, kept = set(op.operands), [end, op]
    for maker in reversed(makers):
        if used.intersection(maker.results):
            used.update(maker.operands)
            kept.append(maker)
    function = without_unused_arguments(replace(function, body=Block(tuple(reversed(kept)), function.args)))
    editor = Editor(Flow(replace(function, body=Block(function.body.ops))))
    for old in function.args:
        editor.forward(old, editor.argument(old.type, "x"))
    return Module((editor.finish(),), arch)


def _is_plain(tile: Tile, *, is_store: bool) -> bool:
    """Whether one transfer serves it, and is not of a kind on which ptoas 0.60 always fails."""
    needs_nz_view = layout(tile) == "NZ" and (tile.loc == "vec" or (tile.loc == "mat" and is_store))
    is_possible = transfers.can_store(tile) if is_store else transfers.can_load(tile)
    return is_possible and not needs_nz_view and tile.element not in FP4_PAIRS


def with_data(module: Module) -> Module:
    """Return an excerpt that loads what its op reads and stores what it gives, where one transfer can."""
    (function,), op = module.functions, subject(module)
    editor, facts = Editor(Flow(function)), Facts(function, module)
    for value in dict.fromkeys((*inputs(op), *(op.all("dst") if op.name in UPDATES else ()))):
        if is_tile(value) and _is_plain(value.tile, is_store=False):
            editor.insert_before(op, *transfers.load(editor, value, _valid_sizes(value, facts))[1])
    for value in dict.fromkeys((*results_in_memory(op), *op.results)):
        if isinstance(value.type, MultiTile):
            slot = make_op("pto.multi_tile_get", [Value(value.type.slot)], src=value, slot=editor.index(0))
            editor.insert_after(op, slot)
            value = slot.result
        if is_tile(value) and _is_plain(value.tile, is_store=True):
            editor.insert_after(op, *transfers.store(editor, value, _valid_sizes(value, facts))[1])
        elif isinstance(value.type, Scalar):
            editor.insert_after(op, *transfers.store_scalar(editor, value)[1])
    return replace(module, functions=(editor.finish(),))

"""Writing out what a program may leave to the compiler: scratch tiles, and the core of each op."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import cast

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import Flow, is_data, is_tile
from ptofuzz.programs.edit.storage import with_addresses
from ptofuzz.programs.generate.scratch import scratch_type
from ptoir.cores import SECTIONS, Kind, kind_of
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.op_table import NEEDS_TMP, USAGE
from ptoir.query import fingerprint, uses_addresses
from ptoir.rewrite import map_functions

_SERVED = {"pto.tgather": "indices"} | {
    f"pto.t{name}": "dst" for name in ("mrgsort", "xor", "xors", "pow", "pows")
}
"""The operand that a tmp must suit, where that is not the first source."""


def with_tmps(module: Module, also: Collection[str] = (), *, states_sizes: bool = False) -> Module | None:
    """Give a `tmp` to each op that needs one, and to those named in `also`. None if no op lacks one.

    With `states_sizes`, the tiles of those ops also get their constant valid sizes in their types.
    """

    def lacks(op: Op) -> bool:
        if op.name in ("pto.tpow", "pto.tpows") and not op["dst"].tile.element.is_float:
            return False  # ptoas refuses a tmp there.
        return "tmp" not in op.roles and USAGE[op.name].tmp != "none" and op.name in {*NEEDS_TMP, *also}

    def completed(function: Function) -> Function:
        if states_sizes:
            function = _with_sizes_stated(function, [op for op in function.body.walk() if lacks(op)])
        editor = Editor(Flow(function))
        for op in filter(lacks, editor.flow.ops):
            editor.insert_before(op, allocation := _scratch_for(op, editor))
            editor.update(op, tmp=allocation.result)
        return with_addresses(editor.finish()) if uses_addresses(module) else editor.finish()

    return map_functions(module, completed) if any(map(lacks, module.walk())) else None


def _with_sizes_stated(function: Function, ops: list[Op]) -> Function:
    editor = Editor(flow := Flow(function))
    for tile in dict.fromkeys(value for op in ops for value in op.operands if is_tile(value)):
        origin = flow.definition.get(tile)
        # Any other user may resize the tile, or hand its type on.
        is_free = all(is_data(user) or user.name == "pto.subview" for user in flow.users[tile])
        if origin and origin.name == "pto.alloc_tile" and is_free:
            sizes = flow.valid_shape(tile, origin) or ()
            if sizes and all(isinstance(size, int) for size in sizes):
                editor.update(origin, valid_row=None, valid_col=None)
                editor.retype(tile, replace(tile.tile, valid=cast(tuple[int, int], sizes)))
    return editor.finish()


def _scratch_for(op: Op, editor: Editor) -> Op:
    role = _SERVED.get(op.name, "src0")
    served = op.get(role) or op.get("src") or next(filter(is_tile, op.operands))
    tile, sizes = scratch_type(op.name, served.tile), editor.flow.valid_shape(served, op)
    if sizes is None:
        return make_op("pto.alloc_tile", [Value(replace(tile, valid=tile.shape), "tmp")])
    rows, cols = (
        editor.index(size) if shown is None else None for size, shown in zip(sizes, tile.valid, strict=True)
    )
    return make_op("pto.alloc_tile", [Value(tile, "tmp")], valid_row=rows, valid_col=cols)


def with_cores(module: Module) -> Module | None:
    """Give each function its `kernel_kind`, or sections if it needs both cores. None if all say theirs."""
    stated = map_functions(module, _with_core)
    return None if fingerprint(stated) == fingerprint(module) else stated


def _with_core(function: Function) -> Function:
    uncovered = list(_uncovered(function.body))
    if function.kernel_kind or not any(
        is_data(op) or USAGE[op.name].effect == "synchronizes" for op in uncovered
    ):
        return function
    cores = set(filter(None, map(_core_of, function.body.walk())))
    if len(cores) < 2 and len(uncovered) == len(list(function.body.walk())):
        return replace(function, kernel_kind="cube" if "cube" in cores else "vector")
    return replace(function, body=_in_sections(function.body))


def _uncovered(block: Block) -> Iterator[Op]:
    for op in block.ops:
        if USAGE[op.name].effect != "encloses":
            yield op
            for region in op.regions:
                yield from _uncovered(region)


def _in_sections(block: Block) -> Block:
    """Put each op in a section. One that both cores could run goes with the op before it."""
    ops, core = [], "vector"
    for op in block.ops:
        core = _core_of(op) or core
        if USAGE[op.name].effect == "encloses":
            ops.append(op)
        elif op.regions:
            ops.append(replace(op, regions=tuple(map(_in_sections, op.regions))))
        elif not op.results and (is_data(op) or USAGE[op.name].effect == "synchronizes"):
            ops.append(make_op(f"pto.section.{core}", regions=[Block((op,))]))
        else:
            ops.append(op)
    return Block(tuple(ops), block.args)


def _core_of(op: Op) -> Kind | None:
    return SECTIONS.get(op.name) or kind_of(op)

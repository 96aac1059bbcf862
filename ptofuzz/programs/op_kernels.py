"""The plainest kernel for each computing op and element type. The reference's rules say which exist."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product

from ptofuzz.programs.edit import transfers
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import UPDATES, Flow, is_tile
from ptofuzz.programs.edit.retype import TILE_ELEMENTS
from ptofuzz.programs.op_operands import (
    BLOCK_LENGTH,
    QUANTIZING_FORMS,
    SIDE,
    Types,
    quantizing_attrs,
    square,
    vector_forms,
)
from ptofuzz.programs.tile_types import extents, product_tiles
from ptoir.dialect import FLOAT_BINARY, INT_BINARY, OPS
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.op_table.columns import WRITTEN_ROLES
from ptoir.types import BF16, F16, F32, I8, I32, I64, INDEX, UI32, Arch, Scalar, Tile, View, element_of
from reference.rules import check
from reference.rules.dtypes import SUPPORT
from reference.rules.precision import fused_lowering
from reference.rules.sort import PAIR
from reference.rules.vector import data_element

_ARITHMETIC = {INT_BINARY: (INDEX, I64, I32), (*FLOAT_BINARY, "negf"): (F32,)}
PROBED_OPS = (
    *(name for name in SUPPORT if name not in fused_lowering.ops),
    "pto.tmov",
    "pto.tcvt",
    "pto.tmatmul",
    *QUANTIZING_FORMS,
    *(f"arith.{op}" for ops in _ARITHMETIC for op in ops),
)


def probe_name(op: Op, arch: Arch) -> str:
    """Name an op with the element types that it reads and writes, as in `pto.tcvt f32 f16 a3`."""
    if op.name in SUPPORT:
        return f"{op.name} {data_element(op).name} {arch}"
    tiles = [
        each
        for each, role in zip(op.operands, op.roles, strict=True)
        if is_tile(each) and "group" not in role
    ]
    ends = tiles or op.operands
    elements = dict.fromkeys(element_of(value.type).name for value in (*ends[:1], *ends[-1:]))
    return " ".join((op.name, *elements, arch))


@cache
def op_kernels(arch: Arch) -> dict[str, Module]:
    """Return every probe of an arch, by its `probe_name`."""
    return {probe_name(op, arch): module for name in PROBED_OPS for op, module in _kernels(name, arch)}


def _kernels(name: str, arch: Arch) -> Iterator[tuple[Op, Module]]:
    for ways in _operand_types(name, arch):
        tried = (_kernel(name, types, arch) for types in ways)
        if found := next((each for each in tried if not check(each[1], external=True)), None):
            yield found


def _operand_types(name: str, arch: Arch) -> Iterator[Iterable[Types]]:
    """For each choice of element types, the operands to try until the rules allow them."""
    roles = [each for each in OPS[name].operands if not each.arity]
    if name == "pto.tmatmul":
        yield from ([product_tiles(element, SIDE, arch)] for element in (F16, BF16, F32, I8))
    elif name in QUANTIZING_FORMS:
        yield from ([types] for types in QUANTIZING_FORMS[name])
    elif name.startswith("arith."):
        scalars = next(types for ops, types in _ARITHMETIC.items() if name.removeprefix("arith.") in ops)
        yield from ([{each.role: scalar for each in roles}] for scalar in scalars)
    elif name in SUPPORT:
        yield from (vector_forms(name, each) for each in TILE_ELEMENTS if each in SUPPORT[name][arch].plain)
    else:
        pairs = [(a, b) for a, b in product(TILE_ELEMENTS, repeat=2) if a == b or name == "pto.tcvt"]
        yield from ([{"src": square(source), "dst": square(result)}] for source, result in pairs)


def _kernel(name: str, types: Types, arch: Arch) -> tuple[Op, Module]:
    """The op between loads of its sources and a store of its result."""
    end = make_op("func.return")
    editor = Editor(Flow(Function("probe", Block((end,)), is_entry=True)))
    ops: list[Op] = []
    operands: dict[str, Value] = {}
    for role, of_type in types.items():
        if isinstance(of_type, Scalar):
            is_length = role == "block_len"
            operands[role] = (
                editor.constant(BLOCK_LENGTH, of_type) if is_length else editor.argument(of_type, "x")
            )
            continue
        if isinstance(of_type, View):
            table = square(of_type.element)
            ops += transfers.plain_window(editor, table.element, table, table.shape, is_store=role == "dst")
            operands[role] = ops[-1].result
            continue
        operands[role] = tile = Value(of_type)
        ops.append(make_op("pto.alloc_tile", [tile]))
        if (name, role) == ("pto.tmrgsort", "src"):
            ops += _sorted_into(editor, tile)
        elif role not in WRITTEN_ROLES or (role == "dst" and name in UPDATES):
            ops += transfers.load(editor, tile, extents(of_type))[1]
    dst, attrs = operands.get("dst"), {"coalesce": "row"} if "coalesce" in OPS[name].attrs else None
    attrs = quantizing_attrs(types) if "quant_type" in OPS[name].attrs else attrs
    op = make_op(name, [] if dst else [Value(next(iter(types.values())))], attrs, (), **operands)
    stores = [each for result in op.results for each in transfers.store_scalar(editor, result)[1]]
    for written in filter(is_tile, (*op.all("dst"), *op.all("dst_indices"))):
        stores += transfers.store(editor, written, extents(written.tile))[1]
    editor.insert_before(end, *ops, op, *stores)
    return op, Module((editor.finish(),), arch)


def _sorted_into(editor: Editor, lists: Value) -> Iterator[Op]:
    """Fill a tile with sorted lists, since a merge of any others means nothing."""
    shape = 1, lists.tile.shape[1] * lists.tile.element.size // PAIR
    keys, positions = (Value(Tile("vec", element, shape, shape)) for element in (lists.tile.element, UI32))
    for tile in (keys, positions):
        yield make_op("pto.alloc_tile", [tile])
        yield from transfers.load(editor, tile, shape)[1]
    yield make_op("pto.tsort32", src=keys, indices=positions, dst=lists)

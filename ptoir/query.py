"""Questions about a program's text that need no knowledge of what it means."""

from ptoir.ir import Block, Function, Module, Op, Value
from ptoir.types import Tile, View

PLACING = ("pto.alloc_tile", "pto.alloc_multi_tile", "pto.tassign", "pto.reserve_buffer")
_FLAGS = frozenset(
    f"pto.{name}"
    for pair in ("set_flag wait_flag", "set_flag_dyn wait_flag_dyn", "record_event wait_event",
                 "get_buf rls_buf", "get_buf_dyn rls_buf_dyn")
    for name in pair.split()
)  # fmt: skip


def definitions(function: Function) -> dict[Value, Op]:
    """The op that gives each result. Block arguments have none."""
    return {result: op for op in function.body.walk() for result in op.results}


def literals(function: Function) -> dict[Value, int | float]:
    """The number behind each result of `arith.constant`."""
    return {op.result: op.attrs["value"] for op in function.body.walk() if op.name == "arith.constant"}


def is_called(function: Function, module: Module) -> bool:
    return any(op.attrs.get("callee") == function.name for op in module.walk())


def uses_addresses(module: Module) -> bool:
    """Whether it is for level3: it gives the address of a tile, or of a reservation."""
    return any(
        ("addr" in op.roles or op.attrs.get("auto") is False) for op in module.walk() if op.name in PLACING
    )


def places_own_flags(module: Module) -> bool:
    """Whether no pass is to insert sync. ptoas refuses to do so for a program with `tassign`."""
    return any(op.name in _FLAGS or op.name == "pto.tassign" for op in module.walk())


def has_micro_ops(module: Module) -> bool:
    return any(op.name == "pto.mte_l0c_gm" for op in module.walk())


def is_on_tiles(op: Op) -> bool:
    """Whether an op takes or gives a tile or a view, which no micro-op does."""
    return any(isinstance(value.type, Tile | View) for value in (*op.operands, *op.results))


def op_names(module: Module) -> frozenset[str]:
    return frozenset(op.name for op in module.walk())


def count_pto_ops(module: Module) -> int:
    return sum(op.name.startswith("pto.") for op in module.walk())


def fingerprint(module: Module) -> int:
    """Equal for programs that differ only in names, within one process and those that it forks."""
    numbers: dict[Value, int] = {}

    def of_block(block: Block) -> object:
        return defined(block.args), *[of_op(op) for op in block.ops]

    def of_op(op: Op) -> object:
        operands = tuple(map(numbers.__getitem__, op.operands))
        regions = tuple(map(of_block, op.regions))
        return op.name, op.roles, operands, repr(op.attrs), op.results and defined(op.results), regions

    def defined(values: tuple[Value, ...]) -> object:
        for value in values:
            numbers[value] = len(numbers)
        return tuple([value.type for value in values])

    functions = [(f.kernel_kind, f.is_entry, of_block(f.body)) for f in module.functions]
    return hash((module.arch, len(module.kernels), *functions))  # Names can make two kernels one pair.

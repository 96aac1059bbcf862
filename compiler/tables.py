"""What the verifier and the emitter both ask of `mgather` and `mscatter`."""

from compiler.windows import differ
from ptoir.ir import Op, Value


def table_operands(op: Op) -> tuple[Value, Value]:
    """Return the window that holds the table, and the tile that holds the data."""
    return (op["src"], op["dst"]) if op.name == "pto.mgather" else (op["dst"], op["src"])


def unit_of(op: Op) -> str:
    """Return what one index names, `row` or `elem`. Without `coalesce`, the shape of the indices tells."""
    if "coalesce" in op.attrs:
        return str(op.attrs["coalesce"])
    return "row" if any(map(differ, op["indices"].tile.valid, table_operands(op)[1].tile.valid)) else "elem"

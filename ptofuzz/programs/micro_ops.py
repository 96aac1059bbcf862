"""Programs of micro-ops alone, for a back end that takes no tile and whose output cannot be run."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.query import is_on_tiles
from ptoir.rewrite import map_functions, rewrite
from ptoir.types import F16, F32, I32, I64, SCALARS, Pointer, Scalar
from reference.numerics.modes import MODES

_PAYLOADS: dict[str, Scalar | Pointer] = {
    **{name: SCALARS[name] for name in ("f32", "f16", "bf16", "i64")},
    "table": Pointer(F32, "scaling"),
    "integer-table": Pointer(I64, "scaling"),
    "vec-pointer": Pointer(F32, "vec"),
}
_SOURCES = (F32, I32, F16)
_DESTINATIONS = [
    SCALARS[name]
    for name in ["f32", "f16", "bf16", "e4m3", "hif8", "i32", "ui32", "i16", "ui16", "i8", "ui8", "i4", "ui4"]
]


class Conversion(NamedTuple):
    """One cell of the table of pre_quant modes against payloads, sources and destinations."""

    mode: str
    payload: str
    source: Scalar
    destination: Scalar

    @property
    def name(self) -> str:
        return f"pto.mte_l0c_gm {self.mode} {self.payload} {self.source.name} {self.destination.name} a5"

    @property
    def misfits(self) -> int:
        """How many of its three choices do not suit its mode."""
        mode = MODES[self.mode]
        suited = ("table",) if mode.payload == "vec" else ("f32", "f16", "bf16")
        is_destination = any(mode.converts(source, self.destination) for source in mode.sources)
        return (self.payload not in suited) + (self.source not in mode.sources) + (not is_destination)

    def kernel(self) -> Module:
        zero, side = Value(I64, "zero"), Value(I64, "side")
        src, dst = Value(Pointer(self.source, "acc"), "acc"), Value(Pointer(self.destination), "dst")
        payload = Value(_PAYLOADS[self.payload], "payload")
        is_local = isinstance(payload.type, Pointer)
        geometry = dict.fromkeys(("m", "n", "src_stride", "dst_stride"), side) | {"sid": zero, "l2": zero}
        attrs = {"pre_quant": self.mode, "layout": "nz2nd"}
        ops = (
            *(make_op("arith.constant", [value], {"value": n}) for value, n in ((zero, 0), (side, 16))),
            *(make_op("pto.castptr", [each], src=zero) for each in (src, *[payload] * is_local)),
            make_op("pto.mte_l0c_gm", (), attrs, (), src=src, dst=dst, **geometry, payload=payload),
            make_op("func.return"),
        )
        body = Block(ops, (dst,) if is_local else (dst, payload))
        return Module((Function("kernel", body, is_entry=True, kernel_kind="cube"),), "a5")


@cache
def conversions(most_misfits: int = 3) -> list[Conversion]:
    """Return the cells, those first that a verifier is likeliest to get wrong."""
    cells = (Conversion(*each) for each in product(MODES, _PAYLOADS, _SOURCES, _DESTINATIONS))
    near = (cell for cell in cells if cell.misfits <= most_misfits)
    return sorted(near, key=lambda cell: (cell.misfits, cell.payload in ("f16", "bf16")))


def without_tiles(module: Module) -> Module | None:
    """Return the micro-ops of a program with their scalars and control; None if those need the tiles."""

    def kept(op: Op) -> Iterator[Op]:
        yield from () if is_on_tiles(op) else (op,)

    dropped = [op for op in module.walk() if is_on_tiles(op)]
    rest = map_functions(module, lambda function: rewrite(function, kept))
    lost = {result for op in dropped for result in op.results}
    is_whole = not any(op.regions or op.name.startswith("func.") for op in dropped)
    return rest if is_whole and all(lost.isdisjoint(op.operands) for op in rest.walk()) else None

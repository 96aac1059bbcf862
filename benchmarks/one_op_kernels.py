"""Kernels of one op on 32x32 tiles, for upstream's golden scripts whose own kernels exist only as Python."""

from typing import NamedTuple

_EXTRAS = {"%tmp": "!pto.tile_buf<vec, 32x32xf32>", "%one": "f32"}
_THREE = ("f32", "f32", "f32")


class OneOp(NamedTuple):
    op: str
    elements: tuple[str, ...] = ("f32", "f32")
    """Of each argument. The last is the output."""
    extra: str = ""
    """A last operand, from `_EXTRAS`."""
    comparison: str = ""
    output_shape: tuple[int, int] = (32, 32)
    blocks: int = 1
    """Each takes its share of the rows."""

    def text(self) -> str:
        *sources, last = range(len(self.elements))
        operands = {f"%t{n}": self._tile(n) for n in sources}
        operands |= {name: kind for name, kind in _EXTRAS.items() if name == self.extra}
        mode = f" {{cmpMode = #pto<cmp {self.comparison}>}}" * bool(self.comparison)
        ins = f"ins({', '.join(operands)}{mode} : {', '.join(operands.values())})"
        lines = [
            *(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 16, 32)),
            "%one = arith.constant 1.0 : f32",
            f"%tmp = pto.alloc_tile : {_EXTRAS['%tmp']}",
            *self._first_row(),
            *(line for n in (*sources, last) for line in self._declarations(n)),
            *(f"pto.tload ins(%w{n} : {self._window(n)}) outs(%t{n} : {self._tile(n)})" for n in sources),
            f"pto.{self.op} {ins} outs(%t{last} : {self._tile(last)})",
            f"pto.tstore ins(%t{last} : {self._tile(last)}) outs(%w{last} : {self._window(last)})",
            "return",
        ]
        args = ", ".join(f"%a{n}: !pto.ptr<{element}>" for n, element in enumerate(self.elements))
        body = "".join(f"    {line}\n" for line in lines)
        return f"module {{\n  func.func @one_op({args}) attributes {{pto.entry}} {{\n{body}  }}\n}}\n"

    def _first_row(self) -> list[str]:
        if self.blocks == 1:
            return ["%row = arith.constant 0 : index"]
        return [
            "%block = pto.get_block_idx",
            "%index = arith.index_cast %block : i64 to index",
            f"%row = arith.muli %index, %c{32 // self.blocks} : index",
        ]

    def _shape(self, n: int) -> tuple[int, int]:
        rows, columns = self.output_shape if n == len(self.elements) - 1 else (32, 32)
        return rows // self.blocks, columns

    def _window(self, n: int) -> str:
        return "!pto.partition_tensor_view<{}x{}x{}>".format(*self._shape(n), self.elements[n])

    def _tile(self, n: int) -> str:
        rows, columns = self._shape(n)
        return f"!pto.tile_buf<vec, {rows}x32x{self.elements[n]}{', valid=32x1' * (columns == 1)}>"

    def _declarations(self, n: int) -> list[str]:
        (rows, columns), view = self._shape(n), f"!pto.tensor_view<?x?x{self.elements[n]}>"
        whole = f"shape = [%c{rows * self.blocks}, %c{columns}], strides = [%c{columns}, %c1]"
        part = f"offsets = [%row, %c0], sizes = [%c{rows}, %c{columns}]"
        return [
            f"%v{n} = pto.make_tensor_view %a{n}, {whole} : {view}",
            f"%w{n} = pto.partition_view %v{n}, {part} : {view} -> {self._window(n)}",
            f"%t{n} = pto.alloc_tile : {self._tile(n)}",
        ]


KERNELS = {
    "Abs/abs": OneOp("tabs", blocks=2),
    "Cmp/cmp": OneOp("tcmp", ("f32", "f32", "ui8"), comparison="lt"),
    "Cmps/cmps": OneOp("tcmps", ("f32", "ui8"), "%one", "gt"),
    "Colmax/colmax": OneOp("tcolmax", output_shape=(1, 32)),
    "Cvt/cvt_f32_f16": OneOp("tcvt", ("f32", "f16")),
    "Div/div": OneOp("tdiv", _THREE),
    "Exp/exp": OneOp("texp"),
    "Log/log": OneOp("tlog"),
    "Max/max": OneOp("tmax", _THREE),
    "Mul/mul": OneOp("tmul", _THREE, blocks=2),
    "Relu/relu": OneOp("trelu"),
    "Rowmax/rowmax": OneOp("trowmax", extra="%tmp", output_shape=(32, 1)),
    "Rowsum/rowsum": OneOp("trowsum", extra="%tmp", output_shape=(32, 1)),
    "Rsqrt/rsqrt": OneOp("trsqrt"),
    "Sel/sel": OneOp("tsel", ("i8", *_THREE), "%tmp"),
    "Sqrt/sqrt": OneOp("tsqrt"),
    "Sub/sub": OneOp("tsub", _THREE),
}
"""By the sample's folder and name."""

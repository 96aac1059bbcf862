"""Every weight of the generator. A profile scales each by its name."""

from typing import NamedTuple

from ptoir.types import ARCHS, Arch

FEATURES: dict[str, int] = {
    # Kinds of program. One that is neither `cube` nor `mixed` is a vector program.
    "cube": 30,
    "mixed": 8,
    "micro-ops": 80,
    "kernel-kind": 25,
    "sections": 20,
    "addresses": 25,
    "own-flags": 15,
    # Element types.
    "f32": 65,
    "f16": 45,
    "bf16": 30,
    "int64": 20,
    "int32": 35,
    "int16": 30,
    "int8": 40,
    "unsigned": 40,
    "signed": 10,
    # Global memory.
    "ranks": 45,
    "offsets": 70,
    "padded-strides": 50,
    "runtime-offsets": 40,
    "runtime-strides": 25,
    "runtime-extents": 15,
    "explicit-layouts": 30,
    "static-view-types": 20,
    "column-major": 40,
    "pto.addptr": 20,
    # Tiles.
    "slack": 65,
    "whole-boxes": 15,
    "block-edges": 50,
    "mixed-shapes": 35,
    "hidden-valid": 30,
    "runtime-valid": 35,
    "runtime-corners": 55,
    "in-place": 50,
    "overwrites": 50,
    "optional-tmp": 25,
    # Scalars.
    "scalar-arguments": 70,
    "f32-scalars": 30,
    "computed-operands": 45,
    "pto.load_scalar": 35,
    "half-scalars": 35,
    "f64-scalars": 15,
    # Control.
    "scf.for": 40,
    "scf.if": 35,
    "scf.while": 15,
    "strided-loops": 50,
    "carried-scalars": 40,
    # Groups of recipes.
    "elementwise": 85,
    "conversions": 50,
    "rows-and-columns": 50,
    "moves": 45,
    "subtiles": 50,
    "aliases": 25,
    "pto.set_validshape": 25,
    "arithmetic": 40,
    "hazards": 25,
    # Cube.
    "tails": 60,
    "k-loops": 35,
    "bias": 35,
    "extracts": 45,
    "chained-products": 45,
    "identity": 45,
    "payloads": 75,
    "relu": 35,
    "atomics": 20,
    "phases": 15,
    # What ptoas 0.27 is known to refuse or to get wrong: each is rare, so that it seldom hides another bug.
    "ambiguous-layouts": 8,
    "arith.addf": 40,
    "bf16-texpands": 15,
    "branch-in-condition": 15,
    "far-offsets": 6,
    "func.call": 4,
    "index-i32-casts": 10,
    "integer-bounds": 15,
    "integer-counters": 10,
    "narrow-subset": 25,
    "nz-views": 12,
    "padded-dn": 15,
    "rotated-carries": 35,
    "scalar-word-moves": 30,
    "singleton-axes": 25,
    "static-runtime-subset": 45,
    "unsigned-quant": 25,
    "unsigned-tci": 15,
    "wide-index": 15,
    "yielded-tiles": 30,
    "yielded-views": 20,
}
"""The percentage of programs in which each is on."""


class Weight(NamedTuple):
    vector: int
    cube: int = 0
    needs: tuple[str, ...] = ()
    """Features that must be on."""
    archs: tuple[Arch, ...] = ARCHS
    depth: int = 2
    """The most regions that may lie around it."""


RECIPES: dict[str, Weight] = {
    "tile-tile": Weight(20, 0, ("elementwise",)),
    "tile-scalar": Weight(16, 0, ("elementwise",)),
    "unary": Weight(16, 0, ("elementwise",)),
    "pto.texpands": Weight(3),
    "pto.tci": Weight(2),
    "pto.tcvt": Weight(10, 0, ("conversions",)),
    "aimed-tcvt": Weight(12, 0, ("conversions",)),
    "row-reduce": Weight(10, 0, ("rows-and-columns",)),
    "expand": Weight(7, 0, ("rows-and-columns",)),
    "row-arithmetic": Weight(12, 0, ("rows-and-columns",)),
    "pto.tcolexpandmul": Weight(4, 0, ("rows-and-columns",)),
    "pto.tload": Weight(2),
    "pto.tstore": Weight(2),
    "copy": Weight(7, 0, ("moves",)),
    "reload": Weight(4, 0, ("moves",)),
    "atomic-add": Weight(4, 0, ("atomics",)),
    "pto.tmov": Weight(5, 0, ("moves",)),
    "pto.tfillpad": Weight(14, 0, ("moves",)),
    "pto.textract": Weight(5, 0, ("moves",), ("a5",)),
    "pto.tinsert": Weight(5, 0, ("moves",), ("a5",)),
    "shared-tiles": Weight(400, 0, ("hazards",), depth=0),
    "many-pairs": Weight(70, 0, ("hazards",), depth=0),
    "pressure": Weight(150, 0, ("hazards",), depth=0),
    "read-subtile": Weight(16, 0, ("subtiles",)),
    "write-subtile": Weight(8, 0, ("subtiles",)),
    "pto.treshape": Weight(9, 0, ("aliases",)),
    "pto.bitcast": Weight(6, 0, ("aliases",)),
    "pto.set_validshape": Weight(9, 0, ("pto.set_validshape",)),
    "arithmetic": Weight(24, 4, ("arithmetic",)),
    "logic": Weight(7, 1, ("arithmetic",)),
    "func.call": Weight(15, 5, ("func.call",)),
    "scf.for": Weight(14, 5, ("scf.for",), depth=1),
    "scf.while": Weight(14, 4, ("scf.while",), depth=1),
    "scf.if": Weight(12, 4, ("scf.if",)),
    "chosen-view": Weight(8, 0, ("scf.if", "yielded-views")),
    "chosen-tile": Weight(14, 0, ("yielded-tiles",)),
    "ping-pong": Weight(6, 0, ("scf.for", "yielded-tiles"), depth=1),
    "accumulate": Weight(5, 0, ("scf.for",), depth=1),
    "resizing-loop": Weight(10, 0, ("scf.for", "pto.set_validshape"), depth=1),
    "pto.tmatmul": Weight(0, 20),
    "mat-copy": Weight(0, 2, ("moves",), ("a3",)),
}

DATA_OPS = (2, 12)
"""The range of a program's budget. The last recipe and the closing stores come on top."""

"""Breaches, as in `test_verify`, of the rules on tables, indices, patterns, powers and printing."""

_TILES = (
    "%a = tile vec, 8x16xf32; %k = tile vec, 8x16xi32; %r = tile vec, 1x8xi32; %w = window %src 8x16;"
    "%h = window %half 8x16; %u = tile vec, 8x256xui32; %f = tile vec, 2x256xui8;"
)
_ROW, _ELEM = "coalesce = #pto<coalesce row>", "coalesce = #pto<coalesce elem>"
_PRECISE = "{precisionType = #pto<pow_precision high_precision>}"


def _gather(table, indices, attrs):
    return f"pto.mgather ins(%{table}, %{indices} : ${table}, ${indices}) outs(%a : $a) {{{attrs}}}"


def _scatter(attrs):
    return f"pto.mscatter ins(%a, %k : $a, $k) outs(%w : $w) {{{_ELEM}, {attrs}}}"


_ON_A3 = [
    ("table-operands", _scatter("scatterConflict = #pto<scatter_conflict last>"), "no scatterConflict"),
    ("table-operands", _gather("w", "w", _ROW), "a tile in vec by indices in gm"),
    ("table-dtype", _gather("h", "k", _ELEM), "src and dst to have the same element type"),
    ("table-dtype", _gather("w", "a", _ELEM), "indices of 32-bit integers"),
    ("table-layout", "%c = tile vec, 8x1xi32, dn;" + _gather("w", "c", _ROW), "ND indices on a3"),
    ("table-indices", _gather("w", "k", _ROW), "an index for each row"),
    ("table-indices", _gather("w", "r", _ELEM), "an index for each element"),
    ("scatter-atomic", _scatter("scatterAtomicOp = #pto<scatter_atomic_op max>"), "no atomic max of f32"),
    ("indexed-dtype", "tconcatidx %a, %a, %a, %a -> %a", "does not take indices of f32"),
    (
        "indexed-valid",
        "pto.tpartargmax ins(%a, %a, %k, %r : $a, $a, $k, $r) outs(%a, %k : $a, $k)",
        "src1 and indices1 to have the same valid shape",
    ),
    ("pattern-operands", "pto.ttri ins(%i {upperOrLower = 2 : i32} : i32) outs(%a : $a)", "but got 2"),
    ("tmp-mismatch", "tpow %a, %a, %k -> %a", "tmp and dst to have the same element type"),
    ("vector-dtype", "thistogram %u, %f -> %u", "does not take ui32 on a3"),
    ("print-operands", "%m = tile mat, 8x16xf32; pto.tprint ins(%m : $m)", "from mat without a scratch"),
]
_ON_A5 = [
    ("table-indices", "%t = window %src 8x32;" + _gather("t", "r", _ROW), "a table of 16 columns"),
    ("histogram-operands", "thistogram %u, %f -> %u {byte = 0 : i32}", "indices of 3x256"),
    ("power-precision", f"tpow %k, %k -> %k {_PRECISE}", "no high precision for i32"),
]
INDEXED_BREACHES = [
    (rule, arch + _TILES + body, message)
    for arch, breaches in (("", _ON_A3), ("a5;", _ON_A5))
    for rule, body, message in breaches
]

"""Examples, as in `op_examples`, of the ops that go by indices, of powers, and of patterns and hints."""

import numpy as np

from tests.compiler.builtin.op_examples import SHORT, SMALL, TIED, WIDE, Example, J, K, X, Y

_TABLE = WIDE.reshape(16, 16)
_ROWS = np.array([[3, 19, 0, -1, 3]], np.int32)
_INSIDE = np.array([[3, 15, 0, 7, 3]], np.int32)
_PLACES = np.array([[5, 300, 255, -2], [0, 5, 256, 77]], np.int32)
_LINES, _VALUES = np.arange(80, dtype=np.float32).reshape(5, 16), X[:2, :4]
_STRAYS = {
    "clamp": lambda index, count: min(index, count - 1),
    "wrap": lambda index, count: index % count,
    "zero": lambda index, count: index if index < count else None,
    "skip": lambda index, count: index if index < count else None,
    "undefined": lambda index, count: index,
}
_ATOMICS = {"none": lambda old, new: new, "add": np.add, "max": np.maximum, "min": np.minimum}


def _named(indices, stray, count):
    return [_STRAYS[stray](int(index), count) for index in indices.view(np.uint32).ravel()]


def _gather(unit, stray, indices):
    entries = _TABLE if unit == "row" else _TABLE.ravel()
    found = [0 * entries[0] if at is None else entries[at] for at in _named(indices, stray, len(entries))]
    return Example(
        "pto.mgather ins(%wa, %b : $wa, $b) outs(%d : $d) "
        f"{{coalesce = #pto<coalesce {unit}>, gatherOob = #pto<gather_oob {stray}>}}",
        (_TABLE, indices),
        np.array(found).reshape((-1, 16) if unit == "row" else indices.shape),
    )


def _scatter(unit, stray, atomic, archs="a3 a5"):
    values, indices = (_LINES, _ROWS) if unit == "row" else (_VALUES, _PLACES)
    table = _TABLE.copy()
    entries, news = (table, values) if unit == "row" else (table.ravel(), values.ravel())
    for at, new in zip(_named(indices, stray, len(entries)), news, strict=True):
        if at is not None:
            entries[at] = _ATOMICS[atomic](entries[at], new)
    return Example(
        f"pto.mscatter ins(%b, %e : $b, $e) outs(%wa : $wa) {{coalesce = #pto<coalesce {unit}>, "
        f"scatterAtomicOp = #pto<scatter_atomic_op {atomic}>, scatterOob = #pto<scatter_oob {stray}>}};"
        "tload %wa -> %d",
        (_TABLE, values, indices),
        table,
        archs,
    )


def _in_a_loop(example):
    """A flag for the back edge is then raised across the op, and must not be the one inside it."""
    scatter, reload = example.body.split(";")
    copy = "tload %wd -> %d; tstore %d -> %wd"
    return example._replace(body=f"scf.for %j = %c0 to %c2 step %c1 {{; {copy}; {scatter}; }}; {reload}")


def _gather_to_mat(unit, indices, scratch, expected):
    """Only a3 can store from mat."""
    return Example(
        "%m = tile mat, 16x16xf32, nz; %s = window %pe 16x16; %o = window %pd 1x2x1x16x8 layout nz;"
        f"pto.mgather ins(%wa, %wb{', %s' * scratch} : $wa, $wb{', $s' * scratch}) outs(%m : $m) "
        f"{{coalesce = #pto<coalesce {unit}>, gatherOob = #pto<gather_oob zero>}};"
        "tstore %m -> %o; tload %wd -> %d",
        (_TABLE, indices, _TABLE),
        expected.reshape(16, 2, 8).transpose(1, 0, 2).reshape(16, 16),
        "a3",
    )


def _choice(name, first_wins, result):
    values, indices = TIED.copy(), J.copy()
    wins = first_wins(TIED[:4, :9], np.sign(Y[:4, :9]))
    values[:4, :9] = np.where(wins, TIED[:4, :9], np.sign(Y[:4, :9]))
    indices[:4, :9] = np.where(wins, J[:4, :9], K[:4, :9])
    outs = "%d, %t : $d, $t" if result == "values" else "%t, %d : $t, $d"
    return Example(
        f"%t = tile vec, 11x24x{'i32' if result == 'values' else 'f32'}, valid=11x21;"
        f"pto.{name} ins(%a, %b, %e, %f : $a, $b, $e, $f) outs({outs})",
        (TIED, np.sign(Y[:4, :9]), J, K[:4, :9]),
        values if result == "values" else indices,
    )


def _histogram(byte, source, filters, kept, declaration=""):
    digits = source >> 8 * byte & 255
    counts = [np.bincount(row[keep], minlength=256).cumsum() for row, keep in zip(digits, kept, strict=True)]
    return Example(
        f"{declaration}; thistogram %a, %g -> %d {{byte = {byte} : i32}}"
        if declaration
        else f"thistogram %a, %b -> %d {{byte = {byte} : i32}}",
        (source, filters),
        np.array(counts, np.uint32),
        "a5",
    )


def _random(key, counter, expected):
    words = [f"%k{position}" for position in range(6)]
    signed = np.array([*key, *counter], np.uint32).view(np.int32)
    constants = "".join(
        f"{name} = arith.constant {word} : i32;" for name, word in zip(words, signed, strict=True)
    )
    call = f"pto.trandom ins({', '.join(words)} : {', '.join(['i32'] * 6)}) outs(%d : $d)"
    return Example(constants + call, (), np.array(expected, np.uint32), "a5")


_LENGTHS = np.array([[8, 3, 20, 23]], np.int32).T, np.array([[5, 18, 9, 4]], np.int32).T
_JOINED = np.zeros((4, 24), np.float32)
for _row, (_left, _right) in enumerate(np.hstack(_LENGTHS)):
    _line = np.hstack((WIDE[_row, :_left], -WIDE[_row, :_right]))[:24]
    _JOINED[_row, : len(_line)] = _line

_WORDS = np.random.default_rng(3).integers(0, 3, (2, 32, 4)).astype(np.uint8).view(np.uint32)[..., 0]
_HALVES = _WORDS.astype(np.uint16)
_SIXTEEN = np.array([[15 - row if row % 5 else 99 for row in range(16)]], np.int32)
_BACKWARDS = np.arange(256, dtype=np.int32)[::-1].reshape(16, 16) + 3
_EXPONENTS = (K % 5).astype(np.int32)
_PRECISE = " {precisionType = #pto<%s_precision high_precision>}"

INDEXED_EXAMPLES = {
    "mgather of rows": _gather("row", "undefined", _INSIDE),
    **{f"mgather of rows, {each}": _gather("row", each, _ROWS) for each in ("clamp", "zero")},
    **{f"mgather of elements, {each}": _gather("elem", each, _PLACES) for each in ("wrap", "zero")},
    "mgather of one element": _gather("elem", "wrap", _PLACES[:1, 1:2]),
    "mgather of rows to mat": _gather_to_mat(
        "row", _SIXTEEN, False, np.where(_SIXTEEN.T < 16, _TABLE[::-1], np.float32(0))
    ),
    "mgather of elements to mat": _gather_to_mat(
        "elem", _BACKWARDS, True, np.append(_TABLE, np.zeros(3, np.float32))[_BACKWARDS]
    ),
    "mscatter of rows": _scatter("row", "skip", "none"),
    "mscatter in a loop": _in_a_loop(_scatter("row", "skip", "none", "a3")),
    "mscatter adds rows": _scatter("row", "wrap", "add"),
    "mscatter of elements": _scatter("elem", "clamp", "none"),
    "mscatter adds elements": _scatter("elem", "skip", "add"),
    "mscatter keeps the larger": _scatter("elem", "wrap", "max", "a5"),
    "tpartargmax": _choice("tpartargmax", np.greater_equal, "indices"),
    "tpartargmin": _choice("tpartargmin", np.less_equal, "values"),
    "tconcatidx": Example(
        "tconcatidx %a, %b, %e, %f -> %d", (WIDE, -WIDE, *(4 * each for each in _LENGTHS)), _JOINED
    ),
    "thistogram of a lower byte": _histogram(
        1, _WORDS, np.repeat([[2], [1]], 32, axis=1).astype(np.uint8), _WORDS >> 16 == 0x0201
    ),
    "thistogram of halves": _histogram(
        0,
        _HALVES,
        np.array([[2, 1]], np.uint8),
        _HALVES >> 8 == [[2], [1]],
        "%g = treshape %b -> vec, 32x1xui8, valid=2x1, dn",
    ),
    "ttri": Example("pto.ttri ins(%i : i32) outs(%d : $d)", (), np.tri(11, 21, 2, np.float32)),
    "ttri, upper": Example(
        "pto.ttri ins(%i {upperOrLower = 1 : i32} : i32) outs(%d : $d)", (), 1 - np.tri(11, 21, 1, np.int16)
    ),
    # Known answers of Philox 4x32-10, as published with Random123.
    "trandom": _random(
        (0xA4093822, 0x299F31D0),
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        [[0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]],
    ),
    "tpow": Example(
        "tpow %a, %b -> %d", (SMALL, _EXPONENTS.astype("f4") - 2), (SMALL ** (_EXPONENTS - 2.0)).astype("f4")
    ),
    "tpow of integers": Example("tpow %a, %b -> %d", (J, _EXPONENTS), J**_EXPONENTS),
    "tpows": Example("tpows %a, %x -> %d", (X,), X * X),
    "tpows, precisely": Example("tpows %a, %x -> %d" + _PRECISE % "pow", (X,), X * X, "a5"),
    "tdiv, precisely": Example("tdiv %a, %b -> %d" + _PRECISE % "div", (X, Y), X / Y),
    "taddrelu": Example(
        "taddrelu %a, %b -> %d", (SHORT, SHORT[::-1]), np.maximum(SHORT + SHORT[::-1], 0), "a3"
    ),
    "tprefetch": Example("tprefetch %wa -> %d", (WIDE,), WIDE),
    "tprint": Example("pto.tprint ins(%a : $a); tabs %a -> %d", (X,), abs(X)),
    "tprint of a window": Example("pto.tprint ins(%wa : $wa); tmov %a -> %d", (X,), X),
    "tprint through global memory": Example(
        "%m = tile mat, 4x64xf32; tload %wa -> %m; pto.tprint ins(%m, %wd : $m, $wd); tload %wd -> %d",
        (WIDE,),
        WIDE,
        "a3",
    ),
    "print": Example(r'pto.print ins("\22)/*%f\0A\\", %x : f32); tmov %a -> %d', (X,), X),
}

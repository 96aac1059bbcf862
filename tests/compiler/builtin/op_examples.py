"""One op each, on tiles that are loaded from arrays, with the result that NumPy gives."""

from typing import NamedTuple

import numpy as np

from tests.compiler.builtin.execution import unit
from tests.compiler.builtin.shorthand import kernel


class Example(NamedTuple):
    body: str
    """It reads the inputs as %a, %b, %e and %f, and leaves its result in %d. %x and %i are 2."""
    inputs: tuple
    expected: np.ndarray
    archs: str = "a3 a5"


def _element(array):
    kind, bits = array.dtype.kind, 8 * array.itemsize
    return f"{'ui' if kind == 'u' else kind}{bits}"


def _tile(name, array):
    (rows, cols), block = array.shape, 32 // array.itemsize
    shape = f"{rows}x{-(-cols // block) * block}x{_element(array)}"
    return f"%{name} = tile vec, {shape}, valid={rows}x{cols}; %w{name} = window %p{name} {rows}x{cols};"


def unit_of(example, arch):
    arrays = {"d": np.zeros_like(example.expected), **dict(zip("abef", example.inputs, strict=False))}
    tiles = "".join(_tile(name, array) for name, array in arrays.items())
    loads = "".join(f"tload %w{name} -> %{name};" for name in arrays)
    args = " ".join(f"p{name}:*{_element(array)}" for name, array in arrays.items())
    module = kernel(f"{tiles}{loads}{example.body}; tstore %d -> %wd", f"{args} x:f32 i:i32", arch)
    return unit(module, [*arrays.values(), 2.0, 2])


_random = np.random.default_rng(7)
X, Y, Z = (_random.integers(-40, 40, (3, 11, 21)) / 4 + 0.125).astype(np.float32)
J, K = _random.integers(-1000, 1000, (2, 11, 21)).astype(np.int32) | 1
SHORT, COUNT = J.astype(np.int16), (K & 15).astype(np.int16)
SMALL = _random.choice([-2, -1, 0.5, 1, 2], (11, 21)).astype(np.float32)
TIED = np.sign(X)
WIDE = _random.permutation(4 * 64).reshape(4, 64).astype(np.float32)
PLACES = _random.permutation(4 * 64).reshape(4, 64).astype(np.int32)
LABELS = np.arange(64, dtype=np.uint32)[None]
BLOCK = Y[:, :8]


def _op(name, inputs, expected, scalar="", archs="a3 a5"):
    sources = ", ".join(["%a", "%b", "%e"][: len(inputs)] + [scalar] * bool(scalar))
    return Example(f"{name} {sources} -> %d", inputs, expected, archs)


def _bits(truths):
    return np.packbits(truths, axis=1, bitorder="little")


def _corner(combine):
    whole = X.copy()
    whole[:4, :9] = combine(X[:4, :9], Y[:4, :9])
    return whole


def _records(keys, labels, group):
    """Each group of keys sorted, largest first, with its label after each key."""
    rows = []
    for row, names in zip(keys, np.broadcast_to(labels, keys.shape), strict=True):
        order = np.lexsort((-row, np.arange(len(row)) // group))
        words = row[order].view(f"u{keys.itemsize}").astype(np.uint32), names[order]
        rows.append(np.stack(words, axis=1).ravel().view(keys.dtype))
    return np.array(rows)


def _sorted_list(start, count, group=None):
    keys = WIDE.reshape(1, -1)[:, start : start + count]
    return _records(keys, keys.astype(np.uint32), group or count)


def _spread(shape, where):
    whole = np.zeros(shape, np.float32)
    whole[where] = WIDE
    return whole


def _pattern(op, pattern, expected, axis=""):
    text = f"pto.{op} ins(%a, {{maskPattern = #pto.mask_pattern<{pattern}>}} : $a{axis}) outs(%d : $d)"
    return Example(text, (WIDE,), expected)


def _merge(sources, inputs, expected):
    counts = "%n = arith.constant dense<0> : vector<4xi16>; %t = tile vec, 1x256xf32;"
    return Example(f"{counts} pto.tmrgsort ins({sources}) outs(%d, %n : $d, vector<4xi16>)", inputs, expected)


_COMBINE = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "expdif": lambda a, b: np.exp((a - b).astype(float)).astype(np.float32),
}
_RELATIONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_SCATTERED = _spread(256, PLACES).reshape(4, 64)
_ARRAY = "!pto.local_array<2x3xf32>"

EXAMPLES = {
    "tand": _op("tand", (SHORT, COUNT), SHORT & COUNT),
    "tor": _op("tor", (J, K), J | K),
    "txor": _op("txor", (J, K), J ^ K),
    "tnot": _op("tnot", (SHORT,), ~SHORT),
    "tands": _op("tands", (J,), J & 2, "%i"),
    "tors": _op("tors", (SHORT,), SHORT | 2, "%i"),
    "txors": _op("txors", (SHORT,), SHORT ^ 2, "%i"),
    "tshl": _op("tshl", (SHORT, COUNT), SHORT << COUNT),
    "tshr of signed": _op("tshr", (SHORT, COUNT), SHORT >> COUNT),
    "tshr of unsigned": _op(
        "tshr", (SHORT.view("u2"), COUNT.view("u2")), SHORT.view("u2") >> COUNT.view("u2")
    ),
    "tshls": _op("tshls", (J,), J << 2, "%i"),
    "tshrs": _op("tshrs", (J,), J >> 2, "%i"),
    "trelu": _op("trelu", (J,), np.maximum(J, 0)),
    "tlrelu": _op("tlrelu", (X,), np.where(X > 0, X, 2 * X), "%x"),
    "tprelu": _op("tprelu", (X, Y), np.where(X > 0, X, X * Y)),
    "trem": _op("trem", (X, Y), X % Y),
    "trem of integers": _op("trem", (J, K), J % K),
    "trems": _op("trems", (X,), X % 2, "%x"),
    "tfmod": _op("tfmod", (X, Y), np.fmod(X, Y)),
    "tfmod of integers": _op("tfmod", (J, K), np.fmod(J, K), archs="a5"),
    "tfmods": _op("tfmods", (X,), np.fmod(X, 2), "%x"),
    "taxpy widens": Example("tmov %b -> %d; taxpy %a, %x -> %d", (X.astype("f2"), Y), Y + 2 * X),
    "tmov of some columns": Example(
        "%s = treshape %a -> vec, 64x4xf32, valid=40x3, dn;"
        "%t = treshape %d -> vec, 64x4xf32, valid=40x3, dn; tmov %s -> %t",
        (WIDE,),
        np.pad(WIDE[:3, :40], ((0, 1), (0, 24))),
        archs="a5",
    ),
    "taddc": _op("taddc", (X, Y, Z), X + Y + Z),
    "tsubc into its last source": Example("tmov %e -> %d; tsubc %a, %b, %d -> %d", (X, Y, Z), X - Y + Z),
    "taddsc into its last source": Example("tmov %b -> %d; taddsc %a, %x, %d -> %d", (X, Y), X + 2 + Y),
    "tsubsc": Example("tsubsc %a, %x, %b -> %d", (X, Y), X - 2 + Y),
    **{f"tpart{n}": _op(f"tpart{n}", (X, Y[:4, :9]), _corner(_COMBINE[n])) for n in ("add", "max")},
    **{f"tpart{n}": _op(f"tpart{n}", (Y[:4, :9], X), _corner(_COMBINE[n])) for n in ("mul", "min")},
    **{
        f"tcmp {name}": Example(
            f"pto.tcmp ins(%a, %b {{cmpMode = #pto<cmp {name}>}} : $a, $b) outs(%d : $d)",
            (TIED, np.sign(Y)),
            _bits(relation(TIED, np.sign(Y))),
        )
        for name, relation in _RELATIONS.items()
    },
    "tcmps": _op("tcmps", (SMALL,), _bits(SMALL == 2), "%x"),
    "tsel": _op("tsel", (_bits(Z > 0), X, Y), np.where(Z > 0, X, Y)),
    "tsels": _op("tsels", (_bits(Z > 0), X), np.where(Z > 0, X, 2), "%x"),
    "trowmin": _op("trowmin", (X,), X.min(1, keepdims=True)),
    "trowprod": _op("trowprod", (SMALL,), SMALL.prod(1, keepdims=True)),
    "trowargmax": _op("trowargmax", (TIED,), TIED.argmax(1, keepdims=True).astype("u4")),
    "trowargmin": _op("trowargmin", (X,), X.argmin(1, keepdims=True).astype("i4")),
    "tcolargmax": _op("tcolargmax", (X,), X.argmax(0, keepdims=True).astype("u4")),
    "tcolargmin": _op("tcolargmin", (TIED,), TIED.argmin(0, keepdims=True).astype("i4")),
    **{
        f"tcol{name}": _op(f"tcol{name}", (SMALL,), getattr(SMALL, name)(0, keepdims=True))
        for name in ("sum", "max", "min", "prod")
    },
    "tcolsum in pairs": Example(
        "pto.tcolsum ins(%a, %b {isBinary = true} : $a, $b) outs(%d : $d)", (X, Y), X.sum(0, keepdims=True)
    ),
    **{f"tcolexpand{n}": _op(f"tcolexpand{n}", (X, Y[:1]), f(X, Y[:1])) for n, f in _COMBINE.items()},
    **{
        f"trowexpand{name}": _op(f"trowexpand{name}", (X, np.repeat(Y[:, :1], 8, 1)), combine(X, Y[:, :1]))
        for name, combine in _COMBINE.items()
    },
    "ttrans": _op("ttrans", (X,), X.T),
    "ttrans through tmp": _op("ttrans", (SHORT,), SHORT.T),
    "tconcat": _op("tconcat", (X, BLOCK), np.hstack((X, BLOCK))),
    "tgather": _op("tgather", (WIDE, PLACES[:3, :9]), WIDE.ravel()[PLACES[:3, :9]]),
    "tgather of halves": _op("tgather", (WIDE.astype("f2"), PLACES), WIDE.astype("f2").ravel()[PLACES]),
    "tgather P1010": _pattern("tgather", "P1010", WIDE[:, 1::2]),
    "tgather P0100": _pattern("tgather", "P0100", WIDE[:, 2::4]),
    "tgather of rows": _pattern("tgather", "P1010", WIDE[1::2], ', "col"'),
    "tgather by comparison": Example(
        "%n = tile vec, 1x8xi32; %t = tile vec, 1x1024xui8; pto.tgather ins(%a, %x, %t : $a, f32, $t) "
        "outs(%d, %n : $d, $n) {offset = 7 : i32}",
        (SMALL[:1],),
        np.flatnonzero(SMALL[0] == 2)[None].astype("i4") + 7,
    ),
    "tgatherb": _op(
        "tgatherb", (WIDE, np.array([[288, 0]], "u4")), np.hstack((WIDE[1:2, 8:16], WIDE[:1, :8]))
    ),
    "tscatter": _op("tscatter", (WIDE, PLACES), _SCATTERED),
    "tscatter P0010": _pattern("tscatter", "P0010", _spread((4, 256), np.s_[:, 1::4])),
    "tscatter of rows": _pattern("tscatter", "P0101", _spread((8, 64), np.s_[::2]), ', "col"'),
    "tsort32": _op("tsort32", (WIDE, LABELS), _records(WIDE, LABELS, 32)),
    "tsort32 of halves": _op("tsort32", (WIDE.astype("f2"), LABELS), _records(WIDE.astype("f2"), LABELS, 32)),
    "tsort32 with a tail": _op(
        "tsort32", (WIDE[:, :45], LABELS[:, :45], WIDE[:1]), _records(WIDE[:, :45], LABELS[:, :45], 32)
    ),
    "tmrgsort of blocks": Example(
        "%n = arith.constant 64 : i32; let %n like i32; tmrgsort %a, %n -> %d",
        (_sorted_list(0, 256, 32),),
        _sorted_list(0, 256, 128),
    ),
    "tmrgsort keeps the best": _merge(
        "%a, %b, %e, %t {exhausted = false} : $a, $b, $e, $t",
        (_sorted_list(0, 32), _sorted_list(32, 16), _sorted_list(48, 32)),
        _sorted_list(0, 80)[:, :96],
    ),
    "tmrgsort without tmp": _merge(
        "%a, %b no_tmp : $a, $b", (_sorted_list(0, 32), _sorted_list(32, 32)), _sorted_list(0, 64)
    ),
    "values through a local array": Example(
        f"%l = pto.declare_local_array -> {_ARRAY}; %g = pto.tgetval ins(%a, %c25 : $a, index) outs : f32;"
        f"pto.local_array_set %l[%c1, %c0], %g : {_ARRAY}, f32;"
        f"pto.local_array_set %l[%c0, %c1], %x : {_ARRAY}, f32;"
        f"%h = pto.local_array_get %l[%c1, %c0] : {_ARRAY} -> f32; let %h like f32; tsetval %c1, %h -> %d",
        (X,),
        np.array([[0, X[1, 1]]], np.float32),
    ),
    "one core, and fences": Example(
        "%n = pto.get_block_num; %m = pto.get_subblock_idx; %s = arith.subi %n, %m : i64; let %s like i64;"
        "pto.cmo.cacheinvalid %wa single_cache_line : $wa; pto.cmo.cacheinvalid all #pto.address_space<gm>;"
        "pto.fence.barrier_all #pto.fence_scope<gm>; tadds %a, %s -> %d",
        (J,),
        J + 1,
    ),
}

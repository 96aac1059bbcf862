"""Kernels in which one flag pair is the only order between two ops: is the loss of that pair caught?"""

import argparse
from collections.abc import Iterator
from itertools import cycle, islice, permutations
from random import Random
from typing import NamedTuple

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target
from ptoir.parser import parse
from ptoir.types import ARCHS


class Touch(NamedTuple):
    """An op on the contested bytes, which it reaches through `%x`: a tile of some type, or a window."""

    pipe: str
    writes: bool
    operand: str
    text: str


_TOUCHES = {
    "vec": (
        Touch("MTE2", True, "vec", "tload ins(%in) outs(%x)"),
        Touch("V", True, "vec", "tadd ins(%vec, %vec) outs(%x)"),
        Touch("V", False, "vec", "tabs ins(%x) outs(%vec)"),
        Touch("MTE3", False, "vec", "tstore ins(%x) outs(%out)"),
        Touch("S", True, "row", "tci ins(%start) outs(%x)"),
    ),
    "mat": (
        Touch("MTE2", True, "mat", "tload ins(%in) outs(%x)"),
        Touch("FIX", True, "mat", "tmov ins(%acc) outs(%x)"),
        Touch("MTE1", False, "mat", "tmov ins(%x) outs(%left)"),
        Touch("FIX", False, "words", "tmov ins(%x) outs(%scaling)"),
    ),
    "right": (
        Touch("MTE1", True, "right", "tmov ins(%mat) outs(%x)"),
        Touch("M", False, "right", "tmatmul ins(%left, %x) outs(%acc)"),
    ),
    "acc": (
        Touch("M", True, "acc", "tmatmul ins(%left, %right) outs(%x)"),
        Touch("FIX", False, "acc", "tstore ins(%x) outs(%out)"),
    ),
    "GM of the vector core": (
        Touch("MTE2", False, "window", "tload ins(%x) outs(%vec)"),
        Touch("MTE3", True, "window", "tstore ins(%vec) outs(%x)"),
    ),
    "GM of the cube core": (
        Touch("MTE2", False, "window", "tload ins(%x) outs(%mat)"),
        Touch("FIX", True, "window", "tstore ins(%acc) outs(%x)"),
    ),
}
CONFLICTS = [
    (a, b)
    for touches in _TOUCHES.values()
    for a, b in permutations(touches, 2)
    if a.pipe != b.pipe and (a.writes or b.writes)
]

_FOR = "scf.for %i = %c0 to %n step %c1"
SHAPES = {
    "straight": "A; SET; WAIT; B",
    "in a loop": f"{_FOR} {{; A; SET; WAIT; B; ALL; }}",
    "into a loop": f"A; SET; WAIT; {_FOR} {{; B; ALL; }}",
    "round a loop": f"SET; {_FOR} {{; WAIT; B; ALL; A; SET; }}; WAIT",
    "past a loop": f"A; SET; {_FOR} {{; ALL; }}; WAIT; B",
    "in the first arm": "A; scf.if %taken {; SET; WAIT; } else {; ALL; }; B",
    "in the second arm": "A; scf.if %taken {; ALL; } else {; SET; WAIT; }; B",
    "past a loop in an arm": f"A; scf.if %taken {{; SET; {_FOR} {{; ALL; }}; WAIT; }} else {{; ALL; }}; B",
    "past a loop and an arm": f"A; SET; {_FOR} {{; ALL; }}; scf.if %taken {{; ALL; }}; WAIT; B",
}
_WINDOW = "!pto.partition_tensor_view<16x16xf16>"
_CONTESTED = 1 << 15


def _types(arch: str) -> dict[str, str]:
    left = "row_major" if arch == "a3" else "col_major"
    forms = {
        "vec": ("vec", "f16", 16, 16, "row_major", "none_box"),
        "row": ("vec", "i32", 1, 128, "row_major", "none_box"),
        "mat": ("mat", "f16", 16, 16, "col_major", "row_major"),
        "words": ("mat", "ui64", 1, 64, "row_major", "none_box"),
        "scaling": ("scaling", "ui64", 1, 64, "row_major", "none_box"),
        "left": ("left", "f16", 16, 16, left, "row_major"),
        "right": ("right", "f16", 16, 16, "row_major", "col_major"),
        "acc": ("acc", "f32", 16, 16, "col_major", "row_major"),
    }
    return {
        name: f"!pto.tile_buf<loc={loc}, dtype={dtype}, rows={rows}, cols={cols}, v_row={rows}, "
        f"v_col={cols}, blayout={outer}, slayout={inner}, fractal={1024 if loc == 'acc' else 512}, pad=0>"
        for name, (loc, dtype, rows, cols, outer, inner) in forms.items()
    }


def _window(name: str, view: str, row: int, column: int) -> Iterator[str]:
    yield f"%{name}_row = arith.constant {row} : index"
    yield f"%{name}_column = arith.constant {column} : index"
    yield (
        f"%{name} = pto.partition_view %{view}, offsets = [%{name}_row, %{name}_column], sizes = [%c16, %c16]"
        f" : !pto.tensor_view<?x?xf16> -> {_WINDOW}"
    )


def _tile(name: str, type: str, address: int) -> Iterator[str]:
    yield f"%{name}_at = arith.constant {address} : i64"
    yield f"%{name} = pto.alloc_tile addr = %{name}_at : {type}"


def _typed(text: str, types: dict[str, str]) -> str:
    name, ins, outs = text.replace(" ins(", "|").replace(") outs(", "|").removesuffix(")").split("|")
    ins, outs = (f"{each} : {', '.join(types[x[1:]] for x in each.split(', '))}" for each in (ins, outs))
    return f"pto.{name} ins({ins}) outs({outs})"


def _flag(verb: str, source: str, target: str, event: int) -> str:
    return f"pto.{verb}_flag[<PIPE_{source}>, <PIPE_{target}>, <EVENT_ID{event}>]"


def kernels(random: Random, arch: str, a: Touch, b: Touch, shape: str) -> tuple[str, str]:
    """With the pair, and without. Both have flags between the same pipes that order nothing."""
    types = _types(arch) | {"in": _WINDOW, "out": _WINDOW, "kept": _WINDOW, "window": _WINDOW, "start": "i32"}
    lines = [
        *(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 16, 32)),
        "%start = arith.constant 5 : i32",
        "%taken = arith.cmpi sgt, %m, %c0 : index",
    ]
    for name in ("src", "dst", "both"):
        lines.append(
            f"%{name}_view = pto.make_tensor_view %{name}, shape = [%c32, %c32], strides = [%c32, %c1]"
            " : !pto.tensor_view<?x?xf16>"
        )
    lines += [
        *_window("in", "src_view", 0, 0),
        *_window("out", "dst_view", 0, 0),
        *_window("kept", "dst_view", 16, 0),
    ]
    for name in ("vec", "mat", "scaling", "left", "right", "acc"):
        lines += _tile(name, types[name], 0)
    # The two names share all their bytes, or only a part.
    for name, touch in (("a", a), ("b", b)):
        types[name] = types[touch.operand]
        if touch.operand == "window":
            lines += _window(name, "both_view", random.randrange(16), random.randrange(16))
        else:
            shift = 0 if touch.operand in ("right", "acc") else 32 * random.randrange(16)
            lines += _tile(name, types[name], _CONTESTED + shift)
    barrier = "pto.barrier <PIPE_ALL>"
    for step in (
        *("tload ins(%in) outs(%vec)", "tload ins(%in) outs(%mat)", "tmov ins(%mat) outs(%left)"),
        *("tmov ins(%mat) outs(%right)", "tmatmul ins(%left, %right) outs(%acc)"),
        "tstore ins(%vec) outs(%kept)",
    ):
        lines += [_typed(step, types), barrier]

    event, early, reverse = random.sample(range(8), 3)
    first = [_flag("set", a.pipe, b.pipe, early), _typed(a.text.replace("%x", "%a"), types)]
    first += [_flag("wait", a.pipe, b.pipe, early)]
    first += [_flag(verb, b.pipe, a.pipe, reverse) for verb in ("set", "wait")]
    parts = {"A": "\n".join(first), "B": _typed(b.text.replace("%x", "%b"), types), "ALL": barrier}
    pair = {verb.upper(): _flag(verb, a.pipe, b.pipe, event) for verb in ("set", "wait")}

    def text(parts: dict[str, str]) -> str:
        body = "\n".join([*lines, *(parts.get(word, word) for word in SHAPES[shape].split("; "))])
        arguments = "%src: !pto.ptr<f16>, %dst: !pto.ptr<f16>, %both: !pto.ptr<f16>, %n: index, %m: index"
        kernel = f"func.func @k({arguments}) {{\n{body}\nreturn }}"
        return f'module attributes {{pto.target_arch = "{arch}"}} {{ {kernel} }}'

    return text(parts | pair), text(parts | dict.fromkeys(pair, ""))


def measure(count: int, seed: int, target: Target) -> tuple[list[str], list[str]]:
    """The kernels that are not clean with their pair, and those whose race is missed without it."""
    random = Random(seed)
    conflicts = islice(cycle(random.sample(CONFLICTS, len(CONFLICTS))), count)
    plans = [(random.choice(ARCHS), a, b, shape) for (a, b), shape in zip(conflicts, cycle(SHAPES))]
    trials = Harness(target).run(Case(parse(text)) for plan in plans for text in kernels(random, *plan))
    unclean, missed = [], []
    for (arch, a, b, shape), intact, cut in zip(plans, trials[::2], trials[1::2], strict=True):
        name = f"{a.text} then {b.text}, {shape}, on {arch}"
        if intact.finding or not intact.was_compared:
            unclean.append(f"{name}: {intact.finding.summary if intact.finding else intact.judgement.reason}")
        race = cut.finding and cut.finding.race
        if not race or race.missing != f"set_flag/wait_flag(PIPE_{a.pipe}, PIPE_{b.pipe})":
            missed.append(name)
    return unclean, missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    unclean, missed = measure(options.programs, options.seed, Target())
    for line in (*(f"not clean: {each}" for each in unclean), *(f"missed: {each}" for each in missed)):
        print(line)
    count = options.programs
    print(f"of {count}: {count - len(unclean)} clean with the pair, {count - len(missed)} caught without it")


if __name__ == "__main__":
    main()

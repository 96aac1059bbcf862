"""Random control flow over a few tiles, followed along random paths without building anything."""

import random
from collections import Counter

import pytest

from compiler.passes.insert_sync import insert_sync
from ptoir.ir import Block, Function, Module, Value, make_op
from ptoir.rewrite import replace_ops
from ptoir.types import F32, I1, I64, INDEX, Pointer, Tile

TILE = Tile("vec", F32, (8, 8), (8, 8))
PIPES = {"pto.tload": "PIPE_MTE2", "pto.tabs": "PIPE_V", "pto.tstore": "PIPE_MTE3", "pto.tci": "PIPE_S"}


def _program(rng, depth):
    """Pointers stand for their windows."""
    pointers = [Value(Pointer(F32)) for _ in range(3)]
    tiles = [Value(TILE) for _ in range(rng.choice((2, 4, 8, 30)))]
    number, condition = Value(INDEX), Value(I1)

    def block(depth, *args, end="scf.yield"):
        # Loads that are used in their own order keep many flags raised at once.
        ahead = rng.sample(tiles, rng.randint(0, len(tiles) // 3))
        loads = [make_op("pto.tload", src=pointers[0], dst=tile) for tile in ahead]
        uses = [make_op("pto.tabs", src=tile, dst=tile) for tile in ahead]
        return Block((*loads, *(op(depth) for _ in range(rng.randint(1, 4))), *uses, make_op(end)), args)

    def op(depth):
        tile, other, window = rng.choice(tiles), rng.choice(tiles), rng.choice(pointers)
        if depth and rng.random() < 0.35:
            name = rng.choice(("scf.for", "scf.if", "scf.while"))
            if name == "scf.for":
                return make_op(name, regions=[block(depth - 1, Value(INDEX))])
            first = block(depth - 1, end="scf.condition" if name == "scf.while" else "scf.yield")
            return make_op(
                name, regions=[first, block(depth - 1)], condition=condition if name == "scf.if" else None
            )
        return rng.choice(
            [
                *[make_op("pto.tload", src=window, dst=tile), make_op("pto.tabs", src=other, dst=tile)] * 3,
                make_op("pto.tstore", src=tile, dst=window),
                make_op("pto.tci", scalar=number, dst=tile),
            ]
        )

    head = []
    for index, tile in enumerate(tiles):
        address = make_op("arith.constant", [Value(I64)], {"value": 256 * index})
        head += [address, make_op("pto.alloc_tile", [tile], addr=address.result)]
    body = (*head, *block(depth).ops[:-1], *block(depth, end="func.return").ops)
    return Function("k", Block(body, (*pointers, number, condition)))


def _path(block, rng):
    for op in block.ops:
        if op.name == "scf.if":
            yield from _path(rng.choice(op.regions), rng)
        elif op.regions:
            for _ in range(rng.choice((0, 1, 3))):
                for region in op.regions:
                    yield from _path(region, rng)
            if op.name == "scf.while":
                yield from _path(op.regions[0], rng)
        else:
            yield op


def _problem(path, arch):
    """Each pipe holds the set of ops that it has seen finish."""
    seen, given = ({pipe: frozenset() for pipe in PIPES.values()} for _ in range(2))
    in_order = {"PIPE_S", "PIPE_MTE2", *(["PIPE_V"] if arch == "a5" else [])}
    raised, uses = {}, {}
    for time, op in enumerate(path):
        flag = tuple(op.attrs.values())
        if op.name == "pto.set_flag":
            if flag in raised:
                return "double set"
            raised[flag] = seen[flag[0]] | given[flag[0]]
        elif op.name == "pto.wait_flag":
            if flag not in raised:
                return "deadlock"
            seen[flag[1]] |= raised.pop(flag)
        elif flag == ("PIPE_ALL",):
            seen = dict.fromkeys(seen, frozenset(range(time)))
        elif op.name == "pto.barrier":
            if flag[0] in in_order:
                return "needless barrier"
            seen[flag[0]] |= given[flag[0]]
        elif pipe := PIPES.get(op.name):
            touched = [(op[role], role == "dst") for role in ("src", "dst") if role in op.roles]
            for value, writes in touched:
                for (other, wrote), then in uses.get(value, {}).items():
                    if (writes or wrote) and then not in seen[pipe] and not other == pipe in in_order:
                        return "race"
            for value, writes in touched:
                uses.setdefault(value, {})[pipe, writes] = time
            given[pipe] |= {time}
    return "left raised" if raised else None


def _synced(seed, arch, depth):
    return insert_sync(Module((_program(random.Random(seed), depth),), arch)).functions[0]


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_every_path_is_ordered_and_its_flags_pair_up(arch):
    met = Counter()
    for seed in range(100):
        function, rng = _synced(seed, arch, depth=3), random.Random(seed)
        met.update(word for op in function.body.walk() for word in op.attrs.values())
        assert {_problem(_path(function.body, rng), arch) for _ in range(6)} == {None}, seed
    assert met["EVENT_ID7"] and met["PIPE_ALL"]


def test_no_pair_of_a_straight_line_can_be_spared():
    for seed in range(40):
        function = _synced(seed, "a5", depth=0)
        ops = function.body.ops
        if any(op.attrs.get("pipe") == "PIPE_ALL" for op in ops):
            continue
        for place, op in enumerate(ops):
            if op.name == "pto.set_flag":
                wait = next(later for later in ops[place + 1 :] if later.attrs == op.attrs)
                assert _problem(replace_ops(function, {op: [], wait: []}).body.ops, "a5") == "race", seed

"""For each rule on rings, flags and ranks, a program that breaks it and words that its message must have."""

from dataclasses import replace

from ptoir.rewrite import map_functions
from ptoir.types import F16, F32, I8, I32, I64, SI8, View
from tests.reference.interpreter.teams import Pair, tile_type
from tests.reference.rules.programs import op, pointer, program, tile, window

ACC, HALF, WHOLE = tile_type((16, 32), loc="acc", layout="NZ"), tile_type((8, 32)), tile_type((16, 32))
TO_F16 = {"nosplit": True, "layout": "nz2nd", "quant": "f32_f16", "relu": "no_relu"}
TO_BYTES = TO_F16 | {"quant": "qf322b8_pre_scalar"}


def ring(arch="a3", pushed=ACC, popped=HALF, splits=(1, 1), before=None, after=None, **options):
    """One entry from the cube to the lanes. `before` and `after` add ops to the pair."""
    k = Pair(arch)
    k.ring(**options)
    if before:
        before(k)
    k.push(k.cube.op("alloc_tile", pushed), splits[0])
    k.entry = k.pop(popped, splits[1])
    k.free(splits[1])
    if after:
        after(k)
    return k.module


def converting(element=F16, arch="a3", layout_of_pop="ND", **options):
    popped = tile_type((16, 32), element, layout=layout_of_pop)
    return ring(arch, popped=popped, splits=(0, 0), **TO_F16 | options)


def scale(k):
    k.cube.op("set_quant_scalar", value=k.cube.constant(2.0, F32))


def open_rings(count):
    k = Pair()
    for number in range(count):
        k.ring(3, id=number)
    return k.module


def with_init(**attrs):
    return lambda k: next(each for each in k.ops if "dir_mask" in each.attrs).attrs.update(attrs)


def use_entry(k):
    k.op("tabs", src=k.entry, dst=k.entry)


def flag(name="sync.set", arch="a3", base=True, **attrs):
    steps = [op("set_ffts", src=pointer("i64"))] if base else []
    return program(*steps, op(name, None, {"pipe": "PIPE_MTE3", "flag_id": 1, **attrs}), arch=arch)


def put(stage=None, source=None):
    return program(op("comm.tput", dst=window("8x8"), src=source or window("8x8"), tmp=stage or tile()))


def reserve(**attrs):
    return op("reserve_buffer", I32, {"name": "q", "size": 256, "location": "vec", "auto": True, **attrs})


def from_lanes(pushed, arch="a5", split=1):
    k = Pair(arch)
    k.ring(2)
    k.op("tpush_to_aic", None, {"split": split}, src=k.op("alloc_tile", pushed))
    return k.module


BROKEN = {
    "reservation": (program(reserve(auto=False, base=32)), "no multiple of 256"),
    "reservation-mixed": (program(reserve(), reserve(name="r", auto=False, base=0)), "it is auto"),
    "ring-core": (map_functions(ring(), lambda each: replace(each, kernel_kind=None)), "in a cube function"),
    "ring-init": (ring(local_slot_num=3, room=8192), "outside 1..2"),
    "ring-ends": (ring(before=with_init(slot_num=1)), "slot_num is 2 here, but 1 in @k_aiv"),
    "ring-nosplit": (ring(nosplit=True), "contradict nosplit = true"),
    "ring-flags": (open_rings(5), "flags 16 to 19"),
    "ring-room": (ring(room=4064), "need 4096, and 'c2v0' has 4064"),
    "ring-form": (ring(slot_size=2056), "not aligned"),
    "ring-use": (ring(after=lambda k: k.cube.op("tfree_from_aiv", None, {"split": 1})), "no direction v2c"),
    "ring-operands": (ring(after=lambda k: k.pop(View((8, 32), F32), 1)), "no global entries"),
    "ring-split": (
        ring(pushed=replace(ACC, valid=(15, 32)), popped=replace(HALF, valid=(None, 32))),
        "not 15",
    ),
    "ring-agreement": (ring(popped=tile_type((8, 32), I32)), "it takes i32, and the push gives f32"),
    "ring-slot": (ring(slot_size=1024), "takes 2048 bytes, and a slot has 1024"),
    "ring-freed": (ring("a5", after=use_entry), "pto.tabs uses"),
    "ring-entry-form": (from_lanes(tile_type((16, 16), F16)), "established for NZ tiles"),
    "epilogue-ring": (ring(popped=tile_type((8, 32), F16), **TO_F16 | {"nosplit": False}), "nosplit = true"),
    "epilogue-entry": (converting(SI8, **TO_BYTES), "no pto.set_quant_scalar"),
    "epilogue-payload": (converting(before=scale), "f32_f16 takes no such payload"),
    "epilogue-policy": (converting(I8, before=scale, **TO_BYTES), "wants si8"),
    "epilogue-form": (converting(layout="nz2dn", layout_of_pop="DN"), "nz2dn is not established on a3"),
    "cross-flag": (flag("set_intra_block", flag_id=16), "outside 0..15"),
    "cross-flag-form": (flag(arch="a5"), "mode 2"),
    "ffts-base": (flag(base=False), "no pto.set_ffts"),
    "ffts-pointer": (program(op("set_ffts", src=pointer("i32"))), "i64 or i8"),
    "syncall-operands": (program(op("syncall", None, {"mode": "soft", "core_type": "mix"})), "workspace"),
    "remote-operands": (put(source=window("4x16")), "two sides differ"),
    "remote-form": (put(tile(layout="DN")), "not established"),
    "signal-operands": (
        program(op("comm.twait", None, {"cmp": "ge"}, src=window("1x1", "i32"), value=I64)),
        "i64",
    ),
}

SOUND = {
    "a direct slot holds only a lane's share": ring("a5", slot_size=1024),
    "a staged tile outlives its free": ring(after=use_entry),
    "a staged reservation holds only the local slots": ring(local_slot_num=1, room=2048),
    "an unsplit pop may take fewer rows": ring(popped=replace(WHOLE, valid=(3, 32)), splits=(0, 0)),
    "a lane may push an odd share": from_lanes(tile_type((7, 16), F16), "a3"),
    "four rings of both directions fit": open_rings(4),
    "a push may narrow": converting(SI8, before=scale, **TO_BYTES),
    "a5 names lane 1 by ids from 16": flag("set_intra_block", "a5", base=False, flag_id=31),
}

DISAGREEING = {
    "split 2, and the push split 1": ring(popped=tile_type((16, 16)), splits=(1, 2)),
    "an entry of 14x32, and the push gives 16x32": ring(popped=replace(HALF, valid=(7, 32))),
    "an entry of 16x24, and the push gives 16x32": ring("a5", popped=tile_type((8, 24))),
}

"""Variants of what cores share: a whole program, with one setting changed for every op that it binds."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.sides import Ring, Sides, sides_of
from ptoir.dialect import OPS
from ptoir.ir import Module, Op
from ptoir.op_table.cores import EPILOGUE
from ptoir.pairs import CROSS_SYNC
from ptoir.query import fingerprint
from reference.rules import INVALIDATING, check

Change = Callable[[Sides], None]

_SLOT_COUNTS, _EXTRA_BYTES = (3, 6, 16), (4, 32, 96)
_SPLITS = range(5)
_NUMBERS = {"flag_id": (0, 10, 15, 16, 31), "ffts_mode": (0, 1, 2)}
_ATTEMPTS = 4


def ring_variant(module: Module, choices: Choices) -> tuple[str, Module] | None:
    """Return a variant that breaks at most one rule, after the feature that counts its kind of change."""
    for sides in sides_of(module)[:1]:
        changes = [
            *_of_signals(sides, choices),
            *(it for ring in sides.rings for it in _of_ring(sides, ring, choices)),
        ]
        for words, change in choices.shuffled(changes)[:_ATTEMPTS]:
            change(fresh := sides.afresh())
            if (variant := fresh.finish()) and fingerprint(variant) != fingerprint(module):
                broken = {each.rule for each in check(variant, external=True) if each.grade in INVALIDATING}
                if len(broken) < 2:
                    return f"variant {words} {module.arch}", variant
    return None


def _setting(ops: Sequence[Op], **attrs: object) -> Change:
    return lambda sides: sides.set(ops, **attrs)


def _of_ring(sides: Sides, ring: Ring, choices: Choices) -> Iterator[tuple[str, Change]]:
    attrs, slots = ring.cube.attrs, choices.pick(_SLOT_COUNTS)
    resized = partial(Sides.resize, ring=ring, slots=slots, local_slots=slots)
    yield "ring slot_num", partial(resized, slot_size=attrs["slot_size"])
    yield "ring slot_size", partial(resized, slot_size=attrs["slot_size"] + choices.pick(_EXTRA_BYTES))
    steps = [op for op in sides.users(ring) if "split" in op.attrs]
    yield "ring split", _setting(steps, split=choices.pick(_SPLITS))
    yield "ring dir_mask", _setting(ring, dir_mask=choices.between(1, 3))
    for key, words in EPILOGUE.items() if "quant" in attrs else ():
        yield f"ring {key}", _setting(ring, **{key: choices.pick(words)})


def _of_signals(sides: Sides, choices: Choices) -> Iterator[tuple[str, Change]]:
    signals = sides.named(*CROSS_SYNC)
    for op in signals:
        for key, words in OPS[op.name].attrs.items():
            options: Sequence[object] = words or _NUMBERS[key]
            # Any pipe serves at one end, but the other settings must agree, or the cores wait for ever.
            alike = (each for each in signals if key in op.attrs and each.attrs.get(key) == op.attrs[key])
            if changed := [op] if key == "pipe" else list(alike):
                yield f"{op.name} {key}", _setting(changed, **{key: choices.pick(options)})

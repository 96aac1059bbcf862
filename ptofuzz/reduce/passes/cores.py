"""Losing a kernel's second core, or what its two cores hand each other. Both sides change at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from ptofuzz.programs.edit.dead_code import has_effect, sliced, without_unused_arguments
from ptofuzz.programs.edit.editor import Editor, with_attrs, with_operands
from ptofuzz.programs.edit.ends import Ends, as_pair
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.lowering import raised, slot_count
from ptofuzz.programs.edit.meetings import BETWEEN_CORES, cut_loose, depends_on_lane, meets
from ptofuzz.programs.edit.sides import Ring, Sides
from ptofuzz.programs.edit.storage import with_addresses_completed
from ptofuzz.programs.edit.tensors import known
from ptofuzz.programs.edit.tidy import with_constants_first
from ptofuzz.programs.edit.well_formed import is_well_formed
from ptofuzz.reduce.moves import Draft, Move, Reducible, short
from ptoir import rings
from ptoir.cores import KINDS, SECTIONS, Kind
from ptoir.ir import Function, Module, Op
from ptoir.launch import FIRST_BLOCK
from ptoir.op_table import ops_that
from ptoir.op_table.cores import EPILOGUE
from ptoir.pairs import CROSS_SETS, CROSS_SYNC, CROSS_WAITS
from ptoir.rings import STEP
from reference.geometry.rings import FLAG_IDS

SidePass = Callable[[Sides], Iterator[Move]]

_CONTROL = ops_that("loops", "branches")
_FIRST_BLOCK = {f"pto.{name}": FIRST_BLOCK[name] for name in ("get_block_idx", "get_block_num")}
_FEWER_TRIPS = (2, 3, 5)


def _tidied(function: Function) -> Function:
    """A loop or a branch that is left empty may be the trigger, so it stays until another move drops it."""
    flow = Flow(function)
    roots = (op for op in flow.ops if has_effect(op) or op.name in _CONTROL)
    return with_constants_first(with_addresses_completed(sliced(flow, roots)))


def on_both(sides: Sides, words: str, change: Callable[[Sides], object], at: Op | None = None) -> Move:
    """Return the move that edits both sides, and drops the code that this leaves dead."""

    def build() -> Draft | None:
        change(fresh := sides.afresh())
        module = fresh.finish(_tidied)
        is_sound = module and all(is_well_formed(each) for each in module.functions if each.body.ops)
        return Draft(module) if module and is_sound else None

    return Move(words, build, at.position if at else None)


def keep_one_core(sides: Sides) -> Iterator[Move]:
    for kind in reversed(KINDS):
        yield Move(f"only the {kind} core", partial(_alone, sides, kind))
    # A verifier's bug may be in an op whose result is unused, which every tidied draft loses.
    for kind in reversed(KINDS):
        yield Move(f"only the {kind} core, with its dead code", partial(_alone, sides, kind, tidies=False))


def _alone(sides: Sides, kind: Kind, *, tidies: bool = True) -> Draft | None:
    editor = sides.afresh().editors[kind]
    flow, ends = editor.flow, sides.ends
    cut_loose(editor, (op for op in sides.ops[kind] if op.name in BETWEEN_CORES))
    _in_first_block(editor)
    editor.remove(*(op for op in flow.ops if SECTIONS.get(op.name, kind) != kind))
    if not is_well_formed(function := editor.finish()):
        return None
    gone = (flow.function, *(ends or ()))
    others = tuple(each for each in sides.module.functions if each not in gone)
    stem = function.name.removesuffix("_aic").removesuffix("_aiv")
    name = function.name if any(each.name == stem for each in others) else stem
    function = _tidied(function) if tidies else with_addresses_completed(function)
    kernel = replace(without_unused_arguments(function), name=name, is_private=False)
    return Draft(replace(sides.module, functions=(*others, kernel)))


def _in_first_block(editor: Editor) -> None:
    for op in editor.flow.named(*_FIRST_BLOCK):
        editor.forward(op.result, editor.constant(_FIRST_BLOCK[op.name], op.result.scalar))


def plain_forms(sides: Sides) -> Iterator[Move]:
    if sides.named(*_FIRST_BLOCK):
        yield on_both(sides, "one block", lambda its: [*map(_in_first_block, its.editors.values())])
    if ends := sides.ends:
        if ends.entry:
            yield Move("a pair without an entry", partial(_without_entry, sides.module, ends, ends.entry))
        if sides.named(*rings.LOWERED_INITS):
            yield Move("lowered ring ops -> front-end ops", partial(_raised, sides.module, ends))


def _without_entry(module: Module, ends: Ends, entry: Function) -> Draft:
    pair = as_pair(replace(module, functions=ends.functions), entry.name).functions
    return Draft(replace(module, functions=(*(each for each in module.functions if each not in ends), *pair)))


def _raised(module: Module, ends: Ends) -> Draft:
    functions = ((each in ends.functions and raised(each)) or each for each in module.functions)
    return Draft(replace(module, functions=tuple(functions)))


def _cut(ops: Sequence[Op], sides: Sides) -> None:
    for op in ops:
        cut_loose(sides.editor(op), [op], stores=False)


def _direction(sides: Sides, op: Op) -> rings.Direction:
    is_producer = STEP.get(op.name, "push") in ("alloc", "push")
    return "c2v" if is_producer == (op in sides.ops["cube"]) else "v2c"


def drop_rings(sides: Sides) -> Iterator[Move]:
    for ring in sides.rings:
        users = sides.users(ring)
        yield on_both(sides, "without a ring", partial(_cut, [*ring, *users]), ring.cube)
        for direction in rings.directions(ring.cube) if ring.cube.attrs["dir_mask"] == 3 else ():
            others = [op for op in users if _direction(sides, op) != direction]
            change = partial(_keep_direction, ring, direction, others)
            yield on_both(sides, f"a ring for {direction} only", change, ring.cube)


def _keep_direction(ring: Ring, direction: rings.Direction, others: Sequence[Op], sides: Sides) -> None:
    _cut(others, sides)
    for init in ring:
        kept = rings.consumer_buffer(init, direction)
        if init.name in rings.FRONT_END_INITS:
            buffers = {"c2v_consumer_buf": None, "v2c_consumer_buf": None, f"{direction}_consumer_buf": kept}
        else:
            buffers = {"local": kept, "peer_local": None}
        sides.editor(init).update(init, **buffers)
    sides.set(ring, dir_mask=1 if direction == "c2v" else 2, slot_num=slot_count(ring.cube))


def _is_by_lane(sides: Sides, op: Op) -> bool:
    """Whether it is a branch that the two lanes take differently, so that the cube has none like it."""
    lane = sides.ends.lane if sides.ends else None
    return op.name == "scf.if" and depends_on_lane(sides.editor(op).flow, op["condition"], lane)


def _in_turn(sides: Sides, ops: Sequence[Op]) -> list[list[Op]]:
    """Group ops by the time at which they run: those in the arms of a branch by lane run at one time."""

    def time(op: Op) -> Op:
        parent = sides.editor(op).flow.parent[op]
        return parent if parent and _is_by_lane(sides, parent) else op

    return [list(group) for _, group in groupby(ops, time)]


def drop_transfers(sides: Sides) -> Iterator[Move]:
    """Drop a push with the pop that has its place in the text, or a neighbour, as when one is sent ahead."""
    for ring in sides.rings:
        for direction in rings.directions(ring.cube):
            ops = [op for op in sides.users(ring) if op.name in STEP and _direction(sides, op) == direction]
            allocs, pushes, pops, frees = (
                _in_turn(sides, [op for op in ops if STEP[op.name] == step])
                for step in ("alloc", "push", "pop", "free")
            )
            for shift in (0, 1, -1):
                for sent in reversed(range(max(-shift, 0), min(len(pushes), len(pops) - shift))):
                    got = sent + shift
                    groups = *allocs[sent : sent + 1], pushes[sent], pops[got], *frees[got : got + 1]
                    change = partial(_cut, [op for group in groups for op in group])
                    yield on_both(sides, f"without a push and pop {shift:+}", change, pushes[sent][0])


def drop_signals(sides: Sides) -> Iterator[Move]:
    """The data that they ordered must have gone first, or else the reference finds a race."""
    if signals := sides.named(*CROSS_SYNC, "pto.set_ffts"):
        yield on_both(sides, "without flags between cores", partial(_cut, signals))
    flags = [op for op in sides.named(*CROSS_SETS, *CROSS_WAITS) if "flag_id" in op.attrs]
    for number in sorted({op.attrs["flag_id"] % FLAG_IDS for op in flags}):
        uses = [op for op in flags if op.attrs["flag_id"] % FLAG_IDS == number]
        yield on_both(sides, f"without flag {number} between cores", partial(_cut, uses))
    joint = ([op for op in sides.ops[kind] if op.attrs.get("core_type") == "mix"] for kind in KINDS)
    for twins in zip(*joint, strict=False):
        yield on_both(sides, "without a syncall", partial(_cut, twins), twins[0])
        if twins[0].attrs["mode"] == "soft":
            yield on_both(sides, "soft syncall -> hard", partial(_harden, twins), twins[0])


def _harden(twins: Sequence[Op], sides: Sides) -> None:
    for op in twins:
        sides.editor(op).update(op, workspace=None, used_cores=None)
    sides.set(twins, mode="hard")


def twin_regions(sides: Sides) -> list[tuple[Op, Op]]:
    """Return the loops and branches in which the sides meet, each of the cube's with that of the lanes."""
    cube, vector = (
        [op for op in sides.ops[kind] if op.name in _CONTROL and meets(op) and not _is_by_lane(sides, op)]
        for kind in KINDS
    )
    return [pair for pair in zip(cube, vector, strict=False) if pair[0].name == pair[1].name]


def fewer_trips(sides: Sides) -> Iterator[Move]:
    for twins in (pair for pair in twin_regions(sides) if pair[0].name == "scf.for"):
        for trips in _FEWER_TRIPS:
            yield on_both(sides, f"{trips} trips on both cores", partial(_set_trips, twins, trips), twins[0])


def _set_trips(loops: Sequence[Op], trips: int, sides: Sides) -> None:
    for loop in loops:
        editor, of = sides.editor(loop), loop["upper"].scalar
        editor.update(
            loop, lower=editor.constant(0, of), upper=editor.constant(trips, of), step=editor.constant(1, of)
        )


def simplify_rings(sides: Sides) -> Iterator[Move]:
    for ring in sides.rings:
        attrs = {**ring.vector.attrs, **ring.cube.attrs}
        plainer: dict[str, dict[str, object]] = {
            f"without {key}": {key: None} for key in ("nosplit", "flag_base") if key in attrs
        }
        if attrs.get("quant") == "no_convert":
            plainer["without its epilogue"] = dict.fromkeys(EPILOGUE)
        if attrs.get("relu") == "normal_relu":
            plainer["without ReLU"] = {"relu": "no_relu"}
        for words, changed in plainer.items():
            yield on_both(sides, f"a ring {words}", partial(_set, ring, changed), ring.cube)
        for slots in (count for count in (1, 2) if count < slot_count(ring.cube)):
            yield on_both(sides, f"a ring of {slots} slots", partial(_set_slots, ring, slots), ring.cube)
        if "local_slot_num" in attrs:
            yield on_both(sides, "a ring without local_slot_num", partial(_keep_all_slots, ring), ring.cube)
        if "id" in attrs:
            named = [*ring, *sides.users(ring)]
            yield on_both(sides, "a ring with id 0", partial(_set, named, {"id": None}), ring.cube)


def _set(ops: Sequence[Op], attrs: dict[str, object], sides: Sides) -> None:
    sides.set(ops, **attrs)


def _keep_all_slots(ring: Ring, sides: Sides) -> None:
    slots = slot_count(ring.cube)
    sides.resize(ring, slots=slots, local_slots=slots, slot_size=ring.cube.attrs["slot_size"])
    sides.set(ring, local_slot_num=None)


def _set_slots(ring: Ring, slots: int, sides: Sides) -> None:
    attrs = ring.cube.attrs
    local_slots = min(attrs.get("local_slot_num", slots), slots)
    sides.resize(ring, slots=slots, local_slots=local_slots, slot_size=attrs["slot_size"])


def drop_ring_extras(reducible: Reducible) -> Iterator[Move]:
    """Drop the operands that one end can do without, whatever the other has."""
    for op in reducible.flow.ops:
        spare = ["lane"] if op.name in STEP else []
        if STEP.get(op.name) == "free":
            spare.append("src")
        if op.name in rings.FRONT_END_INITS:
            spare += [f"{each}_consumer_buf" for each in ("c2v", "v2c") if each not in rings.directions(op)]
        for role in (role for role in spare if role in op.roles):
            yield reducible.swap(f"{short(op)} without {role}", op, with_operands(op, **{role: None}))
        if "flag" in op.roles and (number := known(reducible.flow.numbers(op, "flag"))):
            stated = replace(with_operands(op, flag=None), attrs={**op.attrs, "flag_id": number[0]})
            yield reducible.swap(f"{short(op)} with its id stated", op, stated)
        if "ffts_mode" in op.attrs:
            yield reducible.swap(f"{short(op)} without ffts_mode", op, with_attrs(op, ffts_mode=None))


def share_operands(reducible: Reducible) -> Iterator[Move]:
    """Let an op read what an earlier one has read. A push needs a product, which this keeps short."""
    flow = reducible.flow
    readers = flow.named("pto.tload", "pto.tmov")
    for op in readers if any(op.name in BETWEEN_CORES for op in flow.ops) else ():
        alike = (
            each["src"]
            for each in readers
            if each["src"].type == op["src"].type and flow.always_precedes(each, op)
        )
        if (source := next(alike, op["src"])) is not op["src"]:
            yield reducible.swap(f"{short(op)} of an earlier source", op, with_operands(op, src=source))

"""`tmov`, `textract`, `tinsert`, `tfillpad`, and the ways out of the accumulator."""

from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.edit.flow import ACC_EXITS
from ptofuzz.programs.edit.resize import OFFSET_ROLES
from ptofuzz.programs.near_misses.site import Site, breaks, has, located
from ptofuzz.programs.tile_types import extents, granules
from ptoir.ir import Op, make_op
from ptoir.types import F32, I64, LOCS
from reference.geometry.tiles import is_left_vector
from reference.rules.facts import Facts
from reference.rules.moves import MOVES, as_move
from reference.rules.padding import FILLPADS
from reference.rules.rule import pto

_PARTIAL = pto("textract tinsert")


def _whole_and_part(site: Site) -> tuple[str, str]:
    return ("src", "dst") if site.op.name == "pto.textract" else ("dst", "src")


@breaks("move-route", MOVES)
def take_missing_route(site: Site) -> None:
    move = as_move(site.op, site.facts)
    moves = [move._replace(dst=replace(move.dst, loc=loc)) for loc in LOCS]
    loc = site.pick([each.dst.loc for each in moves if not each.exists])
    site.retile("dst", tile_types.with_loc(move.dst, loc))


def _has_checked_layouts(op: Op, facts: Facts) -> bool:
    is_checked = op.name == "pto.textract" or facts.arch == "a5"
    return op["src"].tile.loc == "acc" or (is_checked and op["dst"].tile.loc in ("left", "right"))


@breaks("move-layout", MOVES, _has_checked_layouts)
def move_other_layout(site: Site) -> None:
    site.change_layout(site.pick(("dst", "src")), "NZ", "ZN", "ZZ", "ND")


@breaks("move-shape", pto("tmov"), lambda op, facts: facts.arch == "a3" or op["src"].tile.loc == "mat")
def move_other_shape(site: Site) -> None:
    role = site.pick(("dst", "src"))
    site.retile(role, tile_types.grown(site.tile(role), site.pick((0, 1))))


def _has_checked_elements(op: Op, facts: Facts) -> bool:
    src, dst = op["src"].tile.loc, op["dst"].tile.loc
    is_checked = op.name != "pto.tmov" or (src == "vec" if facts.arch == "a3" else "mat" in (src, dst))
    return is_checked and src != "acc" and dst not in ("bias", "scaling")


@breaks("move-dtype", MOVES, _has_checked_elements)
def move_other_element(site: Site) -> None:
    site.change_element("dst")


@breaks("move-bounds", _PARTIAL)
def move_past_edge(site: Site) -> None:
    (whole, part), axis = map(site.tile, _whole_and_part(site)), site.pick((0, 1))
    step = max(granules(whole)[axis], granules(part)[axis])
    room = whole.shape[axis] - (part.shape if site.op.name == "pto.textract" else extents(part))[axis]
    past = (room // step + 1) * step
    site.put(**{OFFSET_ROLES[axis]: site.constant(site.pick((past, past, whole.shape[axis] + step, -step)))})


@breaks("move-offset", _PARTIAL, lambda op, facts: facts.arch == "a3" and op["src"].tile.loc != "acc")
def move_off_grid(site: Site) -> None:
    role = _whole_and_part(site)[0]
    whole = site.tile(role)
    axis = site.pick((1, 0) if whole.loc == "mat" else (1,))
    site.retile(role, tile_types.grown(whole, axis))
    site.put(**{OFFSET_ROLES[axis]: site.constant(site.pick((1, granules(whole)[axis] // 2)))})


@breaks("move-transpose", MOVES, located("dst", "right"))
def transpose_half_squares(site: Site) -> None:
    src = site.allocate(tile_types.whole("mat", F32, (32, 16), "NZ"))
    dst = site.allocate(tile_types.whole("right", F32, (site.pick((8, 24)), 16), "ZN"))
    site.op = make_op("pto.textract", src=src, row=site.constant(0), col=site.constant(0), dst=dst)


def _grow_both(site: Site, axis: int) -> None:
    shape = tile_types.grown(site.tile("src"), axis).shape
    for role in ("src", "dst"):
        site.alter(role, shape=shape)


@breaks("move-table", pto("tmov"), located("dst", "bias", "scaling"))
def move_ragged_table(site: Site) -> None:
    _grow_both(site, site.pick((0, 1)))


@breaks("move-vector", MOVES, lambda op, facts: is_left_vector(op["dst"].tile))
def move_ragged_row(site: Site) -> None:
    _grow_both(site, 1)


@breaks("fillpad-pad", FILLPADS)
def pad_with_nothing(site: Site) -> None:
    site.alter("dst", pad="null")


@breaks("fillpad-mismatch", FILLPADS)
def pad_other_source(site: Site) -> None:
    src = replace(site.tile("src"), shape=site.tile("dst").shape)
    element = site.pick([element for element in tile_types.ELEMENTS if element.size != src.element.size])
    others = tile_types.grown(src, 0), tile_types.grown(src, 1), tile_types.with_element(src, element)
    site.retile("src", site.pick(others))


@breaks("quant-source", pto("tstore tmov"), located("src", "vec", "mat"))
def quantize_outside_acc(site: Site) -> None:
    if site.choices.chance(50):
        site.put(quant=site.constant(0x3F800000, I64))
    else:
        site.set(reluPreMode="normal_relu")


@breaks("quant-payload", ACC_EXITS, has("fp"))
def keep_words_elsewhere(site: Site) -> None:
    site.retile("fp", tile_types.with_loc(site.tile("fp"), site.pick(("mat", "vec", "bias"))))


@breaks("quant-dtype", ACC_EXITS, located("src", "acc"))
def leave_as_other_type(site: Site) -> None:
    if site.op.name == "pto.tstore":
        element = site.other_than(site.op["dst"].view.element, tile_types.ELEMENTS)
        site.put(dst=site.window(extents(site.tile("src")), element))
    else:
        site.change_element("dst")


@breaks("quant-dtype", ACC_EXITS, lambda op, facts: "fp" in op.roles or "quant" in op.roles)
def drop_payload(site: Site) -> None:
    site.put(fp=None, quant=None)

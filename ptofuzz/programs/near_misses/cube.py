"""Matrix products and `mte_l0c_gm`."""

from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Site, breaks
from ptofuzz.programs.tile_types import along, extents
from ptofuzz.programs.traits import converts_from_acc
from ptoir.ir import Value, make_op
from ptoir.types import F16, F32, I8, I32, I64, Tile
from reference.geometry.pitches import inner_axis
from reference.numerics import MODES
from reference.rules.cube import MATMULS, MAX_EXTENT, PRODUCTS, SHARED_AXES, WITH_BIAS
from reference.rules.rule import pto

_FIXPIPE = pto("mte_l0c_gm")


@breaks("matmul-loc", PRODUCTS)
def multiply_elsewhere(site: Site) -> None:
    role = site.pick(site.tile_roles())
    site.retile(role, tile_types.with_loc(site.tile(role), site.pick(("mat", "vec"))))


@breaks("matmul-dtype", PRODUCTS)
def multiply_other_type(site: Site) -> None:
    site.change_element(site.pick(("lhs", "rhs", "dst")))


@breaks("matmul-layout", MATMULS, lambda op, facts: facts.arch == "a5")
def multiply_other_layout(site: Site) -> None:
    site.change_layout(site.pick(("rhs", "dst")), "NZ", "ZN", "ZZ")


@breaks("matmul-shape", MATMULS)
def multiply_other_shape(site: Site) -> None:
    site.make_static("lhs", "rhs", "dst")
    role, axis = site.pick(("lhs", "rhs", "dst")), site.pick((0, 1))
    larger = tile_types.grown(site.tile(role), axis)
    site.retile(role, tile_types.with_valid(larger, axis, larger.shape[axis]))


@breaks("matmul-extent", MATMULS)
def multiply_too_deep(site: Site) -> None:
    """Only 8-bit operands are this deep and still fit their spaces."""
    depth = MAX_EXTENT + 1
    site.op = make_op(
        "pto.tmatmul",
        lhs=site.allocate(tile_types.whole("left", I8, (16, depth), "ZZ")),
        rhs=site.allocate(tile_types.whole("right", I8, (depth, 16), "ZN")),
        dst=site.allocate(tile_types.whole("acc", I32, (16, 16), "NZ")),
    )


@breaks("matmul-bias", WITH_BIAS)
def add_other_bias(site: Site) -> None:
    bias = site.tile("bias")
    element = site.other_than(bias.element, (F32, I32, F16))
    site.retile("bias", site.pick((tile_types.with_element(bias, element), tile_types.grown(bias, 0))))


def _square_factors(site: Site) -> dict[str, Tile]:
    """Return the tiles of a product of the op's element type, each at least two boxes high and wide."""
    element = site.tile("lhs").element
    return tile_types.product_tiles(element, 2 * tile_types.side(element), site.arch)


def _along_lines(role: str, tile: Tile) -> list[tuple[str, int]]:
    """The axis that gives an operand its pitch, and the axis of another operand that must agree with it."""
    pairs = ([(one, axis), (other, its)] for one, axis, other, its in SHARED_AXES)
    return next(pair for pair in pairs if (role, inner_axis(tile)) in pair)


def _fill_multiply_store(site: Site, owners: dict[str, Value], parts: dict[str, Value]) -> None:
    """Replace the op by two moves, a product of them or their parts, and a store of its result."""
    for role in ("lhs", "rhs"):
        staged = replace(owners[role].tile, loc="mat", compact=0)
        source = site.allocate(tile_types.with_layout(staged, "NZ" if role == "lhs" else "ZN"))
        site.insert(make_op("pto.tmov", src=source, dst=owners[role]))
    taken, acc = owners | parts, owners["dst"]
    site.insert(make_op("pto.tmatmul", lhs=taken["lhs"], rhs=taken["rhs"], dst=taken["dst"]))
    site.op = make_op("pto.tstore", src=acc, dst=site.window(extents(acc.tile), acc.tile.element))


@breaks("matrix-pitch", MATMULS)
def multiply_short_lines(site: Site) -> None:
    """M, K or N is short by a box or more, and one tile that would have to be compact is not."""
    tiles = _square_factors(site)
    role = site.pick(tuple(tiles))
    half = tiles[role].shape[0] // 2
    valid = site.pick((half, half, half - 1, 2))
    for each, axis in _along_lines(role, tiles[role]):
        tiles[each] = replace(tile_types.with_valid(tiles[each], axis, valid), compact=int(each != role))
    _fill_multiply_store(site, {each: site.allocate(tile) for each, tile in tiles.items()}, {})


@breaks("matrix-pitch", MATMULS)
def multiply_strided_sub_tile(site: Site) -> None:
    """The product takes half of each line of one tile."""
    tiles = _square_factors(site)
    role = site.pick(tuple(tiles))
    parent = site.allocate(tiles[role])
    for each, axis in _along_lines(role, parent.tile):
        shape = along(parent.tile.shape, axis, parent.tile.shape[axis] // 2)
        tiles[each] = replace(tiles[each], shape=shape, valid=shape)
    zero, sizes = site.constant(0), {"sizes": tiles[role].shape}
    part = site.define("pto.subview", tiles[role], sizes, src=parent, row=zero, col=zero)
    owners = {each: parent if each == role else site.allocate(tile) for each, tile in tiles.items()}
    _fill_multiply_store(site, owners, {role: part})


@breaks("fixpipe-space", _FIXPIPE)
def copy_between_other_spaces(site: Site) -> None:
    role = site.pick(("src", "dst"))
    site.put(**{role: site.pointer(site.op[role].pointer.element, site.pick(("vec", "mat")))})


@breaks("pre-quant-payload", _FIXPIPE, lambda op, facts: converts_from_acc(op))
def pass_other_payload(site: Site) -> None:
    wants_table = MODES[site.op.attrs["pre_quant"]].payload == "vec"
    is_swap = not site.choices.chance(30)
    if wants_table == is_swap:
        site.put(payload=site.scalar(F32 if is_swap else I64))
    else:
        element, space = (F32, "scaling") if is_swap else site.pick(((I64, "scaling"), (F32, "vec")))
        site.put(payload=site.pointer(element, space))


@breaks("pre-quant-payload", _FIXPIPE)
def scale_a_plain_cast(site: Site) -> None:
    if site.op["src"].pointer.element != F32:
        site.put(src=site.pointer(F32, "acc"))
    mode = MODES[site.pick(("f32_f16", "f32_bf16"))]
    site.put(dst=site.pointer(mode.destinations[0]), payload=site.pointer(F32, "scaling"), clip=None)
    site.set(pre_quant=mode.name)


@breaks("pre-quant-dtype", _FIXPIPE, lambda op, facts: converts_from_acc(op))
def convert_by_other_mode(site: Site) -> None:
    payload = MODES[site.op.attrs["pre_quant"]].payload
    site.set(pre_quant=site.pick([name for name, mode in MODES.items() if mode.payload == payload]))


@breaks("pre-relu", _FIXPIPE)
def rectify_with_other_slope(site: Site) -> None:
    mode, has_slope = site.pick(
        (("normal_relu", True), ("scalar_relu", False), ("vector_relu", True), ("pwl", False))
    )
    site.put(slope=site.scalar(F32) if has_slope else None)
    site.set(pre_relu=mode)

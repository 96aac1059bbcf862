"""Matrix products and `mte_l0c_gm`."""

from dataclasses import replace

from ptofuzz.near_misses import edits
from ptofuzz.near_misses.site import Site, breaks
from ptoir.ir import Op, make_op
from ptoir.types import F16, F32, I8, I32, I64
from reference.geometry.tiles import layout
from reference.numerics import MODES
from reference.rules.cube import MATMULS, MAX_EXTENT, PRODUCTS
from reference.rules.facts import Facts
from reference.rules.rule import pto

_FIXPIPE = pto("mte_l0c_gm")


@breaks("matmul-loc", PRODUCTS)
def multiply_elsewhere(site: Site) -> None:
    role = site.pick(site.tile_roles())
    site.retile(role, edits.with_loc(site.tile(role), site.pick(("mat", "vec"))))


@breaks("matmul-dtype", PRODUCTS)
def multiply_other_type(site: Site) -> None:
    role = site.pick(("lhs", "rhs", "dst"))
    tile = site.tile(role)
    site.retile(role, edits.with_element(tile, edits.other_than(site.choices, edits.ELEMENTS, tile.element)))


@breaks("matmul-layout", MATMULS, lambda op, facts: facts.arch == "a5")
def multiply_other_layout(site: Site) -> None:
    role = site.pick(("rhs", "dst"))
    tile = site.tile(role)
    site.retile(
        role, edits.with_layout(tile, edits.other_than(site.choices, ("NZ", "ZN", "ZZ"), layout(tile)))
    )


@breaks("matmul-shape", MATMULS)
def multiply_other_shape(site: Site) -> None:
    for role in ("lhs", "rhs", "dst"):
        site.retile(role, replace(site.tile(role), valid=edits.extents(site.tile(role))))
    role, axis = site.pick(("lhs", "rhs", "dst")), site.pick((0, 1))
    larger = edits.grown(site.tile(role), axis)
    site.retile(role, edits.with_valid(larger, axis, larger.shape[axis]))


@breaks("matmul-extent", MATMULS)
def multiply_too_deep(site: Site) -> None:
    """Only 8-bit operands are this deep and still fit their spaces."""
    depth = MAX_EXTENT + 1
    site.op = make_op(
        "pto.tmatmul",
        lhs=site.allocate(edits.whole("left", I8, (16, depth), "ZZ")),
        rhs=site.allocate(edits.whole("right", I8, (depth, 16), "ZN")),
        dst=site.allocate(edits.whole("acc", I32, (16, 16), "NZ")),
    )


@breaks("matmul-bias", pto("tmatmul.bias tgemv.bias"))
def add_other_bias(site: Site) -> None:
    bias = site.tile("bias")
    element = edits.other_than(site.choices, (F32, I32, F16), bias.element)
    site.retile("bias", site.pick((edits.with_element(bias, element), edits.grown(bias, 0))))


@breaks("fixpipe-space", _FIXPIPE)
def copy_between_other_spaces(site: Site) -> None:
    role = site.pick(("src", "dst"))
    site.put(**{role: site.pointer(site.op[role].pointer.element, site.pick(("vec", "mat")))})


def _converts(op: Op, facts: Facts) -> bool:
    return bool(op.attrs.get("pre_quant", "no_convert") != "no_convert")


@breaks("pre-quant-payload", _FIXPIPE, _converts)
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


@breaks("pre-quant-dtype", _FIXPIPE, _converts)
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

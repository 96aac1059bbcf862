"""Quantization, the scales of MX products, and the modes of moves."""

from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Site, breaks, located
from ptoir.dialect import BOX_EXPONENTS
from ptoir.types import E8M0, F16, F32, HIF8, I8, I16, I32, UI8
from reference.rules.moves import MOVES
from reference.rules.quantize import BY_ROW
from reference.rules.rule import pto
from reference.rules.scales import MX_PRODUCTS, SCALED_ROLES

_QUANTIZERS = pto("tquant tquant.mx")


@breaks("quantize-operands", _QUANTIZERS)
def quantize_to_another_kind(site: Site) -> None:
    site.set(quant_type=site.pick(("INT8_SYM", "INT8_ASYM") if "group_exp" in site.op.roles else ("MXFP8",)))


@breaks("quantize-operands", pto("tquant"))
def add_or_drop_the_zero_point(site: Site) -> None:
    site.put(zero_point=None if "zero_point" in site.op.roles else site.op["scale"])


@breaks("quantize-dtype", (*BY_ROW, "pto.tquant.mx"))
def quantize_other_type(site: Site) -> None:
    site.change_element(site.pick(site.tile_roles()), (F32, F16, I32, I16, I8, UI8))


@breaks("quantize-shape", BY_ROW)
def quantize_other_valid_shape(site: Site) -> None:
    site.make_static("src", "dst")
    role, axis = site.pick(site.tile_roles()), site.pick((0, 1))
    tile = site.tile(role)
    site.retile(role, tile_types.with_valid(tile, axis, site.nearby(tile_types.extents(tile)[axis])))


@breaks("mx-operands", MX_PRODUCTS)
def give_other_number_of_scales(site: Site) -> None:
    role = site.pick(tuple(SCALED_ROLES))
    scale_role, axis = SCALED_ROLES[role]
    site.make_static(role)
    larger = tile_types.grown(site.tile(scale_role), axis)
    site.retile(scale_role, tile_types.with_valid(larger, axis, larger.shape[axis]))


@breaks("scale-binding", pto("tget_scale_addr"))
def bind_to_a_tile_in_mat(site: Site) -> None:
    role = site.pick(("src", "dst"))
    site.retile(role, replace(site.tile(role), loc="mat"))


@breaks("move-mode", MOVES, located("src", "mat", "vec"))
def name_a_vector_core(site: Site) -> None:
    site.set(accToVecMode=site.pick(("single_mode_vec0", "dual_mode_split_m")))


@breaks("move-mode", pto("tinsert"))
def split_another_insertion(site: Site) -> None:
    site.set(tinsertMode=site.pick(("split2", "split4")))


@breaks("move-mode", MOVES, lambda op, facts: (op["src"].tile.loc, op["dst"].tile.loc) == ("acc", "vec"))
def convert_for_both_cores(site: Site) -> None:
    site.set(accToVecMode=site.pick(("dual_mode_split_m", "dual_mode_split_n")))


@breaks("box-operands", [BOX_EXPONENTS])
def box_other_type(site: Site) -> None:
    site.change_element(site.pick(("src", "tmp", "dst")), (I8, UI8, E8M0, HIF8))

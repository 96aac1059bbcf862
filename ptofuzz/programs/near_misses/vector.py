"""The elementwise, partial, mask, reduce and broadcast families."""

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Site, breaks, has
from ptofuzz.programs.tile_types import along, extents
from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import F32, I16, I32, Arch, Scalar
from reference.rules import vector
from reference.rules.dtypes import SUPPORT
from reference.rules.rule import family, pto

_COMPARED = (
    *(name for name in family("elementwise") if name not in vector.FILLS),
    *vector.COLUMN_OPS,
    *pto("tcmp tsels"),
)


def _data_roles(op: Op) -> list[str]:
    return [role for role, _ in vector.data_operands(op)]


def _lacking(name: str, arch: Arch) -> list[Scalar]:
    """An op whose scalar must be an integer keeps to those."""
    return [
        element
        for element in tile_types.ELEMENTS
        if not any(element in types for types in SUPPORT[name][arch])
        and not (element.is_float and any(each.kind == "int" for each in OPS[name].operands))
    ]


@breaks("vector-dtype", SUPPORT, lambda op, facts: bool(_lacking(op.name, facts.arch)))
def compute_on_missing_type(site: Site) -> None:
    element = site.pick(_lacking(site.op.name, site.arch))
    has_like_tmp = "tmp" in site.op.roles and site.tile("tmp").element == vector.data_element(site.op)
    for role in [*_data_roles(site.op), *["tmp"] * has_like_tmp]:
        site.retile(role, tile_types.with_element(site.tile(role), element))
    if "scalar" in site.op.roles:
        site.put(scalar=site.scalar(element))


@breaks("operand-dtype", SUPPORT, lambda op, facts: op.name in vector.FILLS or len(_data_roles(op)) > 1)
def mix_element_types(site: Site) -> None:
    own = vector.data_element(site.op)
    if site.op.name in vector.FILLS:
        site.put(scalar=site.scalar(site.other_than(own, (I32, I16))))
        return
    role = site.pick(_data_roles(site.op)[:-1])
    site.retile(role, tile_types.with_element(site.tile(role), site.other_than(own, tile_types.ELEMENTS)))


def _set_apart(site: Site, role: str, other_role: str, axis: int) -> None:
    """Give two operands static valid sizes that differ along an axis."""
    other = site.tile(other_role)
    size = extents(other)[axis]
    site.alter(other_role, valid=along(other.valid, axis, size))
    site.retile(role, tile_types.with_valid(site.tile(role), axis, site.nearby(size)))


@breaks("operand-valid", _COMPARED)
def mix_valid_shapes(site: Site) -> None:
    roles = ["src0", "dst"] if site.op.name in vector.COLUMN_OPS else _data_roles(site.op)
    role, other_role, *_ = site.choices.shuffled(roles)
    _set_apart(site, role, other_role, site.pick((0, 1)))


@breaks("vector-loc", vector.IN_VEC)
def compute_outside_vec(site: Site) -> None:
    role = site.pick(site.tile_roles())
    site.retile(
        role, tile_types.with_loc(site.tile(role), "right" if site.op.name == "pto.texpands" else "mat")
    )


@breaks("vector-layout", vector.LAYOUTS)
def compute_on_other_layout(site: Site) -> None:
    role, allowed = site.pick(list(vector.LAYOUTS[site.op.name].items()))
    is_boxed = "DN" in allowed or site.choices.chance(30)
    site.retile(role, tile_types.with_layout(site.tile(role), "NZ" if is_boxed else "DN"))


@breaks("iota-shape", pto("tci"))
def count_in_two_rows(site: Site) -> None:
    site.retile("dst", tile_types.with_valid(site.tile("dst"), 0, site.pick((2, 8))))


@breaks("reduce-valid", vector.REDUCTIONS)
def reduce_to_other_shape(site: Site) -> None:
    if site.op.name in vector.COLUMN_REDUCTIONS:
        _set_apart(site, "dst", "src", 1)
    elif site.choices.chance(25):
        site.retile("dst", tile_types.with_valid(tile_types.with_layout(site.tile("dst"), "ND"), 1, 2))
    else:
        _set_apart(site, "dst", "src", 0)


@breaks("expand-valid", (*vector.EXPANSIONS, *vector.COLUMN_OPS))
def expand_other_length(site: Site) -> None:
    line = "src1" if "src1" in site.op.roles else "src"
    _set_apart(site, line, "dst", int(site.op.name != "pto.trowexpand"))


@breaks("row-operand", vector.ROW_OPS)
def broadcast_other_shape(site: Site) -> None:
    if site.choices.chance(30):
        site.retile("src1", tile_types.with_valid(tile_types.with_layout(site.tile("src1"), "ND"), 1, 1))
    else:
        role, axis = site.pick((("src1", 0), ("src0", 0), ("src0", 1)))
        _set_apart(site, role, "dst", axis)


@breaks("operand-alias", (*vector.BITWISE_SCALAR, "pto.txor"), lambda op, facts: facts.arch == "a3")
def build_over_source(site: Site) -> None:
    site.put(dst=site.op[site.pick(_data_roles(site.op)[:-1])])


@breaks("partial-valid", family("partial"))
def cover_too_much_or_too_little(site: Site) -> None:
    axis = site.pick((0, 1))
    for role in ("src0", "src1") if site.choices.chance(50) else (site.pick(("src0", "src1")),):
        _set_apart(site, role, "dst", axis)


@breaks("mask-valid", vector.COMPARISONS, lambda op, facts: facts.arch == "a3" or op.name == "pto.tcmps")
def compare_into_other_rows(site: Site) -> None:
    _set_apart(site, "dst", _data_roles(site.op)[0], 0)


@breaks("tmp-mismatch", pto("txor tgather tcolargmax tcolargmin tprelu tmrgsort"), has("tmp"))
def work_in_other_type(site: Site) -> None:
    site.change_element("tmp", (F32, I16))

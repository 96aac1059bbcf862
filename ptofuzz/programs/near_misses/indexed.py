"""The ops that go by indices, make patterns, raise to powers and print."""

from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Precondition, Site, breaks
from ptofuzz.programs.tile_types import extents
from ptoir.ir import Op
from ptoir.types import BF16, F16, F32, I8, I16, I32, I64, INDEX, UI8, UI16, UI32, Tile
from reference.geometry.tables import goes_by_rows, table_roles
from reference.rules.facts import Facts
from reference.rules.indexed import EXTREMA
from reference.rules.precision import POWERS
from reference.rules.rule import pto
from reference.rules.tables import TABLE_OPS

_GATHER, _SCATTER, _HISTOGRAM = pto("mgather"), pto("mscatter"), pto("thistogram")


def _has_index_tile(op: Op, facts: Facts) -> bool:
    return isinstance(op["indices"].type, Tile)


def _on(arch: str) -> Precondition:
    return lambda op, facts: facts.arch == arch


def _table_shape(site: Site) -> list[int]:
    return [extent or 8 for extent in site.op[table_roles(site.op)[0]].view.shape]


@breaks("table-operands", _GATHER)
def gather_with_other_operands(site: Site) -> None:
    dst = site.tile("dst")
    if site.choices.chance(30):
        site.set(coalesce=None)
    else:
        site.put(scratch=None if "scratch" in site.op.roles else site.window(dst.shape, dst.element))


@breaks("table-operands", _SCATTER, _on("a3"))
def state_a_conflict_on_a3(site: Site) -> None:
    site.set(coalesce="row" if goes_by_rows(site.op) else "elem", scatterConflict="last")


@breaks("table-dtype", TABLE_OPS)
def index_or_hold_other_type(site: Site) -> None:
    table, data = table_roles(site.op)
    if _has_index_tile(site.op, site.facts) and site.choices.chance(50):
        site.change_element("indices", (I16, F32, I64))
    else:
        site.put(
            **{
                table: site.window(
                    _table_shape(site), site.other_than(site.tile(data).element, (F32, I32, F16))
                )
            }
        )


@breaks("table-layout", TABLE_OPS, lambda op, facts: facts.arch == "a3" or not _has_index_tile(op, facts))
def walk_other_layout(site: Site) -> None:
    table, data = table_roles(site.op)
    role = site.pick((table, data, "indices" if _has_index_tile(site.op, site.facts) else data))
    if role == table:
        site.put(**{table: site.window([8, *_table_shape(site)][-2:], site.tile(data).element, "DN")})
    else:
        site.change_layout(role, "ND", "DN")


@breaks("table-indices", TABLE_OPS, _has_index_tile)
def give_other_count_of_indices(site: Site) -> None:
    site.make_static("indices", table_roles(site.op)[1])
    indices, axis = site.tile("indices"), site.pick((0, 1))
    site.retile("indices", tile_types.with_valid(indices, axis, site.nearby(extents(indices)[axis])))


@breaks("scatter-atomic", _SCATTER)
def combine_without_the_instruction(site: Site) -> None:
    element = site.pick((site.tile("src").element, UI32, UI16, I8, F16))
    site.set(
        coalesce="row" if goes_by_rows(site.op) else "elem", scatterAtomicOp=site.pick(("add", "max", "min"))
    )
    site.retile("src", tile_types.with_element(site.tile("src"), element))
    site.put(dst=site.window(_table_shape(site), element))


@breaks("indexed-dtype", (*EXTREMA, "pto.tconcatidx"))
def carry_other_indices(site: Site) -> None:
    element, roles = site.pick((I8, I16, I64, F32)), [role for role in site.op.roles if "indices" in role]
    for role in roles if site.choices.chance(50) else [site.pick(roles)]:
        site.retile(role, tile_types.with_element(site.tile(role), element))


@breaks("indexed-dtype", _HISTOGRAM)
def count_with_other_type(site: Site) -> None:
    role = site.pick(("indices", "dst"))
    site.alter(role, element=I8 if site.tile(role).element == UI8 else site.pick((I32, F32)))


@breaks("indexed-valid", (*EXTREMA, "pto.tconcatidx"))
def pair_other_valid_shapes(site: Site) -> None:
    site.make_static(*site.tile_roles())
    role = site.pick(site.tile_roles() if site.op.name in EXTREMA else ("src0", "src1"))
    site.retile(role, tile_types.with_valid(site.tile(role), 0, site.nearby(extents(site.tile(role))[0])))


@breaks("histogram-operands", _HISTOGRAM)
def count_another_byte(site: Site) -> None:
    site.set(byte=site.other_than(site.op.attrs.get("byte", 1), (-1, 0, 1, 2, 4)))


@breaks("pattern-operands", pto("ttri trandom"))
def ask_for_other_pattern(site: Site) -> None:
    if site.op.name == "pto.ttri" and site.arch == "a3" and site.choices.chance(50):
        site.change_layout("dst", "DN")
    elif site.op.name == "pto.ttri":
        site.set(upperOrLower=site.pick((2, -1)))
    elif site.choices.chance(50):
        site.set(rounds=site.pick((0, 8, 11)))
    else:
        site.put(**{site.pick(site.op.roles[:-1]): site.scalar(site.pick((I16, I64)))})


@breaks("power-precision", POWERS, _on("a5"))
def raise_by_missing_algorithm(site: Site) -> None:
    element = site.pick((I32, BF16))
    for role in site.tile_roles():
        site.retile(role, tile_types.with_element(site.tile(role), element))
    site.put(tmp=None, **({"scalar": site.scalar(element)} if "scalar" in site.op.roles else {}))
    site.set(precisionType="high_precision" if element == I32 else None)


@breaks("print-operands", pto("print"))
def print_an_index(site: Site) -> None:
    site.put(scalar=site.scalar(INDEX))


@breaks("print-operands", pto("tprint"), lambda op, facts: isinstance(op["src"].type, Tile))
def print_other_tile(site: Site) -> None:
    src = site.tile("src")
    site.put(scratch=None)
    site.retile("src", site.pick((tile_types.with_element(src, BF16), replace(src, loc="mat"))))

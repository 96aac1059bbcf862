"""The rearranging and sorting families."""

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Site, breaks, has
from ptofuzz.programs.tile_types import extents
from ptoir.ir import Op
from ptoir.types import F32, I8, I16, I32, I64
from reference.rules.facts import Facts
from reference.rules.rule import pto
from reference.rules.vector import ARG_REDUCTIONS

_INDEXED = pto("tgather tscatter")
_MERGE = pto("tmrgsort")


@breaks("concat-valid", pto("tconcat"))
def join_other_shapes(site: Site) -> None:
    role, axis = site.pick(("src0", "src1")), site.pick((0, 1))
    site.make_static("src0", "src1", "dst")
    size = site.nearby(extents(site.tile(role))[axis])
    if axis == 1 and site.arch == "a3":
        size = site.tile("dst").shape[1]
    site.retile(role, tile_types.with_valid(site.tile(role), axis, size))


@breaks("gather-operands", _INDEXED, has("indices"))
def gather_by_nothing_or_twice(site: Site) -> None:
    if site.choices.chance(50):
        site.put(tmp=None)
        site.set(maskPattern="P1111")
    else:
        site.put(indices=None, tmp=None)


@breaks("index-dtype", (*_INDEXED, "pto.tsort32"), has("indices"))
def index_by_other_type(site: Site) -> None:
    element = site.pick((I8, I16, I32, I64, F32))
    has_like_tmp = site.op.name == "pto.tgather" and "tmp" in site.op.roles
    for role in ("indices", "tmp") if has_like_tmp else ("indices",):
        site.retile(role, tile_types.with_element(site.tile(role), element))


@breaks("index-dtype", ARG_REDUCTIONS)
def locate_as_other_type(site: Site) -> None:
    site.retile("dst", tile_types.with_element(site.tile("dst"), site.pick((I16, F32, I64))))


def _has_checked_pattern(op: Op, facts: Facts) -> bool:
    return "maskPattern" in op.attrs and (op.name == "pto.tscatter" or facts.arch == "a3")


@breaks("pattern-valid", _INDEXED, _has_checked_pattern)
def spread_over_other_shape(site: Site) -> None:
    site.make_static("src")
    dst = site.tile("dst")
    site.retile("dst", tile_types.with_valid(dst, 1, extents(dst)[1] - 1))


@breaks("merge-operands", _MERGE)
def merge_several_rows(site: Site) -> None:
    role = site.pick(("src", "dst"))
    site.retile(role, tile_types.grown(site.tile(role), 0))


@breaks("merge-block", _MERGE, has("block_len"))
def merge_ragged_blocks(site: Site) -> None:
    site.put(block_len=site.constant(site.pick((32, 0, 65, 96, -64)), I32))

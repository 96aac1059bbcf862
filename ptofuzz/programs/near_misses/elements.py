"""Single elements of tiles and of local arrays."""

from ptofuzz.programs.near_misses import edits
from ptofuzz.programs.near_misses.site import Site, breaks
from ptoir.types import F32, I16, I32, I64
from reference.rules.rule import pto

_SCALARS = (F32, I32, I16, I64)


@breaks("element-loc", pto("tgetval tsetval"))
def reach_outside_vec(site: Site) -> None:
    (role,) = site.tile_roles()
    site.retile(role, edits.with_loc(site.tile(role), "mat"))


@breaks("element-dtype", pto("tgetval"))
def get_other_type(site: Site) -> None:
    src = site.tile("src")
    site.retile("src", edits.with_element(src, edits.other_than(site.choices, _SCALARS, src.element)))


@breaks("array-access", pto("local_array_get local_array_set"))
def misuse_array(site: Site) -> None:
    indices = site.op.all("indices")
    if "value" in site.op.roles and site.choices.chance(50):
        site.put(value=site.scalar(edits.other_than(site.choices, _SCALARS, site.op["value"].scalar)))
    else:
        site.put(indices=site.pick((indices[1:], (indices[0], *indices))))

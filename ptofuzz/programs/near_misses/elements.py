"""Single elements of tiles and of local arrays."""

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Site, breaks
from ptoir.types import F32, I16, I32, I64
from reference.rules.rule import pto

_SCALARS = (F32, I32, I16, I64)


@breaks("element-loc", pto("tgetval tsetval"))
def reach_outside_vec(site: Site) -> None:
    (role,) = site.tile_roles()
    site.retile(role, tile_types.with_loc(site.tile(role), "mat"))


@breaks("element-dtype", pto("tgetval"))
def get_other_type(site: Site) -> None:
    site.change_element("src", _SCALARS)


@breaks("array-access", pto("local_array_get local_array_set"))
def misuse_array(site: Site) -> None:
    indices = site.op.all("indices")
    if "value" in site.op.roles and site.choices.chance(50):
        site.put(value=site.scalar(site.other_than(site.op["value"].scalar, _SCALARS)))
    else:
        site.put(indices=site.pick((indices[1:], (indices[0], *indices))))

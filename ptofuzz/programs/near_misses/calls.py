"""Casts of pointers, and structs."""

from dataclasses import replace

from ptofuzz.programs.near_misses.site import Site, breaks
from ptoir.ir import Block, Value, make_op
from ptoir.types import E4M3, F32, I1, I32, I64, INDEX, Pointer, Scalar, Struct
from reference.rules.rule import pto

_DECLARE = pto("declare_struct")
_ODD_FIELDS: tuple[Scalar | Struct, ...] = (I1, INDEX, E4M3, Struct((I1,)))


@breaks("cast-types", pto("castptr inttoptr tile_buf_addr"))
def cast_to_another_kind(site: Site) -> None:
    op = site.op
    if op.name == "pto.inttoptr":
        site.put(src=site.constant(0, site.pick((I32, INDEX))))
        return
    is_pointer = isinstance(source := op["src"].type, Pointer)
    made = Pointer(F32, "mat" if is_pointer else "gm") if source != I64 else I32
    site.insert(replace(op, results=(Value(made),)))


@breaks("cast-use", pto("inttoptr"))
def move_a_made_pointer(site: Site) -> None:
    made = site.define("pto.inttoptr", site.op.result.type, src=site.op["src"])
    moved = site.define("pto.addptr", made.type, src=made, offset=site.constant(1))
    # A compiler may erase an unused pointer before it looks at it.
    held = site.define("pto.load_scalar", made.pointer.element, src=made, offset=site.constant(0))
    site.insert(make_op("pto.store_scalar", value=held, dst=moved, offset=site.constant(0)))


@breaks("struct-fields", _DECLARE)
def declare_an_odd_field(site: Site) -> None:
    site.define("pto.declare_struct", Struct((*site.op.result.struct.fields, site.pick(_ODD_FIELDS))))


@breaks("struct-access", pto("struct_get struct_set"))
def miss_the_field(site: Site) -> None:
    *outer, last = path = site.op.attrs["path"]
    site.set(path=site.pick(((*path, 0), tuple(outer), (*outer, -1), (*outer, last + 8))))


@breaks("struct-escape", _DECLARE)
def yield_a_struct(site: Site) -> None:
    struct = site.define("pto.declare_struct", site.op.result.type)
    arms = [Block((make_op("scf.yield", values=struct),)) for _ in range(2)]
    site.insert(make_op("scf.if", [Value(struct.type)], {}, arms, condition=site.constant(1, I1)))

"""The forms of PTO IR that only some builds of ptoas read, and the releases as named sets of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, cast, get_args

from ptoir.ir import Module, Op
from ptoir.op_table import NEEDS_TMP, TABLE
from ptoir.query import has_micro_ops, is_on_tiles
from ptoir.types import E4M3, E5M2, HIF8, I4, SI4, UI4, UI8, Tile, View, element_of

Form = Literal[
    "subset",
    "subview",
    "fillpad-ops",  # tfillpad_expand and tfillpad_inplace.
    "growing-fillpad",  # A tfillpad into a larger tile.
    "fp-ops",  # tstore_fp and its kin.
    "fp-operand",  # `fp %table` in the op itself.
    "compact-types",  # !pto.tile_buf<vec, 8x8xf32>
    "sat-mode",  # On tcvt.
    "implicit-tmp",  # An op that needs a tmp may leave it out.
    "optional-tmp",  # An op that needs no tmp may have one.
    "trailing-tci-attrs",  # After `outs(...)`, and not inside `ins(...)`.
    "narrow-types",  # 8-bit floats and 4-bit integers.
    "micro-ops",
    "mixed-micro-ops",  # Beside ops on tiles, and lowered to C++.
    "load-store",  # pto.load and pto.store, for load_scalar and store_scalar.
    "local-arrays",
    "structs",
    "pointer-casts",
    "queries",  # Of a stride or a valid shape, and of the sizes of a window.
    "tile-parameters",  # A function takes a tile, a view, a window or a pointer into a tile space.
    "multi-tiles",
    "tile-select",
    "buffer-id-operands",  # A get_buf or an rls_buf with a run-time id, or with a mode after its id.
    "cache-ops",
    "mask-axis",  # A gather or a scatter by pattern says "row" or "col".
    "mask-scatter",
    "acc-phase",
    "quant-moves",  # A textract or a tinsert with a scalar word or ReLU.
    "unsigned-quant",  # A store to ui8 with a scalar word.
    "while-in-section",
    "coalesce",  # mgather and mscatter, with their modes.
    "indexed-tiles",  # tconcatidx, tpartargmax, tpartargmin, and thistogram by `byte`.
    "power",  # tpow and tpows.
    "add-relu",
    "precision",  # `precisionType`
    "print-format",  # A tprint with a format or a scratch window.
    "mx",  # The block-scaled ops, with their scales and packed pairs.
    "move-modes",  # A textract or a tinsert with accToVecMode or tinsertMode.
    "rings",  # Reservations and the front-end ops, with ids and numbers of slots.
    "lowered-rings",
    "fixpipe-pushes",
    "cross-flags",  # sync.set, sync.wait and set_ffts.
    "named-flags",  # set_cross_block and its kin.
    "syncall",
    "ranks",  # The comm ops between two ranks.
]
FORMS: tuple[Form, ...] = get_args(Form)
POLICY_FORMS: frozenset[Form] = frozenset({"growing-fillpad", "unsigned-quant", "while-in-section"})
"""Every build parses these, and a policy of the reference's rules lets a build refuse them."""
SUCCESSORS: dict[Form, Form] = {"subset": "subview", "fillpad-ops": "growing-fillpad", "fp-ops": "fp-operand"}
"""The forms that upstream has retired, each with the one that took its place."""

Generation = Literal["april", "august"]


@dataclass(frozen=True, slots=True)
class Syntax:
    """The forms that one build reads."""

    forms: frozenset[Form]

    def has(self, form: Form) -> bool:
        return form in self.forms

    @property
    def only_verifies_micro_ops(self) -> bool:
        """Whether it takes micro-ops only in a back end of their own, whose output is no C++."""
        return self.has("micro-ops") and not self.has("mixed-micro-ops")

    @property
    def generation(self) -> Generation | None:
        """The named set whose sub-tile op it has, which stays from build to build; None if it has both."""
        return "april" if not self.has("subview") else None if self.has("subset") else "august"

    def lost_since(self, old: "Syntax") -> frozenset[Form]:
        """Return the forms of an older build that this one has neither kept nor replaced."""
        missing = old.forms - self.forms - {"load-store"}  # Without it, the same ops have their older names.
        return frozenset(form for form in missing if SUCCESSORS.get(form) not in self.forms)

    def suited_to(self, module: Module) -> "Syntax":
        """Return this syntax, or if it has every form, that of the oldest release that reads the module."""
        if self != EVERY_FORM:
            return self
        return AUGUST if unreadable_part(module, APRIL) else APRIL


EVERY_FORM = Syntax(frozenset(FORMS))
APRIL = Syntax(frozenset({"subset", "fillpad-ops", "fp-ops", "compact-types", "sat-mode"}))
AUGUST = Syntax(EVERY_FORM.forms.difference(SUCCESSORS, ["load-store"]))
_RELEASES = {
    (0, 27): APRIL,
    # Between the two that have been run, a release has only the later forms whose arrival is dated.
    (0, 28): Syntax(APRIL.forms - {"subset"} | {"subview"}),
    (0, 57): Syntax(APRIL.forms.difference(SUCCESSORS).union(SUCCESSORS.values())),
    (0, 60): AUGUST,
    (0, 64): Syntax(AUGUST.forms | {"load-store"}),
}
"""Each holds until the next."""
RELEASED = tuple(_RELEASES.values())


def syntax_named(name: str) -> Syntax:
    """Return the forms of `april`, `august` or a release such as `0.60`. Raises ValueError for any other."""
    number = {"april": "0.27", "august": "0.60"}.get(name, name) if isinstance(name, str) else ""
    found = re.fullmatch(r"v?(\d{1,4})\.(\d{1,4})(\.\d+)?", number)
    if found and (earlier := [each for each in _RELEASES if each <= (int(found[1]), int(found[2]))]):
        return _RELEASES[max(earlier)]
    raise ValueError(
        f"must be 'april' or 'august', or a release from '0.27' on, such as '0.60', not {name!r}"
    )


FORM_OF_OP = {name: cast(Form, row.form) for name, row in TABLE.items() if row.form}
_FORM_OF_ATTR: dict[str, Form] = {"accPhase": "acc-phase", "axis": "mask-axis", "sat_mode": "sat-mode"}
_FORM_OF_ATTR["grpAxis"] = "mx"
_FORM_OF_ATTR |= {"precisionType": "precision", "printFormat": "print-format"}
_NARROW_TYPES = frozenset({HIF8, E4M3, E5M2, I4, SI4, UI4})


def unreadable_part(module: Module, syntax: Syntax) -> str | None:
    """Return the first thing in the module that this syntax has no spelling for."""
    if syntax == EVERY_FORM:
        return None
    if not syntax.has("mixed-micro-ops") and has_micro_ops(module) and any(map(is_on_tiles, module.walk())):
        return "pto.mte_l0c_gm beside ops on tiles"
    values = [arg for function in module.functions for arg in function.args]
    for op in module.walk():
        values += op.results
        for form, part in _forms_of(op):
            if form not in syntax.forms and not (form == "fp-operand" and syntax.has("fp-ops")):
                return f"{op.name} {part}".rstrip()
    elements = {element_of(each.type) for each in values}
    unread = [each for each in elements if each.kind == "coded" and not syntax.has("mx")]
    unread += [] if syntax.has("narrow-types") else _NARROW_TYPES & elements
    if unread:
        return f"type {min(map(str, unread))}"
    parameters = (arg.type for function in module.functions for arg in function.args)
    if not syntax.has("tile-parameters") and any(isinstance(each, Tile | View) for each in parameters):
        return "parameter that is a tile, a view or a window"
    return None


def _forms_of(op: Op) -> Iterator[tuple[Form, str]]:
    """Yield each form that an op uses, with the words for what makes it one."""
    if op.name in FORM_OF_OP:
        yield FORM_OF_OP[op.name], ""
    if "buf_mode" in op.attrs:
        yield "buffer-id-operands", "with a mode"
    if "quant" in op.attrs:
        yield "fixpipe-pushes", "with acc_push_epilogue"
    if op.name == "pto.get_tensor_view_dim" and op["src"].view.is_partition:
        yield "queries", "of a window"
    if not op.name.startswith("pto.t"):
        return
    gathers_by_index = op.name == "pto.tgather" and "indices" in op.roles
    if (op.name in NEEDS_TMP or "executed" in op.roles or gathers_by_index) and "tmp" not in op.roles:
        yield "implicit-tmp", "without tmp"
    if op.name in ("pto.tci", "pto.trowexpandadd", "pto.tquant") and "tmp" in op.roles:
        yield "optional-tmp", "with tmp"
    if op.name in ("pto.textract", "pto.tinsert") and ("quant" in op.roles or "reluPreMode" in op.attrs):
        yield "quant-moves", "with a scalar word or ReLU"
    if op.name in ("pto.textract", "pto.tinsert") and op.attrs.keys() & {"accToVecMode", "tinsertMode"}:
        yield "move-modes", "with a mode"
    if op.name == "pto.tscatter" and "maskPattern" in op.attrs:
        yield "mask-scatter", "with maskPattern"
    if op.name == "pto.tprint" and "scratch" in op.roles:
        yield "print-format", "with a scratch window"
    if "fp" in op.roles and op.name != "pto.tmov":
        yield "fp-operand", "with fp"
    yield from ((_FORM_OF_ATTR[key], f"with {key}") for key in op.attrs if key in _FORM_OF_ATTR)


def policy_form(op: Op) -> Form | None:
    """Return the one of `POLICY_FORMS` that an op uses, if any."""
    if op.name == "pto.tfillpad" and op["src"].tile.shape != op["dst"].tile.shape:
        return "growing-fillpad"
    if op.name == "pto.tstore" and "quant" in op.roles and element_of(op["dst"].type) == UI8:
        return "unsigned-quant"
    if op.name.startswith("pto.section.") and any(each.name == "scf.while" for each in op.regions[0].walk()):
        return "while-in-section"
    return None

"""The ops that print, and `tprefetch`. None of them gives a result that a kernel may rely on."""

import re

from ptoir.ir import Op
from ptoir.types import INDEX, Tile, element_of
from reference.geometry.tables import scratch_doubt
from reference.rules.dtypes import F8, elements, listed
from reference.rules.facts import Facts
from reference.rules.rule import op_rule, pto, types_of
from reference.rules.tables import known_axes, named_layout

PRINTABLE = elements("8 16 32 f16 f32")
_WORDS = elements("64")
_HARMLESS_FORMAT = re.compile(r"[^%]*(%[-+ #0]*\d{0,3}(\.\d{0,3})?(hh|h|ll|l)?[diuoxXcfFeEgGaA][^%]*)?")


@op_rule("print-operands", "hard", "What is printed has a type and a space that can be", pto("tprint print"))
def print_operands(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.print":
        return "it cannot print an index" if op["scalar"].type == INDEX else None
    src, scratch = op["src"].type, op.get("scratch")
    if element_of(src) not in PRINTABLE | _WORDS:
        return f"it prints {listed(PRINTABLE)}, not {element_of(src)}"
    if not isinstance(src, Tile):
        return "a window takes no scratch window" if scratch else None
    locs = ("vec", "acc", "mat")[: 1 if scratch is None else 2 if facts.arch == "a5" else 3]
    if src.loc not in locs:
        return f"{facts.arch} cannot print {src.loc} {'with' if scratch else 'without'} a scratch window"
    if scratch and scratch.view.element != src.element:
        return f"the element types differ: {types_of(op, 'src', 'scratch')}"
    return None


@op_rule("print-policy", "policy", "ptoas accepts what is printed or prefetched", pto("tprint tprefetch"))
def print_policy(op: Op, facts: Facts) -> str | None:
    element = element_of(op["src"].type)
    if op.name == "pto.tprefetch":
        other = op["dst"].tile.element
        is_narrow = any(each in F8 or each.kind == "coded" for each in (element, other))
        is_refused = element.size != other.size or (facts.arch == "a3" and is_narrow)
    elif "scratch" in op.roles and named_layout(op["scratch"], facts) != "nd":
        is_refused = True
    else:
        is_refused = element in _WORDS and isinstance(op["src"].type, Tile)
    return f"ptoas does not accept these operands: {types_of(op, *op.roles)}" if is_refused else None


@op_rule(
    "print-form", "open", "A print or a prefetch keeps within its operands", pto("tprint print tprefetch")
)
def print_form(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.print":
        scalar = op["scalar"].scalar
        if scalar in F8 or scalar.kind == "coded" or scalar.bits == 4:
            return f"printing {scalar} is not established"
        is_harmless = _HARMLESS_FORMAT.fullmatch(op.attrs["format"].replace("%%", ""))
        return None if is_harmless else "its format asks for more than one number"
    if op.name == "pto.tprefetch":
        if op["dst"].tile.loc != "vec":
            return f"pto-isa copies into vec, wherever dst is: {types_of(op, 'dst')}"
    elif "scratch" in op.roles and isinstance(src := op["src"].type, Tile):
        doubt = scratch_doubt(known_axes(op["scratch"], facts), src)
        return doubt and f"{doubt}: {types_of(op, 'src', 'scratch')}"
    return None

"""Which findings rest on a ruling of ours, where upstream may have chosen otherwise, and why we ruled so."""

import re

from oracles.finding import LAST_USE, Finding
from ptofuzz.programs.edit.flow import TRANSFERS
from ptoir.cores import KINDS
from ptoir.ir import Module, Op
from reference.geometry.windows import fitting_layouts, right_aligned
from reference.rules import RULES, check
from reference.rules.facts import Facts

REASONS = {
    1: "a window equals its tile's valid shape on each axis, since pto-isa asserts that on a board",
    2: "a sub-tile lies within its parent, since the bytes beyond belong to other tiles",
    3: "a subset's valid shape is its parent's, clipped, since the elements beyond hold no data",
    4: "a sub-tile has its parent's form and strides, since it only names bytes of the parent",
    5: "elementwise operands have one element type and one valid shape, since pto-isa takes both from one",
    6: "boxing needs a window of two axes, and a load's unit axes move to the front, as pto-isa wants",
    7: "a pre_quant mode gets its own kind of payload, since the mode alone says how it is read",
    9: "a constant step is positive and a constant valid size fits, since nothing gives the others a meaning",
    10: "an address implies level3, where no tile is planned, so every tile needs one",
    11: "the tiles that hold data at one time fit their space, since they would overwrite each other",
    12: "a view that fits NZ or DN has that layout, or its tile's if it fits two, since pto-isa needs a pair",
    14: "a window lies within its view, since the elements beyond are another tensor's",
    15: "a matrix tile is read with the pitch that it was written with, or a board gives wrong numbers",
    16: "inserted sync covers calls and cf branches too, since the compiler accepts them without a word",
    17: "a tile is dead after its mark of a last use, since the NPU may drop it; unmarked, it passes",
    18: "an assertion of pto-isa beats ptoas's manual, which allows this, since the C++ fails it",
    19: "a ring's ends agree, and an entry keeps to its slot until its free, since a ring carries only bytes",
}
"""By the numbers of docs/reference/semantics.md."""
RULING_OF_RULE = {
    rule: number
    for number, rules in {
        1: "load-window store-window",
        2: "subtile-bounds",
        3: "subset-valid",
        4: "subtile-type subview-valid subtile-box",
        5: "operand-dtype operand-valid",
        6: "transfer-axes",
        7: "quant-payload pre-quant-payload",
        9: "valid-range loop-step",
        10: "addr-mixed reservation-mixed",
        11: "capacity",
        14: "window-range",
        15: "matrix-pitch",
        19: "ring-agreement ring-slot ring-room ring-freed",
    }.items()
    for rule in rules.split()
}
_ALLOWED_BY_MANUAL = {
    "table-layout": ("pto.mgather", "pto.mscatter"),
    "scatter-atomic": ("pto.mscatter",),
    "vector-layout": ("pto.ttrans",),
    "vector-dtype": ("pto.tpartargmax", "pto.tpartargmin"),
    "concat-valid": ("pto.tconcat",),
}
"""For a rule from pto-isa's assertions, the ops on which ptoas's manual is known to allow more."""
_ABOUT_LAYOUTS = re.compile(r"layout|axes|\b(ND|DN)\b", re.IGNORECASE)


def ruling_behind(finding: Finding, module: Module) -> str:
    """Return a sentence on the ruling that a finding rests on; empty if the sources alone establish it."""
    rule = RULES.get(finding.key) if finding.kind == "verifier-escape" else None
    if number := _ruling_of_escape(rule.name, module) if rule else _ruling_of_program(finding, module):
        return f"It rests on ptofuzz's ruling {number}: {REASONS[number]}."
    if rule and rule.grade == "ruling":
        return f"It rests on a ruling of ptofuzz's, where the sources are silent. {rule.summary}."
    return ""


def _ruling_of_escape(rule: str, module: Module) -> int | None:
    offenders = {each.op.name for each in check(module) if each.rule == rule and each.op}
    return 18 if offenders.intersection(_ALLOWED_BY_MANUAL.get(rule, ())) else RULING_OF_RULE.get(rule)


def _leaves_its_block(op: Op, module: Module) -> bool:
    """Return whether an op branches or calls. The calls that start the two kinds of core do not count."""
    if op.name != "func.call":
        return op.name.startswith("cf.")
    kinds = {each.kernel_kind for each in module.functions}
    caller = next(each for each in module.functions if op in each.body.walk())
    is_placed = caller.kernel_kind is None and module.function(op.attrs["callee"]).kernel_kind is not None
    return not (is_placed and kinds >= {*KINDS})


def _ruling_of_program(finding: Finding, module: Module) -> int | None:
    if finding.kind == "race":
        return 16 if any(_leaves_its_block(op, module) for op in module.walk()) else None
    if LAST_USE in finding.circumstances:
        return 17
    is_about_layouts = finding.kind in ("false-rejection", "bad-cpp") and _ABOUT_LAYOUTS.search(finding.key)
    if not (is_about_layouts or finding.mismatch or finding.key.startswith(("TLOAD", "TSTORE"))):
        return None
    surveys = [Facts(function, module, external=True) for function in module.functions]
    found = (facts.transfer(op) for facts in surveys for op in facts.ops if op.name in TRANSFERS)
    transfers = [each for each in found if each]
    if any(each.order for each in transfers):
        return 6
    views = (
        facts.view_axes(op) for facts in surveys for op in facts.ops if op.name == "pto.make_tensor_view"
    )
    # After a reduction most views have one row or column, and so fit DN by chance.
    may_be_dn = is_about_layouts and any("DN" in fitting_layouts(right_aligned(*view)) for view in views)
    return 12 if may_be_dn or any(each.layout == "NZ" for each in transfers) else None

"""A whole program that spans cores: what ties them, its toggles, and the ops that it is asked for."""

from functools import cache, partial

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate.builder import DeadEndError
from ptofuzz.programs.generate.cores import handoffs, projection, ranks, rings, work
from ptofuzz.programs.generate.cores.builder import HIGHEST_FLAG, SpanBuilder
from ptofuzz.programs.generate.cores.walk import Walk
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.profile import Profile
from ptofuzz.programs.generate.program import Outline, Sample, draw_toggles, sample_of, syntaxes
from ptofuzz.programs.generate.weights import cores as weights
from ptoir.generations import FORM_OF_OP, Form, Syntax, unreadable_part
from ptoir.ir import Module
from ptoir.launch import BLOCKS
from ptoir.op_table.cores import NAMES
from ptoir.query import op_names
from ptoir.types import Arch
from reference.geometry.rings import FLAG_IDS

OPS = NAMES
"""The ops that only these programs have."""

_ATTEMPTS, _ATTEMPTS_FOR_AN_OP = 10, 150
_FORMS: dict[str, tuple[Form, ...]] = {
    "rings": ("rings", "lowered-rings", "fixpipe-pushes"),
    "rings-and-handoffs": ("rings",),
    "handoffs": ("cross-flags", "named-flags", "syncall"),
    "several-ranks": ("ranks",),
    "blocks-alone": ("rings",),
}
"""The forms whose ops each kind of span can have. A build that reads none of them gets no such program."""
_TOGGLE_OF_FORM: dict[Form, str] = {form: form for form in ("lowered-rings", "fixpipe-pushes", "syncall")}
_TOGGLE_OF_OP = {
    **dict.fromkeys(("pto.talloc_to_aiv", "pto.talloc_to_aic", "pto.talloc"), "global-entries"),
    "pto.declare_global": "global-entries",
    **dict.fromkeys(("pto.set_cross_block", "pto.wait_cross_block"), "block-flags"),
}


def spanning(choices: Choices, profile: Profile) -> Sample | None:
    """Return a valid program for several cores, with the wanted op; None if the profile allows none."""
    syntax, wanted = syntaxes(profile.syntax)[-1], profile.wanted
    forms = syntax.forms & {FORM_OF_OP[wanted]} if wanted else syntax.forms
    spans = {
        span: weight
        for span, usual in weights.KINDS_OF_SPAN.items()
        if forms.intersection(_FORMS[span]) and (weight := profile.weight(span, usual))
    }
    for _ in range((_ATTEMPTS_FOR_AN_OP if wanted else _ATTEMPTS) if spans else 0):
        span = choices.weighted(spans)
        b = SpanBuilder(choices, profile, syntax, _toggles(choices, profile, syntax, span))
        try:
            module = _write(b, span)
        except DeadEndError:
            continue
        names = op_names(module)
        has_wanted = not wanted or wanted in names
        if has_wanted and names.isdisjoint(profile.excluded) and not unreadable_part(module, syntax):
            return sample_of(b, module)
    return None


@cache
def can_write(op: str, arch: Arch, syntax: Syntax) -> bool:
    return spanning(Choices.seeded(op), Profile(arch, syntax, wanted=op)) is not None


def _toggles(choices: Choices, profile: Profile, syntax: Syntax, span: str) -> frozenset[str]:
    shares = {name: profile.weight(name, row.programs) // 100 for name, row in weights.CORE_TOGGLES.items()}
    on = {name for name, share in shares.items() if choices.chance(share)}
    on |= draw_toggles(choices, profile, Outline(syntax, core="vector")) - weights.SINGLE_CORE_TOGGLES
    if profile.wanted:
        needed = _TOGGLE_OF_OP.get(profile.wanted), _TOGGLE_OF_FORM.get(FORM_OF_OP[profile.wanted])
        on.update(filter(None, needed))
    if "lowered-rings" in on and FORM_OF_OP.get(profile.wanted) != "fixpipe-pushes":
        on.discard("fixpipe-pushes")
    on -= {toggle for form, toggle in _TOGGLE_OF_FORM.items() if not syntax.has(form)}
    if span == "blocks-alone":
        on.add("several-blocks")
    return frozenset({*on, span})


def _write(b: SpanBuilder, span: str) -> Module:
    if b.uses("several-blocks"):
        b.launch |= {BLOCKS: b.choices.pick(weights.BLOCK_COUNTS)}
        b.launch |= {"get_block_idx": [0] * RUNS, "get_block_num": [1] * RUNS}
    has_handoffs = "handoffs" in span
    planned = rings.plan(b, HIGHEST_FLAG - 1 if has_handoffs else FLAG_IDS) if "rings" in span else []
    # On a5, ptoas keeps lane 1 out of a function whose rings are not split, unless that asks for its lane.
    is_unsplit = b.arch == "a5" and not any(ring.is_split for ring in planned)
    is_left_out = is_unsplit and b.chance("lane-left-to-the-compiler")
    b.has_both_lanes = has_handoffs or (bool(planned) and not is_left_out)
    # A tile that has died may lend its address to a reservation, which the other core writes at any time.
    if planned and not b.uses("addresses") and b.chance("work-before-rings"):
        with b.on("vector"):
            work.any_recipe(b)
    for number, ring in enumerate(planned):
        rings.initialize(b, ring, number)
    meet = ranks.Circle(b).exchange if span == "several-ranks" else None
    if has_handoffs:
        meet = partial(handoffs.hand_over, b)
    Walk(b, [channel for ring in planned for channel in ring.channels], meet).whole_program()
    return projection.module_of(b, planned)

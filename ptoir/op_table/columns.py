"""The columns of the table of ops. None has a default, so a row cannot leave a question unanswered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

DataFamily = Literal[
    "memory", "elementwise", "partial", "mask", "reduce", "broadcast", "rearrange", "sort", "cube",
    "quantize", "indexed", "pattern", "debug", "ring", "remote",
]  # fmt: skip
Family = DataFamily | Literal["views", "array", "scalar", "control", "cores"]

DATA_FAMILIES: frozenset[Family] = frozenset(get_args(DataFamily))
"""The families that compute or move data in tiles or global memory."""


class Operand(NamedTuple):
    role: str
    kind: str
    """A key of `_KINDS` in `ptoir.parser.roles`, such as tile, window or index; `a|b` is either."""
    arity: Literal["", "?", "*"]


@dataclass(frozen=True, slots=True)
class OpSpec:
    name: str
    family: Family
    operands: tuple[Operand, ...]
    result: str
    """The kind of its one result; `*` for any number of results."""
    attrs: Mapping[str, tuple[str, ...]]
    """Each attribute with the words it may be, if it is an enum. Absent from an op unless written."""
    is_ins_outs: bool
    """Whether it is written `ins(...) outs(dst)`."""


class Spelling(NamedTuple):
    """How an op is written. The parser and the printer follow from it."""

    family: Family
    operands: str
    """Each is `role:kind`, with `?` after an optional role and `*` after a list. `->` leads the result."""
    attrs: Mapping[str, tuple[str, ...]]


WRITTEN_ROLES = (
    *("dst", "tmp", "count", "executed", "dst_indices", "scratch"),
    *("group_exp", "group_max", "group_scale", "boxed_exp"),
)
"""The roles of the operands that an op writes. It only reads the others."""

Effect = Literal[
    "writes",  # It replaces the valid part of `dst`.
    "updates",  # What `dst` held before still shows afterwards.
    "reads",  # Its result comes from memory.
    "computes",  # Its result comes from scalars alone.
    "declares",  # Its result names memory that no operand names.
    "views",  # Its result is another name for the bytes of `src`.
    "chooses",  # Its result is `lhs` or `rhs`.
    "rebinds",  # It moves `src` to other bytes, and its result names those.
    "measures",  # Its results are sizes of `src`, whose elements it does not touch.
    "resizes",  # It changes the valid shape of `src`.
    "synchronizes",  # It orders pipes.
    "fences",  # It orders memory, through the caches.
    "configures",  # It sets up a ring, or what later ops between cores go by.
    "sends",  # It hands `src` to the other end of a ring, and may wait for room.
    "receives",  # It waits for a slot of a ring, which its result or its `dst` then names.
    "signals",  # It lets another core go on, or waits for one.
    "prints",  # It shows its operand, and changes nothing that a kernel can read.
    "calls",
    "loops",
    "branches",
    "encloses",  # Its region runs once, on one kind of core.
    "nests",  # Its region runs once.
    "jumps",  # It is the last op of a block, and says which block runs next.
    "ends",  # It is the last op of a block.
]

PipeClass = Literal[
    "unit",  # The unit that works on the space of `dst`: V for vec, M for acc.
    "load",  # MTE2.
    "store",  # FIX from acc, and otherwise MTE3.
    "route",  # The pipe between the spaces of `src` and `dst`.
    "several",  # More than one pipe, or one that is in doubt.
    "none",
]


class Axes(NamedTuple):
    """Ties between single axes, as in `src:0 dst:0, dst:1`. A group's axes are equal; one alone is fixed."""

    groups: str


ShapeTie = Literal[
    "valid",  # Its tiles have one valid shape, whatever their shapes.
    "shape",  # Its tiles have one shape and one valid shape.
    "padded",  # Its tiles have one shape, and the valid shape of `dst` is given.
    "part",  # One tile is a part of the other, at `row` and `col`.
    "window",  # The valid shape of its tile is that of its window.
    "bytes",  # Its tiles are the same bytes.
    "rigid",  # Its tiles count through each other's storage, or have sizes in a ratio.
    "none",
]

ElementTie = Literal[
    "one",  # Its tiles, views and pointers can change their element type together.
    "width",  # Likewise, but only for a type of the same width.
    "factors",  # Only `lhs` and `rhs` can change, together.
    "converted",  # `src` and `dst` can each change alone.
    "fixed",  # None can change: a scalar, an index or a count depends on it.
    "none",
]

Tmp = Literal[
    "takes",  # It may have a `tmp`, whose valid shape suits the operand that it serves.
    "takes any",  # It may have a `tmp`, of any valid shape.
    "needs",  # As `takes`, but a build without `implicit-tmp` must be given one.
    "needs any",
    "always",  # Its `tmp` makes it the op that it is.
    "may need",  # As `needs`, but only with `indices` or `executed`, or for a power of floats.
    "none",
]


class Usage(NamedTuple):
    """How an op uses its operands, which is what an edit must know to keep a program's meaning."""

    effect: Effect
    pipe: PipeClass
    shapes: ShapeTie | Axes
    elements: ElementTie
    tmp: Tmp


ALWAYS = None
"""Every release of ptoas has the op."""


class Siblings(NamedTuple):
    """The groups of ops like this one, each by a name that its members share.

    Members stand in the order of the table, except that a number after the name, as in `unary 0`,
    moves an op to that place.
    """

    ladder: str | None
    """Ops that one bug would hit alike, the plainest first. The reducer climbs down it."""
    swaps: str | None
    """Ops that take the same operands, so that a mutator may put one for another."""


ALONE = Siblings(None, None)


class Forecast(NamedTuple):
    """Roughly what an op makes of one element. It steers the generator, and never judges a result."""

    function: Callable[..., float]
    tolerance: float
    """The relative error of a float result; 0 if the op is exact."""
    domain: Literal["any", "nonzero", "positive", "small"]
    """Where the last operand must lie."""


class Recipe(NamedTuple):
    """How the generator writes an op."""

    name: str | None
    """A recipe that serves a group of ops, which share its weight. A number is a place, as in `Siblings`."""
    forecast: Forecast | None
    """None if the recipe works out the range of the result itself."""


OWN_RECIPE = Recipe(None, None)
"""The recipes that write this op call it by name."""


class Row(NamedTuple):
    """All that the fuzzer knows of one op."""

    spec: OpSpec
    usage: Usage
    form: str | None
    """The form of `ptoir.generations` that a build must have to read the op, and so its releases."""
    siblings: Siblings
    recipe: Recipe


_TILE_OPS = ("pto.t", "pto.mgather", "pto.mscatter")


def rows(
    names: str, spelling: Spelling, usage: Usage, form: str | None, siblings: Siblings, recipe: Recipe
) -> list[Row]:
    """Return a row for each of the names, alike in all else."""
    texts, _, result = map(str.strip, spelling.operands.partition("->"))
    operands = tuple(map(_operand, texts.split()))
    has_outs = not result and spelling.family not in ("debug", "control", "ring")
    specs = (
        OpSpec(
            name, spelling.family, operands, result, spelling.attrs, has_outs and name.startswith(_TILE_OPS)
        )
        for name in names.split()
    )
    return [Row(spec, usage, form, siblings, recipe) for spec in specs]


def _operand(text: str) -> Operand:
    role, kind = text.split(":")
    return Operand(role.rstrip("?*"), kind, "?" if role.endswith("?") else "*" if role.endswith("*") else "")

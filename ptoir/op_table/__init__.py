"""The table of ops: one row for each, with how it is written and what the fuzzer knows of it.

`columns` explains the columns. The reference and the compiler see only the syntax, through
`ptoir.dialect`: each keeps its own pipes, rules and arithmetic, so that comparing them checks those.
"""

from collections import defaultdict
from collections.abc import Callable

from ptoir.op_table import calls, cores, elementwise, indexed, memory, quantize, scalar, slots, tiles
from ptoir.op_table.columns import Effect, Row, ShapeTie, Usage

TABLE: dict[str, Row] = {
    row.spec.name: row
    for part in (memory, elementwise, tiles, indexed, quantize, scalar, slots, calls, cores)
    for rows in part.ROWS
    for row in rows
}
USAGE: dict[str, Usage] = {name: row.usage for name, row in TABLE.items()}


def ops_that(*effects: Effect) -> tuple[str, ...]:
    """Return the names of the ops that have one of these effects."""
    return tuple(name for name, usage in USAGE.items() if usage.effect in effects)


def ops_tied_by(shapes: ShapeTie) -> tuple[str, ...]:
    """Return the names of the ops that tie the shapes of their operands in this way."""
    return tuple(name for name, usage in USAGE.items() if usage.shapes == shapes)


def _groups(cell: Callable[[Row], str | None]) -> dict[str, list[str]]:
    """Return the members of each group that a column names, in their order."""
    groups: dict[str, list[str]] = defaultdict(list)
    placed = []
    for name, row in TABLE.items():
        match (cell(row) or "").split():
            case [group]:
                groups[group].append(name)
            case [group, place]:
                placed.append((int(place), group, name))
    for index, group, name in sorted(placed):
        groups[group].insert(index, name)
    return dict(groups)


RECIPE_OPS = _groups(lambda row: row.recipe.name)
"""The ops that each shared recipe writes."""
PLAINER_OPS = {
    name: tuple(ladder[:rung])
    for ladder in _groups(lambda row: row.siblings.ladder).values()
    for rung, name in enumerate(ladder)
}
"""The ops below each on its ladder, the plainest first."""
SWAPS = {
    name: tuple(other for other in group if other != name)
    for group in _groups(lambda row: row.siblings.swaps).values()
    for name in group
}
"""The ops that a mutator may put in the place of each."""
NEEDS_TMP = frozenset(name for name, usage in USAGE.items() if usage.tmp in ("needs", "needs any"))
"""The ops that must be given a `tmp`, unless the build has the form `implicit-tmp`."""

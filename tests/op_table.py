"""Writes docs/reference/ops.md: `python -m tests.op_table`."""

from pathlib import Path

from ptoir.dialect import BOX_EXPONENTS, DENSE_CONSTANT, OPS, TILE_SELECT
from ptoir.generations import FORM_OF_OP, syntax_named
from ptoir.types import ARCHS, SCALARS
from reference.rules.dtypes import SUPPORT, listed

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "ops.md"

_VERSIONS = ("0.27", "0.60")
_HEAD = """# Ops

Every op that ptofuzz reads, judges, compiles, runs and generates. A file with any other op is `unsupported`.
[semantics.md](semantics.md) says what they mean and [rules.md](rules.md) what they need.
`python -m tests.op_table` writes this page from the code.

`?` marks an optional operand and `*` a list. *Only* names the one version of ptoas that has the op. The
element types are those that every compiler must accept; `iN` includes `siN` unless the cell says otherwise.
Where none are given, [rules.md](rules.md) and [numerics.md](numerics.md) have them.
"""


def _elements(name, arch):
    if name not in SUPPORT:
        return ""
    plain = SUPPORT[name][arch].plain
    lacks_signed = any(each.kind == "signless" and SCALARS[f"s{each.name}"] not in plain for each in plain)
    return listed(plain).replace(",", "") + " (no `si`)" * lacks_signed


def _cells(spec):
    operands = ", ".join(f"{each.role}{each.arity}".replace("*", "\\*") for each in spec.operands)
    result = {"": "", "*": " → any number"}.get(spec.result, f" → {spec.result}")
    form = FORM_OF_OP.get(spec.name)
    versions = [version for version in _VERSIONS if not form or syntax_named(version).has(form)]
    only = versions[0] if len(versions) == 1 else ""
    types = (_elements(spec.name, arch) for arch in ARCHS)
    return (operands + result).strip(), ", ".join(spec.attrs), only, *types


def _table(specs):
    """Ops that agree in every column share a row, and an empty column is left out."""
    alike = {}
    for spec in specs:
        name = "arith.constant dense<...>" if spec.name == DENSE_CONSTANT else spec.name
        name = "pto.tmov with a tile in vec" if name == BOX_EXPONENTS else name
        alike.setdefault(_cells(spec), []).append(
            "`arith.select` of tiles" if name == TILE_SELECT else f"`{name}`"
        )
    rows = [(" ".join(names), *cells) for cells, names in alike.items()]
    titles = ("Op", "Operands", "Attributes", "Only", *(f"Elements on {arch}" for arch in ARCHS))
    kept = [column for column in range(len(titles)) if any(row[column] for row in rows)]
    lines = (titles, ["---"] * len(titles), *rows)
    return "".join(f"| {' | '.join(line[column] for column in kept)} |\n" for line in lines)


def page():
    families = dict.fromkeys(spec.family for spec in OPS.values())
    return _HEAD + "".join(
        f"\n## {family.capitalize()}\n\n{_table(spec for spec in OPS.values() if spec.family == family)}"
        for family in families
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

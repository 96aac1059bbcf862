"""Variants: one op of a program by itself, with one thing changed.

A near miss aims at a rule that somebody wrote down. A variant aims at nothing, and so also meets the
checks and the lowerings that nobody thought of. The reference judges it like any other program.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.meetings import BETWEEN_CORES, MEETINGS
from ptofuzz.programs.near_misses.site import Site
from ptofuzz.programs.variants.changes import changes_of
from ptofuzz.programs.variants.excerpts import excerpt, subject, trimmed, with_data
from ptoir.dialect import OPS, TILE_SELECT
from ptoir.errors import SourceError
from ptoir.generations import Syntax, unreadable_part
from ptoir.ir import Module, Op
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.types import Arch, Tile, View
from reference.geometry.tiles import USABLE, byte_size
from reference.rules import INVALIDATING, check
from reference.rules.facts import Facts

__all__ = ["Variants"]

_VARIED = frozenset(
    name
    for name, spec in OPS.items()
    if name.startswith(("pto.", "arith.")) and spec.family != "control" and spec.operands
) - {"pto.tassign", "pto.mte_l0c_gm", TILE_SELECT, *BETWEEN_CORES, *MEETINGS}
"""The ops that mean something alone, without flags, addresses, another core or another back end."""
_ATTEMPTS = 8
_OTHER_ARCH_PERCENT, _OUT_OF_TURN_PERCENT = 2, 15


def _way(op: Op, arch: Arch) -> str:
    """Name an op's form. A verifier has a branch for each, so each deserves its own share of variants."""
    operands = (
        f"{role}:{value.type.loc}" if isinstance(value.type, Tile) and value.type.loc != "vec" else role
        for role, value in zip(op.roles, op.operands, strict=True)
    )
    return " ".join(("variant", op.name, arch, *dict.fromkeys(operands)))


class Variants:
    """Makes variants of the ops that it is shown, the most of those forms that have had the fewest."""

    def __init__(
        self, choices: Choices, syntax: Syntax, seen: Mapping[str, int], ops: Collection[str] = ()
    ) -> None:
        """`seen` counts the variants of earlier batches. With `ops`, no others are varied."""
        self._choices, self._syntax, self._seen = choices, syntax, seen
        self._ops = _VARIED.intersection(ops or _VARIED)
        self._made: Counter[str] = Counter()
        self._examples: dict[str, tuple[Op, Facts]] = {}

    def note(self, module: Module) -> None:
        self._examples |= self._forms_in(module)

    def make(self) -> tuple[str, Module] | None:
        """Return a variant, after the feature that counts its op's form. None if no op has one."""
        while self._examples:
            way = min(self._examples, key=self._share_used)
            variant = self._variant(excerpt(*self._examples[way]), self._times(way))
            self._made[way] += 1
            if variant is None:
                del self._examples[way]
                continue
            if _is_example(variant, self._examples[way][0]):
                self._examples = self._forms_in(variant) | self._examples
            return way, variant
        return None

    def _forms_in(self, module: Module) -> dict[str, tuple[Op, Facts]]:
        every = (Facts(function, module) for function in module.functions)
        return {
            _way(op, module.arch): (op, facts) for facts in every for op in facts.ops if op.name in self._ops
        }

    def _times(self, way: str) -> int:
        return self._seen.get(way, 0) + self._made[way]

    def _share_used(self, way: str) -> float:
        """An op has more that can be wrong for each tile or window, and each attribute."""
        op, _ = self._examples[way]
        size = sum(isinstance(each.type, Tile | View) for each in op.operands) + len(OPS[op.name].attrs) / 2
        return (self._times(way) + 1) / (size + 0.5)

    def _variant(self, original: Module, turn: int) -> Module | None:
        if any(each.grade in INVALIDATING for each in check(original, external=True)):
            return None  # A sub-tile may have a type that no tile of its own can have.
        for attempt in range(_ATTEMPTS):
            is_in_turn = attempt < _ATTEMPTS // 2 and not self._choices.chance(_OUT_OF_TURN_PERCENT)
            changed = self._changed(original, turn if is_in_turn else None)
            variant = changed and _fit_to_try(changed, self._ops)
            if variant and not unreadable_part(variant, self._syntax):
                return variant
        return None

    def _changed(self, original: Module, turn: int | None) -> Module | None:
        """Return the excerpt with one change, unless that changed nothing or left it without a spelling."""
        site = Site(subject(original), Facts(original.functions[0], original), self._choices)
        arch = original.arch
        if self._choices.chance(_OTHER_ARCH_PERCENT):
            arch = "a5" if arch == "a3" else "a3"
        else:
            changes = list(changes_of(site))
            (self._choices.pick(changes) if turn is None else changes[turn % len(changes)])(site)
        changed = trimmed(site.function(), arch)
        # The rules rely on what the parser guarantees, and the text must say what the reference judges.
        with suppress(SourceError):
            read = parse(text := print_module(changed, self._syntax))
            is_same = (
                print_module(read, self._syntax) == text and subject(read).roles == subject(changed).roles
            )
            return read if is_same and text != print_module(original, self._syntax) else None
        return None


def _is_example(variant: Module, original: Op) -> bool:
    """Whether it deserves variants of its own, in case the generator never writes its form."""
    violations = check(variant, external=True)
    has_other_roles = any(each.op and each.op.roles != original.roles for each in violations)
    return not violations or (has_other_roles and INVALIDATING.isdisjoint(each.grade for each in violations))


def _fit_to_try(variant: Module, ops: Collection[str]) -> Module | None:
    """Return it with data if it has a meaning, and None if it would show nothing about its op."""
    op, violations = subject(variant), check(variant, external=True)
    broken = [each for each in violations if each.grade in INVALIDATING]
    if op.name not in ops or any(each.op is not op for each in broken):
        return None
    if broken:
        return variant
    tiles = [each.type for each in (*op.operands, *op.results) if isinstance(each.type, Tile)]
    is_too_large = any(byte_size(tile) > USABLE[variant.arch][tile.loc] for tile in tiles)
    if is_too_large or any(each.grade == "open" and each.op is not op for each in violations):
        return None
    if any(each.grade == "open" for each in violations):
        return variant
    complete = with_data(variant)
    return complete if len(check(complete, external=True)) == len(violations) else variant

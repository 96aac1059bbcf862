"""One name for one bug, however many programs show it."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from oracles.finding import LAST_USE, NEGATIVE_BOUND, PLANNED, Finding
from oracles.kinds import WRONG_RUN_KINDS, Kind
from ptofuzz.programs.edit.flow import is_data
from ptofuzz.programs.traits import (
    PLUMBING,
    RUN_TIME,
    STRUCTURE,
    detail_traits,
    op_traits,
    rounds_to_integral,
)
from ptofuzz.targets.configuration import OPTIONS, PLANNER, SYNC, varied_options
from ptofuzz.triage.expressions import EXPRESSION, is_wrong_expression
from ptofuzz.triage.race_traits import could_cause, race_traits, route_of
from ptoir.dialect import OPS
from ptoir.ir import Module
from reference.rules import check

_SLUG_WORDS = 5
_WORD = re.compile(r"[A-Za-z_][\w.]*\w")
_ARCH = re.compile(r"\b(A2/A3|[aA][35])\b")
_TYPE_LIST = re.compile(r"\bT(/T)+\b")
_OP_SPELLINGS = {name: name for name in OPS} | {
    name.removeprefix("pto.").replace(".", "_").upper(): name for name in OPS if name.startswith("pto.")
}
"""How a diagnostic names an op: as in the IR, or as in the ISA."""
_STANDS_FOR = {
    "integer": {"unsigned"},
    "16-bit float": {"8-bit float"},
    "pto.subset": {"pto.subview"},
    "pto.treshape": {"pto.bitcast"},
}
"""The traits that each may have been before reduction."""

_CUBE_INPUTS = frozenset({"left", "right", "bias", "scaling"})
_IMPLIED = {
    "acc tile": ("mat tile", "NZ tile", "left tile", "right tile", "bias tile", "scaling tile"),
    **dict.fromkeys(("pto.tmatmul", "pto.tmatmul.acc", "pto.tmatmul.bias"), ("acc tile", "integer")),
    "pto.mte_l0c_gm": ("pto.castptr", "addr", "a5"),
    "pre_quant": ("pto.tmatmul", "pto.mte_l0c_gm", "integer", "unsigned", "16-bit float", "8-bit float"),
}
"""What a program with each trait has for that trait's sake."""

_CONVERTERS = frozenset({"pto.tcvt", "pre_quant"})
_LAST_DIGIT = "last digit"
SIMULATOR = "simulator"
"""The first trait of a bug in pto-isa's simulator. A compiler may get the very same program wrong."""
_TO_INTEGRAL = "to integral"
_CODE = re.compile(r"0x[0-9a-fA-F]+|^-?\d+$")
"""The bits of a float, or an integer, as a mismatch spells them."""


@dataclass(frozen=True, slots=True)
class Signature:
    kind: Kind
    key: str
    """The broken rule, or the normalized diagnostic with each op's family for its name."""
    traits: tuple[str, ...]
    """The ops, then the details, without which the program passes."""

    @classmethod
    def parse(cls, kind: Kind, text: str) -> "Signature":
        head, _, traits = text.removesuffix("]").rpartition(" [")
        return cls(kind, head.partition(": ")[2], tuple(filter(None, traits.split(", "))))

    def __str__(self) -> str:
        return f"{self.kind}{f': {self.key}' if self.key else ''} [{', '.join(self.traits)}]"

    @property
    def slug(self) -> str:
        text = re.sub(r"\b(pto|arith|scf|func)\.", "", " ".join((self.key, *self.traits)).lower())
        words = list(dict.fromkeys(re.findall(r"[a-z0-9]{2,16}", text)))[:_SLUG_WORDS]
        return "-".join((self.kind, *words, hashlib.sha256(str(self).encode()).hexdigest()[:8]))

    @property
    def suspects(self) -> frozenset[str]:
        """The ops to steer round. Other programs cannot do without loads and stores."""
        return frozenset(trait for trait in self.traits if trait in OPS) - PLUMBING

    def may_explain(self, finding: Finding, module: Module) -> bool:
        """Whether an unreduced program fails in this way, and has all that this bug needs."""
        if self.traits[:1] == (SIMULATOR,):
            rest = replace(self, traits=self.traits[1:])
            return finding.blame != "compiler" and rest._fits(finding, module)
        return not finding.is_in_pto_isa and self.suits(finding) and self._fits(finding, module)

    @property
    def options(self) -> frozenset[str]:
        """The compiler's options without which the program passes."""
        return frozenset(self.traits).intersection(varied_options())

    def suits(self, finding: Finding) -> bool:
        """Whether the failure has this bug's options, and for a race or a placement the same pass."""
        is_of_one_op = self.kind == "race" and bool(
            route_of(finding)
        )  # All sync passes share the ops' pipes.
        axis = (
            SYNC if self.kind == "race" and not is_of_one_op else PLANNER if PLANNED in self.traits else None
        )
        others = finding.options - self.options
        return self.options <= finding.options and all(OPTIONS[name].axis != axis for name in others)

    @property
    def is_distinctive(self) -> bool:
        """Whether it is a trap or a wrong result with traits rare enough to tell it without its symptom."""
        are_rare = PLANNED in self.traits or (bool(self.suspects) and len(self.traits) > 1)
        return self.kind in WRONG_RUN_KINDS and are_rare

    def _fits(self, finding: Finding, module: Module) -> bool:
        if NEGATIVE_BOUND in self.traits:
            return NEGATIVE_BOUND in finding.circumstances
        if EXPRESSION in self.traits:
            return is_wrong_expression(finding, module)
        is_alike = self.has_symptom(finding.kind, general_key(finding))
        if not is_alike and not (self.is_distinctive and finding.kind == "fault"):
            return False
        if self.kind in ("verifier-escape", "nondeterminism"):
            return self == sign(replace(finding, options=self.options), module)
        if self.kind == "race":
            return could_cause(
                tuple(each for each in self.traits if each not in self.options), finding, module
            )
        ops = op_traits(module).keys()
        present = {*ops, *map(_family, ops), *detail_traits(module), *finding.circumstances, *finding.options}
        if _is_rounding(finding):
            present.add(_LAST_DIGIT)
        if rounds_to_integral(module):
            present.add(_TO_INTEGRAL)
        return are_among(self.traits, present)

    def has_symptom(self, kind: Kind, key: str) -> bool:
        """Each arch has its own list of the types that an op takes."""
        return kind == self.kind and _TYPE_LIST.sub("T", key) == _TYPE_LIST.sub("T", self.key)


def are_among(traits: Iterable[str], present: set[str]) -> bool:
    return all(present & {trait, *_STANDS_FOR.get(trait, ())} for trait in traits)


def sign(finding: Finding, module: Module) -> Signature:
    """Sign a finding. Until its program is reduced, it has every trait that might matter."""
    signature = _sign(finding, module)
    proven = (finding.options - signature.options) | (finding.circumstances & {LAST_USE})
    signature = replace(signature, traits=(*signature.traits, *sorted(proven)))
    if not finding.is_in_pto_isa:
        return signature
    if rounds_to_integral(module) and op_traits(module).keys() - PLUMBING == {"pto.tcvt"}:
        return replace(signature, traits=(SIMULATOR, "pto.tcvt", _TO_INTEGRAL))
    return replace(signature, traits=(SIMULATOR, *signature.traits))


def _sign(finding: Finding, module: Module) -> Signature:
    if finding.kind == "verifier-escape":
        return Signature(finding.kind, finding.key, _offenders(finding.key, module))
    if finding.kind == "nondeterminism":
        return Signature(finding.kind, finding.key, ())  # Which ops tip an allocator is chance.
    if finding.kind == "race":
        return Signature(finding.kind, general_key(finding), race_traits(finding, module))
    if NEGATIVE_BOUND in finding.circumstances:
        return Signature(finding.kind, general_key(finding), ("scf.for", NEGATIVE_BOUND))
    if is_wrong_expression(finding, module):
        return Signature(finding.kind, finding.key, (EXPRESSION,))
    if PLANNED in finding.circumstances and not _is_one_op(module):
        # Which ops and types make two tiles meet is chance.
        structure = sorted(op_traits(module).keys() & STRUCTURE)
        return Signature(finding.kind, general_key(finding), (*structure, PLANNED))
    ops, details = _essentials(module)
    details |= finding.options
    if _is_rounding(finding) and (converters := (ops | details) & _CONVERTERS):
        # Every type, mode and spelling that rounds would show it.
        return Signature(finding.kind, finding.key, (*sorted(converters), _LAST_DIGIT))
    if (finding.kind == "fault" and ops - PLUMBING) or _ARCH.search(finding.key):
        # Each arch has its own checks, so the arch is part of the symptom.
        details.discard("a5")
    named = {_OP_SPELLINGS.get(word) for word in _WORD.findall(finding.key)}
    general = {_family(name) if name in named else name for name in ops}
    if named & PLUMBING:
        general -= PLUMBING  # Whether the message came from the load or from the store is chance.
    return Signature(finding.kind, general_key(finding), (*sorted(general), *sorted(details)))


def _essentials(module: Module) -> tuple[set[str], set[str]]:
    """The ops and the details, without those that only come along with others."""
    ops, details = set(op_traits(module)), set(detail_traits(module))
    if any(name.startswith("scf.") for name in ops):
        # Which arithmetic steers a loop or a branch is chance.
        ops = {name for name in ops if OPS[name].family != "scalar"}
    moved_to = {op["dst"].tile.loc for op in module.walk() if op.name == "pto.tmov"}
    if "acc tile" in details and moved_to <= _CUBE_INPUTS:
        ops.discard("pto.tmov")
    implied = {each for trait in ops | details for each in _IMPLIED.get(trait, ())}
    implied |= {trait.removeprefix(RUN_TIME) for trait in details if trait.startswith(RUN_TIME)}
    ops -= implied
    return ops - PLUMBING or (set() if "pre_quant" in details else ops), details - implied


def _is_one_op(module: Module) -> bool:
    """Whether one op has all the tiles. Which of its operands may share bytes is a matter of that op."""
    tiles = {op.result for op in module.walk() if op.name == "pto.alloc_tile"}
    working = [op for op in module.walk() if is_data(op) and op.name not in PLUMBING]
    return len(working) == 1 and tiles <= {*working[0].operands} and STRUCTURE.isdisjoint(op_traits(module))


def _is_rounding(finding: Finding) -> bool:
    """Whether the first wrong element is next to the right one, among the whole numbers or in its type."""
    if finding.mismatch is None or finding.mismatch.is_stray:
        return False
    if finding.mismatch.max_diff == 1:
        return True
    expected, got = (_CODE.search(text) for text in (finding.mismatch.expected, finding.mismatch.got))
    return expected is not None and got is not None and abs(int(expected[0], 0) - int(got[0], 0)) == 1


def _family(op_name: str) -> str:
    return f"{OPS[op_name].family} op"


def general_key(finding: Finding) -> str:
    """One check or lowering serves a family of ops, and its message names whichever op and arch it met."""
    if finding.kind == "race":
        return finding.on_any_route().key
    return _WORD.sub(
        lambda word: f"<{OPS[_OP_SPELLINGS[word[0]]].family}>" if word[0] in _OP_SPELLINGS else word[0],
        _ARCH.sub("<arch>", finding.key),
    )


def _offenders(rule: str, module: Module) -> tuple[str, ...]:
    """A missing check is told by its rule and where that applies, not by how the rule was broken."""
    ops = [each.op for each in check(module) if each.rule == rule]
    return tuple(_family(op.name) for op in ops[:1] if op)

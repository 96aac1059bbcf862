"""What the runs of one module share, and the validity rules applied to the numbers that a run reveals."""

from collections.abc import Set
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from ptoir.blocks import BRANCHES
from ptoir.ir import Block, Module, Op, Value
from ptoir.types import Extent, Scalar, Tile
from reference.geometry.windows import Axes
from reference.interpreter.cells import Cells
from reference.interpreter.errors import FUZZING, OP_WORK, Limits
from reference.rules import RULES, check
from reference.rules.confined import is_confined
from reference.rules.facts import Facts, Transfer
from reference.rules.liveness import allocations
from reference.rules.rule import DATA_OPS, OpRule
from reference.rules.scales import early_binding

_TERMINATORS = ("scf.yield", "scf.condition", "func.return", *BRANCHES)
_TRANSFERS = ("pto.tload", "pto.tstore")
_STATIC_ONLY = ("valid-zero", "matmul-form", "matmul-shape")
"""At run time only some ops mind an empty tile, and a matmul reads no valid size but M, K and N."""


class Sight(NamedTuple):
    """What one execution of a data op shows that its text may not."""

    operands: tuple[tuple[int, int] | int | None, ...]
    """The valid shape of each tile, and each offset."""
    window: Axes | None
    """With five axes, after the singleton move."""


class Breach(NamedTuple):
    """A rule that one execution of an op breaks."""

    rule: str
    message: str
    is_open: bool
    is_confined: bool
    """Whether only the op's result is in doubt."""


@cache
def _rules_for(name: str) -> list[OpRule]:
    """Model kernels rely on `tcolexpand` reading past the valid columns of its source."""
    return [
        rule
        for rule in RULES.values()
        if isinstance(rule, OpRule)
        and name in rule.ops
        and rule.grade not in ("policy", "optional")
        and rule.name not in _STATIC_ONLY
        and (rule.name, name) != ("expand-valid", "pto.tcolexpand")
    ]


@lru_cache(maxsize=256)
def _with_valid(tile: Tile, valid: tuple[int, int]) -> Tile:
    return replace(tile, valid=valid)


class Schedule(NamedTuple):
    """A block as a run takes it."""

    constants: dict[Value, int | float]
    steps: list[Op]
    """The other ops, but for a terminator."""
    work: int
    handed_on: tuple[Value, ...]


class _Schedules(dict[Block, Schedule]):
    def __missing__(self, block: Block) -> Schedule:
        self[block] = Schedule(
            {op.result: op.attrs["value"] for op in block.ops if op.name == "arith.constant"},
            [op for op in block.ops if op.name != "arith.constant" and op.name not in _TERMINATORS],
            OP_WORK * len(block.ops),
            block.ops[-1].operands if block.ops else (),
        )
        return self[block]


class _SeenFacts(Facts):
    """The facts of a function, with one execution's numbers in place of the unknown ones."""

    def __init__(self, facts: Facts, numbers: dict[Value | None, int], transfer: Transfer | None) -> None:
        vars(self).update(vars(facts))
        self._numbers, self._transfer = numbers, transfer

    def constant(self, value: Value | None) -> Extent:
        return self._numbers.get(value, super().constant(value))

    def transfer(self, op: Op) -> Transfer | None:
        return self._transfer


class Program:
    """A module that is not invalid, and whose breaches of open rules are confined to single ops."""

    def __init__(
        self,
        module: Module,
        *,
        external: bool = False,
        is_tolerant: bool = False,
        tile_cells: type[Cells] = Cells,
        limits: Limits = FUZZING,
        waived: Set[str] = frozenset(),
    ) -> None:
        self.module = module
        self.external = external
        self.is_tolerant = is_tolerant
        """Whether a run goes on past an open result that other inputs might have avoided."""
        self.tile_cells = tile_cells
        self.limits = limits
        self._waived = waived
        self.open_ops = {each.op for each in check(module, external=external) if each.is_confined}
        """The ops whose result is open whatever the inputs."""
        self.doubted: set[Op] = set()
        """The ops at which some run was given up for want of tolerance."""
        self.misreads: set[str] = set()
        """The names of the ops at which some run was given up since they read with the wrong pitch."""
        self.functions = {function.name: function for function in module.functions}
        self.op_names = frozenset(op.name for op in module.walk())
        self.constants: set[Value] = set()
        self.transfers: dict[Op, Transfer] = {}
        self.early_bindings: dict[Op, Op] = {}
        """For a move of scales, the later `tget_scale_addr` that says where they go."""
        self.schedules = _Schedules()
        self.unsettled: dict[Op, Facts] = {}
        """The data ops on which the rules could not have the last word."""
        self._breaches: dict[tuple[Op, Sight], Breach | None] = {}
        for function in module.functions:
            self._survey(Facts(function, module, external=external))

    def facts_of(self, op: Op) -> Facts:
        """Return the facts of the function that holds an op."""
        return self._facts[op]

    @cached_property
    def _facts(self) -> dict[Op, Facts]:
        surveys = (Facts(each, self.module, external=self.external) for each in self.module.functions)
        return {op: facts for facts in surveys for op in facts.ops}

    @cached_property
    def carried_allocations(self) -> frozenset[Op]:
        """The allocations whose tile a loop may still name when they run again."""
        every = (each for function in self.module.functions for each in allocations(function))
        return frozenset(each.op for each in every if each.older_generations)

    def breach(self, op: Op, sight: Sight) -> Breach | None:
        """Return the gravest rule that an unsettled op breaks, given what is now seen."""
        if (op, sight) not in self._breaches:
            seen, facts = self._as_seen(op, sight)
            found = None
            for rule in _rules_for(op.name):
                if message := rule.test(seen, facts):
                    if is_confined(rule, seen, facts):
                        found = Breach(rule.name, message, rule.grade == "open", True)
                    elif rule.name not in self._waived:
                        found = Breach(rule.name, message, rule.grade == "open", False)
                        break
            self._breaches[op, sight] = found
        return self._breaches[op, sight]

    def _survey(self, facts: Facts) -> None:
        for op in facts.ops:
            if op.name == "arith.constant":
                self.constants.add(op.result)
            elif op.name in DATA_OPS:
                if op.name in _TRANSFERS and (transfer := facts.transfer(op)):
                    self.transfers[op] = transfer
                if op.name == "pto.tget_scale_addr" and (move := early_binding(op, facts)):
                    self.early_bindings[move] = op
                if op in self.open_ops or not self._is_settled(op):
                    self.unsettled[op] = facts

    def _is_settled(self, op: Op) -> bool:
        if op in self.transfers and any(None in part for part in self.transfers[op].window):
            return False
        return not any(
            None in value.type.valid
            if isinstance(value.type, Tile)
            else role in ("row", "col") and value not in self.constants
            for role, value in zip(op.roles, op.operands, strict=True)
        )

    def _as_seen(self, op: Op, sight: Sight) -> tuple[Op, Facts]:
        tiles: dict[Value, Value] = {}
        numbers: dict[Value | None, int] = {}
        for value, seen in zip(op.operands, sight.operands, strict=True):
            if isinstance(seen, tuple):
                tiles[value] = Value(_with_valid(value.tile, seen), value.name)
            elif seen is not None and isinstance(value.type, Scalar):
                numbers[value] = seen
        operands = tuple([tiles.get(value, value) for value in op.operands])
        seen_op = Op(op.name, operands, op.roles, op.results, op.attrs)
        transfer = self.transfers.get(op)
        if transfer and sight.window:
            tile = seen_op["dst" if transfer.is_load else "src"].tile
            transfer = transfer._replace(tile=tile, window=sight.window)
        return seen_op, _SeenFacts(self.unsettled[op], numbers, transfer)

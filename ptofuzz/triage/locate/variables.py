"""What the variables of the C++ show of a failure, where there is no compiler to put probes into it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compiler.journal import Noted
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.locate.pairing import Pairing
from ptofuzz.triage.locate.probes import is_same
from ptofuzz.triage.locate.quoting import Quoter
from ptoir.ir import Module, Op, Value
from ptoir.types import Scalar
from reference.recording import Step


class WrongVariable(NamedTuple):
    turn: int
    op: Op
    line: int


def writes_anothers_tile(pairing: Pairing, listing: Listing, step: Step) -> bool:
    """Whether the destination of a step's call is a variable that other ops use for another tile."""
    own = {tile.lineage.allocation for tile in step.tiles if tile.role == "dst"}
    statement = listing.statements.get(pairing.calls[step][-1].line)
    if not (own and statement and statement.call):
        return False
    allocations: dict[int, set[Op | Value]] = defaultdict(set)
    for call, its in pairing.steps.items():
        allocations[call.line] |= {tile.lineage.allocation for tile in its.tiles}
    users = listing.users(statement, statement.call[1].partition(",")[0].strip())
    return any(line in allocations and own.isdisjoint(allocations[line]) for line in users)


def first_wrong_variable(
    module: Module, pairing: Pairing, listing: Listing, quoter: Quoter, lines: Iterable[int]
) -> WrongVariable | None:
    """Return the first line to give a variable a wrong number, of those that flow into some lines."""
    numbers = _numbers(pairing)
    wrong = []
    for line, op, value in _bound(module, listing, quoter, listing.feeding(lines)):
        shown = [each for each in pairing.journal.series.get(line, ()) if each.value[0] != Noted.POINTER]
        if op.name == "scf.for":
            # A compiler may count in its own way, but not make more trips or fewer.
            if shown and pairing.journal.is_whole and len(shown) != len(numbers[value]):
                wrong.append(WrongVariable(shown[0].turn, op, line))
            continue
        # A compiler may hoist a value or sink it, so only a number that it never has is wrong.
        due = {op.attrs["value"]} if op.name == "arith.constant" else {*numbers[value]}
        strange = (
            each
            for each in shown
            if due
            and each.value[1] not in due
            and not any(is_same(n, each.value[1], value.scalar) for n in due)
        )
        wrong += [WrongVariable(each.turn, op, line) for each in [next(strange, None)] if each]
    return min(wrong, key=lambda each: each.turn, default=None)


def _numbers(pairing: Pairing) -> dict[Value, list[object]]:
    """Return the numbers that each scalar has in the reference."""
    found: dict[Value, list[object]] = defaultdict(list)
    for place, numbers in pairing.recording.history:
        for value, number in zip(
            place.results if isinstance(place, Op) else place.args, numbers, strict=False
        ):
            if isinstance(value.type, Scalar):
                found[value].append(number if isinstance(number, int | float) else None)
    return found


def _bound(
    module: Module, listing: Listing, quoter: Quoter, lines: set[int]
) -> Iterator[tuple[int, Op, Value]]:
    """Yield those of the lines that are known to hold a scalar of the IR, with its op."""
    loops = [op for op in module.walk() if op.name == "scf.for"]
    headers = [
        line for line, each in listing.statements.items() if each.code.startswith("for") and each.variable
    ]
    if len(loops) == len(headers) and len(module.functions) == 1:
        yield from (
            (line, op, op.regions[0].args[0])
            for line, op in zip(headers, loops, strict=True)
            if line in lines
        )
    # Lines that work towards a value have its name above them too, so only the last one holds it.
    last = {name: line for line in listing.statements for name in listing.names_at(line)}
    ranks = {op: rank for rank, op in enumerate(module.walk())}
    for line in sorted(lines.intersection(last.values())):
        names = listing.names_at(line)
        makers = {op: name for name in names if (op := quoter.maker_of(name))}
        if len(makers) < len(names):
            continue
        op = max(makers, key=ranks.__getitem__)  # The others are nested in it.
        is_scalar = len(op.results) == 1 and not op.regions and isinstance(op.result.type, Scalar)
        # Arithmetic that wraps is done on unsigned copies of the operands.
        is_copy = listing.statements[line].code.startswith("uint")
        if is_scalar and not is_copy and last[makers[op]] == line and listing.sets_alone(line):
            yield line, op, op.result

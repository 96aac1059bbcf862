"""Ops and lines as spots, quoted from the text that a reader has."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property

from compiler.symbols import cpp_symbol
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.site import Spot
from ptoir.cores import Kind, guarded_ops
from ptoir.ir import Module, Op
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.parser import parse

_METHODS = {"TGETVAL": "GETVALUE", "TSETVAL": "SETVALUE", "BARRIER": "PIPEBARRIER", "PRINT": "PRINTF"}
_STEM = 4
_OF_A_RING = re.compile(r"^pto\.(comm\.)?|_(to|from)_ai[cv]$")
_SOURCES = {
    "ffts_cross_core_sync": CROSS_SETS,
    "set_intra_block": CROSS_SETS,
    "wait_flag_dev": CROSS_WAITS,
    "wait_intra_block": CROSS_WAITS,
}
"""The ops behind calls that have none of their names."""


def likeness(op: str, callee: str) -> float:
    """Return 1 if a C++ function has the name of an op, 0.5 if the two begin alike, and else 0."""
    ours, theirs = (re.sub(r"[._]", "", _OF_A_RING.sub("", name)).upper() for name in (op, callee))
    ours = _METHODS.get(ours, ours)
    return 1.0 if ours == theirs else 0.5 * (ours[:_STEM] == theirs[:_STEM])


class Quoter:
    def __init__(self, module: Module, text: str, listing: Listing) -> None:
        self._module, self._text, self._listing = module, text, listing

    def spot(self, op: Op | None, line: int | None) -> Spot:
        """Return the spot of an op and a line. A missing op is told from the line, where the text allows."""
        op = op or (self.op_at(line) if line else None)
        written = self._written.get(op) if op else None
        ir_line = written.position.line if written and written.position else None
        ir = self._text.split("\n")[ir_line - 1].strip() if ir_line else ""
        in_cpp = (self._listing.in_file(line), self._listing.quote(line)) if line else ()
        return Spot(op.name if op else "", ir_line, ir, *in_cpp)

    def op_at(self, line: int) -> Op | None:
        """Return the op that a comment names, or that has the same rank among its namesakes as the call."""
        statement = self._listing.statements.get(line)
        if statement and statement.call:
            callee = statement.call[0]
            lines = [
                each.line
                for each in self._listing.statements.values()
                if each.call and each.call[0] == callee
            ]
            guards = self._listing.guards
            beside = [each for each in lines if guards.get(each) == guards.get(line)]
            for ops in self._namesakes(callee):
                # A compiler may emit the code of the two kinds of core in another order than the IR has it.
                own = [op for op in ops if line in guards and (op, guards[line]) in self._guarded]
                for some, theirs in ((own, beside), (ops, lines)):
                    if len(some) in (1, len(theirs)):
                        return some[min(theirs.index(line), len(some) - 1)]
        if named := next(map(self.maker_of, self._listing.names_at(line)), None):
            return named
        users = self._listing.users(statement) if statement and statement.variable else []
        return self.op_at(users[0]) if len(users) == 1 and users[0] > line else None

    def maker_of(self, name: str) -> Op | None:
        """Return the op that gives the value of this name in the text, if only one does."""
        makers = self._makers.get(name, [])
        return makers[0] if len(makers) == 1 else None

    def line_of(self, op: Op) -> int | None:
        """Return the first call that the text alone puts down to an op."""
        calls = (
            each
            for each in self._listing.statements.values()
            if each.call and likeness(op.name, each.call[0])
        )
        return next((each.line for each in calls if self.op_at(each.line) is op), None)

    def _namesakes(self, callee: str) -> Iterator[list[Op]]:
        """Yield lists of the ops that a call may come from, the likeliest first."""
        ops, parts = list(self._module.walk()), callee.split("_")
        yield [op for op in ops if op.name == "func.call" and cpp_symbol(op.attrs["callee"]) == callee]
        yield [op for op in ops if op.name in _SOURCES.get(callee.removeprefix("__builtin_cce_"), ())]
        yield [op for op in ops if likeness(op.name, callee) == 1]
        yield [op for op in ops if any(likeness(op.name, part) == 1 for part in parts)]
        yield [op for op in ops if likeness(op.name, callee)]

    @cached_property
    def _makers(self) -> dict[str, list[Op]]:
        found = defaultdict(list)
        for op, written in self._written.items():
            for value in written.results:
                found[value.name].append(op)
        return found

    @cached_property
    def _guarded(self) -> set[tuple[Op, Kind | None]]:
        return {each for function in self._module.functions for each in guarded_ops(self._module, function)}

    @cached_property
    def _written(self) -> dict[Op, Op]:
        """Each op as the text has it, with its position and the names that a compiler saw."""
        ours, theirs = list(self._module.walk()), list(parse(self._text, self._module.arch).walk())
        names = [op.name for op in ours], [op.name for op in theirs]
        if names[0] == names[1]:
            return dict(zip(ours, theirs, strict=True))
        runs = SequenceMatcher(None, *names, autojunk=False).get_matching_blocks()
        return {ours[a + k]: theirs[b + k] for a, b, size in runs for k in range(size)}

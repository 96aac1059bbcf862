"""Which of a kernel's arguments a value is computed from, so that a search turns only those."""

from collections import defaultdict
from collections.abc import Iterable

from ptoir.blocks import BRANCHES
from ptoir.ir import Function, Value

_OPAQUE = ("pto.tgetval", "pto.local_array_get", "pto.struct_get", *BRANCHES, "scf.execute_region")


class Sources:
    def __init__(self, kernel: Function) -> None:
        self._args = {arg: index for index, arg in enumerate(kernel.args)}
        self._inputs: defaultdict[Value, list[Value]] = defaultdict(list)
        self._known: dict[tuple[Value, ...], frozenset[int]] = {}
        for op in kernel.body.walk():
            handed_on = [value for block in op.regions for last in block.ops[-1:] for value in last.operands]
            inputs = [*(kernel.args if op.name in _OPAQUE else op.operands), *handed_on]
            for value in (*op.results, *(arg for block in op.regions for arg in block.args)):
                self._inputs[value] += inputs
            if op.name in ("pto.set_validshape", "pto.store_scalar"):
                self._inputs[op["src" if "src" in op.roles else "dst"]] += op.operands

    def unrelated(self, values: Iterable[Value]) -> frozenset[int]:
        """The arguments, by index, that they do not come from. A callee's value may come from any."""
        start = tuple(values)
        if start not in self._known:
            seen, pending = set(start), list(start)
            while pending:
                fresh = set(self._inputs.get(pending.pop(), ())) - seen
                seen |= fresh
                pending += fresh
            is_local = all(value in self._inputs or value in self._args for value in start)
            self._known[start] = frozenset(i for arg, i in self._args.items() if is_local and arg not in seen)
        return self._known[start]

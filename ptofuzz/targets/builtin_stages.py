"""The builtin compiler, watched from pass to pass."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from compiler.builtin import BuiltinCompiler
from compiler.pipeline import Pass
from compiler.results import Compilation
from ptofuzz.targets.ptoas.joining import diagnosed_line
from ptofuzz.targets.stages import CODEGEN, VERIFIER
from ptoir.ir import Module, Op, Position

_AFTER_THE_LAST_CHECK = "bind-scales"


class WatchedCompiler(BuiltinCompiler):
    """A builtin compiler for one program, which notes how far it gets."""

    def __init__(self, faults: Sequence[str]) -> None:
        super().__init__(faults)
        passes = {name: self._watching(name, run) for name, run in self._pipeline.passes.items()}
        self._pipeline = replace(self._pipeline, passes=passes)
        self.stage = VERIFIER
        self.after: dict[str, Module] = {}
        """The program after each pass that has ended."""

    def refused_op(self, module: Module) -> tuple[Compilation, Op | None]:
        """Compile a program, and return with the outcome the op of it at which the diagnostic points."""
        numbers, ops = count(1), {}

        # Passes copy ops but keep their positions, so a position of its own identifies each.
        def numbered(op: Op) -> Op:
            ops[number := next(numbers)] = op
            blocks = tuple(replace(each, ops=tuple(map(numbered, each.ops))) for each in op.regions)
            return replace(op, regions=blocks, position=Position(number, 1))

        functions = (
            replace(each, body=replace(each.body, ops=tuple(map(numbered, each.body.ops))), position=None)
            for each in module.functions
        )
        outcome = self.compile(replace(module, functions=tuple(functions)))
        return outcome, ops.get(diagnosed_line(outcome.diagnostic) or 0)

    def _watching(self, name: str, run: Pass) -> Pass:
        def watched(module: Module) -> Module:
            self.stage = name
            self.after[name] = run(module)
            self.stage = CODEGEN if _AFTER_THE_LAST_CHECK in self.after else VERIFIER
            return self.after[name]

        return watched

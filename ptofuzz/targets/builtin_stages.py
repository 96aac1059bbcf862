"""The builtin compiler, watched from pass to pass."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

from compiler.builtin import BuiltinCompiler
from compiler.faults import plant
from compiler.pipeline import PASSES, Pass, Pipeline
from compiler.results import Compilation
from ptofuzz.targets.compiler import Dump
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
        self._ended: set[str] = set()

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
            module = run(module)
            self._ended.add(name)
            self.stage = CODEGEN if _AFTER_THE_LAST_CHECK in self._ended else VERIFIER
            return module

        return watched


class LenientCompiler(BuiltinCompiler):
    """A builtin compiler without rules, so that a flaw of a program shows when it is built or run."""

    def __init__(self, passes: Mapping[str, Pass] = PASSES) -> None:
        self._pipeline = Pipeline(rules={}, passes=passes)

    def cpp_of(self, module: Module, *, insert_sync: bool | None = None) -> str | None:
        return self.compile(module, insert_sync=insert_sync).cpp or None


def staged(module: Module, faults: Sequence[str]) -> tuple[Dump, ...]:
    """Return the program before any pass and after each that has a fault, with clean passes after it."""
    passes, planted = dict(PASSES), plant(faults).passes
    dumps = [Dump(VERIFIER, "", partial(LenientCompiler().cpp_of, module))]
    for name in (name for name in PASSES if planted[name] is not PASSES[name]):
        passes = passes | {name: planted[name]}
        dumps.append(Dump(name, "", partial(LenientCompiler(passes).cpp_of, module)))
    return tuple(dumps)

"""What the RUN line of a run-time test does: its kernel goes the whole way, with the suite's ptoas."""

from dataclasses import replace
from pathlib import Path

from oracles.kinds import Kind
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, Reproduction, reproduce
from ptofuzz.execute.sources import read_case
from ptofuzz.programs.arrays import load_arrays
from ptofuzz.programs.edit.flow import SUB_TILES
from ptofuzz.programs.edit.sub_tiles import with_sub_tiles_of
from ptofuzz.publish.export.held_inputs import from_comments
from ptofuzz.targets.target import Target
from ptofuzz.targets.versions import maker_of
from ptoir.parser import read_text


def judge_test(target: Target, file: Path, kind: Kind, inputs: Path | None) -> Reproduction:
    """The answer is `passes` only if a bug of this kind would have shown."""
    text, harness = read_text(file), Harness(target)
    case = read_case(text, target.choose_arch(None), load_arrays(inputs) if inputs else from_comments(text))
    # A fault planted in the builtin compiler may show only where the hardware's sources leave a result open.
    harness.compiler.shares_our_choices = maker_of(harness.compiler.version) == "builtin"
    if any(op.name in SUB_TILES for op in case.module.walk()):
        module = with_sub_tiles_of(case.module, harness.capabilities.syntax)
        case = case if module is case.module else replace(case, module=module, text=None)
    (result,) = reproduce(harness, Claim(case, (kind, "")))
    if result.answer == "passes" and kind == "divergence" and not result.trial.was_compared:
        return result._replace(answer="skipped", detail="the kernel writes nothing that is defined")
    return result

"""Proof, before a campaign, that a good kernel passes and that a wrong one is noticed."""

from dataclasses import replace

from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation, ToolError
from compiler.runner import Runner, Unit
from oracles.outcomes import check_execution
from ptofuzz.harness import Case, Harness
from ptofuzz.probe import simple_kernel
from reference.judge import judge


def check_runtime(cxx: str) -> None:
    good, wrong = simple_kernel("pto.tabs"), simple_kernel("pto.tneg")
    judgement = judge(good)
    unit = Unit(BuiltinCompiler().compile(good).cpp, good, [each.launch for each in judgement.expectations])
    executions = Runner(cxx=cxx).execute([unit, replace(unit, cpp=BuiltinCompiler().compile(wrong).cpp)])
    on_good, on_wrong = (check_execution(good, judgement, execution) for execution in executions)
    if on_good:
        raise ToolError(
            f"the simplest kernel fails when {cxx} builds it: {on_good.summary}. Try another --cxx."
        )
    if on_wrong is None:
        raise ToolError(f"a wrong kernel went unnoticed when {cxx} built it. Try another --cxx.")


def check_compiler(harness: Harness) -> None:
    """A crash or a wrong result may be the compiler's bug. Refusing this kernel is a wrong set-up."""
    (trial,) = harness.run([Case(simple_kernel())], build=False)
    compilation = trial.compilation
    if compilation and (compilation.status == "rejected" or compilation == Compilation("accepted")):
        said = compilation.diagnostic or "it says nothing"
        raise ToolError(f"the compiler gives no C++ for the simplest kernel: {said}. Check --ptoas.")

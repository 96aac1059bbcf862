"""Proof, before a campaign, that a good kernel passes and that a wrong one is noticed."""

import re
from dataclasses import replace

from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation, ToolError
from compiler.runner import Runner, Unit
from oracles.outcomes import check_execution
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.targets.compiler import UNTRIED
from ptofuzz.targets.simple_kernel import simple_kernel, simplest_kernels
from ptofuzz.targets.target import Target
from ptoir.printer import print_module
from reference.judge import judge


def check_runtime(target: Target) -> None:
    cxx = target.cxx
    good, wrong = simple_kernel("pto.tabs"), simple_kernel("pto.tneg")
    judgement = judge(good)
    unit = Unit(BuiltinCompiler().compile(good).cpp, good, [each.launch for each in judgement.expectations])
    runner = Runner(cxx, pto_isa=target.pto_isa)
    executions = runner.execute([unit, replace(unit, cpp=BuiltinCompiler().compile(wrong).cpp)])
    if lack := executions[0].unsupported:
        raise ToolError(f"the simplest kernel does not run: {lack}. Check --pto-isa and --cxx.")
    on_good, on_wrong = (check_execution(good, judgement, execution).finding for execution in executions)
    if on_good:
        raise ToolError(
            f"the simplest kernel fails when {cxx} builds it: {on_good.summary}. Try another --cxx."
        )
    if on_wrong is None:
        raise ToolError(f"a wrong kernel went unnoticed when {cxx} built it. Try another --cxx.")


def check_compiler(harness: Harness, *, build: bool = False) -> Trial:
    """A crash or a wrong result may be the compiler's bug. Refusing this kernel is a wrong set-up."""
    for module in simplest_kernels():
        (trial,) = harness.run([Case(module, text=print_module(module))], build=build)
        if (compilation := trial.compilation) is not UNTRIED:
            break
    if compilation and (compilation.status == "rejected" or compilation == Compilation("accepted")):
        said = compilation.diagnostic or "it says nothing"
        raise ToolError(f"the compiler gives no C++ for the simplest kernel: {said}. Check --ptoas.")
    return trial


def old_harness(target: Target) -> Harness:
    """Return the harness of OLD, checked: against one that gets nothing right, every NEW would pass."""
    try:
        harness = Harness(target)
        if found := check_compiler(harness, build=True).finding:
            raise ToolError(f"it fails on the simplest kernel: {found.summary}")
        harness.capabilities  # noqa: B018 (Probed before the workers are forked, which keep the result.)
    except ToolError as error:
        raise ToolError("OLD: " + re.sub("--ptoas(?!-)", "--baseline-ptoas", str(error))) from None
    return harness

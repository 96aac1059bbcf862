"""`ptofuzz faults` and `ptofuzz doctor`."""

import json
import math
from collections.abc import Callable, Sequence

from typer import Exit

from compiler.results import ToolError
from ptofuzz.cli import options
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import check_compiler, check_runtime
from ptofuzz.execute.survey import survey_ops
from ptofuzz.execute.trial import Case
from ptofuzz.support.text import printable
from ptofuzz.targets.configuration import OPTIONS, VPTO
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import PLANTED_FAULTS, Target
from ptoir.generations import EVERY_FORM, syntax_named
from ptoir.types import ARCHS


def faults(as_json: options.Json = False) -> None:
    """List the faults that --inject can plant."""
    width = max(map(len, PLANTED_FAULTS))
    for name, description in PLANTED_FAULTS.items():
        print(
            json.dumps({"name": name, "description": description})
            if as_json
            else f"{name:{width}}  {description}"
        )


@options.with_target
def doctor(target: Target) -> None:
    """Check that the tools are there, and that they work."""

    def runtime() -> str:
        check_runtime(target)
        built = "the simulator" if target.pto_isa else "the shim"
        return f"{target.cxx} builds {built}; a good kernel passes and a wrong one is noticed"

    def compiler() -> str:
        harness = Harness(target)
        check_compiler(harness)
        if finding := harness.run([Case(simple_kernel())])[0].finding:
            raise ToolError(f"the compiler fails on the simplest kernel: {finding.kind}: {finding.summary}")
        if harness.capabilities.passed_probes is None:
            return "the builtin compiler works; pass --ptoas to check your own"
        survey, syntax = survey_ops(harness, ARCHS, math.inf), harness.capabilities.syntax
        named = syntax_named(syntax.generation).forms if syntax.generation else EVERY_FORM.forms
        generation = syntax.generation or "april and august"
        lacks: dict[str, Sequence[str]] = {
            "also reads": sorted(syntax.forms - named),
            "does not read": sorted(named - syntax.forms),
            "takes no": sorted(OPTIONS[name].word for name in harness.capabilities.unknown_options - VPTO),
            "is also tried with": sorted(OPTIONS[name].word for name in harness.capabilities.options),
            "gives a silent tcvt the sat_mode": [*filter(None, [harness.capabilities.saturation])],
            "has no": sorted(survey.unknown),
            "fails on": list(survey.failed),
        }
        return "\n      ".join(
            [
                f"{harness.compiler.version} works, and reads the {generation} syntax",
                f"it passes {survey.passed} probes of an op with an element type",
                *(f"it {words} {', '.join(names)}" for words, names in lacks.items() if names),
            ]
        )

    raise Exit(options.CLEAN if _passes(runtime) and _passes(compiler) else options.ERROR)


def _passes(test: Callable[[], str]) -> bool:
    try:
        print(printable(f"ok    {test()}"))
    except ToolError as error:
        print(printable(f"FAIL  {error}"))
        return False
    return True

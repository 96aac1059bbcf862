"""Whether the C++ asks for high precision where the program does. No run on the shim can tell."""

from oracles.finding import Finding
from ptoir.ir import Module
from reference.results import Judgement

PRECISION = "precision"
"""The key of such a finding."""
ASKS = "Algorithm::HIGH_PRECISION"


def check_precision(module: Module, judgement: Judgement, cpp: str) -> Finding | None:
    """Only ops that ran are counted, since a compiler may drop the others. a3 has one algorithm for both."""
    if module.arch == "a3":
        return None
    precise = {op for run in judgement.expectations for op in run.executed if "precisionType" in op.attrs}
    if not precise or (asked := cpp.count(ASKS)) >= len(precise):
        return None
    names = ", ".join(sorted({op.name for op in precise}))
    actual = f"the program asks for high precision {len(precise)}x, in {names}, and the C++ only {asked}x"
    return Finding("divergence", PRECISION, "HIGH_PRECISION in each of those calls", actual)

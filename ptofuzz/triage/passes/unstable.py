"""The pass at which two compilations of one text part for good."""

import time
from itertools import takewhile

from oracles.nondeterminism import canonical
from ptofuzz.execute.trial import CONFIRMING_REPEATS
from ptofuzz.targets.compiler import Compiler, Dumps, Job
from ptofuzz.targets.stages import CODEGEN, CPP_OUTPUT

_SECONDS = 5.0


def first_unstable_pass(compiler: Compiler, job: Job) -> str | None:
    deadline, first = time.monotonic() + _SECONDS, compiler.dumps(job)
    for _ in range(CONFIRMING_REPEATS if first.after else 0):
        if time.monotonic() > deadline:
            break
        again = compiler.dumps(job)
        if again.after and canonical(again.cpp) != canonical(first.cpp):
            return _parting(first, again)
    return None


def _parting(one: Dumps, other: Dumps) -> str | None:
    """A difference that a later pass evens out is not the one in the C++."""
    texts = {each.text for each in other.after}
    apart = list(takewhile(lambda each: each.text not in texts, reversed(one.after)))
    if len(apart) == len(one.after):
        return None
    shared = one.after[-len(apart) - 1].text
    others = list(takewhile(lambda each: each.text != shared, reversed(other.after)))
    # A pass that changes nothing has no dump, so the two may go on with different passes.
    names = {rest[-1].pass_name for rest in (apart, others) if rest}
    if not names:
        return CODEGEN if one.after[-1].is_tile_ir else CPP_OUTPUT
    return names.pop() if len(names) == 1 else None

"""What OLD and NEW make of a file's text, before the reference or g++ is asked."""

import re
from dataclasses import replace
from typing import NamedTuple, Self

from compiler.results import Compilation
from oracles.diagnostics import normalize
from oracles.finding import Finding
from oracles.nondeterminism import code_lines
from oracles.outcomes import check_compilation
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import arch_of_file
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.targets.compiler import Compiled
from ptofuzz.targets.simple_kernel import simple_kernel
from ptoir.ir import Module
from ptoir.types import Arch
from reference.results import Judgement

_ADDRESS = re.compile(r"\baddr\s*=\s*%")


class Outputs(NamedTuple):
    case: Case
    new: Compiled
    old: Compiled

    @classmethod
    def of(cls, case: Case, new: Harness, old: Harness) -> Self:
        return cls(case, new.compiler.compile(case.job), old.compiler.compile(case.job))

    @property
    def are_same(self) -> bool:
        """Comments and indentation aside. Names count, since nothing here tells a local's from the ISA's."""
        new, old = self.new.compilation, self.old.compilation
        are_taken = new.status == old.status == "accepted" and not self.refusal
        return are_taken and code_lines(new.cpp) == code_lines(old.cpp)

    @property
    def refusal(self) -> Compilation | None:
        """NEW's answer, if it does not take a text that OLD takes, be it as written or respelled."""
        if self.old.compilation.status != "accepted":
            return None
        if self.new.text_refusal and not self.old.text_refusal:
            return self.new.text_refusal
        return None if self.new.compilation.status == "accepted" else self.new.compilation

    def broken(self, judgement: Judgement) -> Trial | None:
        """Return that refusal as a failure. That NEW means it makes the kernel no less broken."""
        if (refusal := self.refusal) is None:
            return None
        said = refusal.diagnostic or self.new.excuse
        actual = f"OLD takes it, but NEW refuses it: {said}"
        found = Finding("false-rejection", normalize(said), "C++, as from OLD", actual, "compiler")
        if refusal.status != "rejected":
            found = check_compilation(judgement, refusal) or found
        return Trial(self.case, judgement, refusal, finding=replace(found, options=self.case.options))


def unread_case(text: str, arch: Arch | None) -> Case:
    """Return a case for a text that ptofuzz cannot read. Its module only chooses the arch and the level."""
    (kernel,) = simple_kernel(has_address=bool(_ADDRESS.search(text))).functions
    kept = ("arith.constant", "pto.alloc_tile", "func.return")
    body = replace(kernel.body, ops=tuple(op for op in kernel.body.ops if op.name in kept))
    return Case(Module((replace(kernel, body=body),), arch or arch_of_file(text)), text=text)

"""A ptoas as the compiler under test, spoken to in the dialect that it reads."""

from collections.abc import Callable
from functools import cached_property

from compiler.results import Compilation
from compiler.symbols import cpp_symbol
from ptofuzz.targets.ptoas import Ptoas
from ptofuzz.targets.ptoas.probe_cache import Learned
from ptofuzz.targets.ptoas.probing import learn_dialect, unknown_op
from ptoir.generations import unreadable_part
from ptoir.ir import Module
from ptoir.rewrite import rename_functions


class External:
    def __init__(self, ptoas: Ptoas, spell: Callable[[Module], str]) -> None:
        self.ptoas, self.spell = ptoas, spell

    @cached_property
    def learned(self) -> Learned:
        return learn_dialect(self.ptoas)

    def compile(self, module: Module, text: str | None, *, is_patient: bool) -> Compilation:
        if any(cpp_symbol(function.name) != function.name for function in module.functions):
            # ptoas copies a name into its C++ as it is, and we build and run that.
            module, text = rename_functions(module, cpp_symbol), None
        compilation = self.ptoas.compile(module, text or self.spell(module), is_patient=is_patient)
        if text and compilation.status == "rejected":
            # Refusing another generation's spelling is no bug, and would hide what it makes of the program.
            return self.ptoas.compile(module, self.spell(module), is_patient=is_patient)
        return compilation

    def excuse(self, module: Module, compilation: Compilation) -> str | None:
        """Why the outcome says nothing of this compiler: the program needs what its version lacks."""
        if compilation.status == "rejected":
            syntax = self.learned.syntax
            if part := unknown_op(compilation) or (syntax and unreadable_part(module, syntax)):
                return f"this compiler has no {part}"
        return self.ptoas.flags.conflict(module)

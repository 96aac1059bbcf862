"""Programs that wait to share one call of the compiler."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from compiler.results import Compilation
from ptofuzz.targets.ptoas.command import Ptoas
from ptofuzz.targets.ptoas.joining import diagnosed, joined, separated
from ptoir.ir import Module

_FIRST_SIZE, _LEAST_SIZE, _MOST_SIZE = 8, 3, 48


class Compiled(NamedTuple):
    compilation: Compilation
    was_joined: bool


class Queue:
    """One bad function fails a whole call, so calls are sized for about two in three to succeed.

    The size follows from the programs alone, never from a clock, so that the same programs give the same C++.
    """

    def __init__(self, ptoas: Ptoas, spell: Callable[[Module], str], *, is_patient: bool = True) -> None:
        self._ptoas, self._spell, self._is_patient = ptoas, spell, is_patient
        self._waiting: defaultdict[tuple[str, ...], dict[int, Module]] = defaultdict(dict)
        self._compiled: dict[int, Compiled] = {}
        self._failures = 0
        self._has_hung = False

    def add(self, number: int, module: Module) -> None:
        flags = (module.arch, *self._ptoas.flags_for(module))
        self._waiting[flags][number] = module
        if len(self._waiting[flags]) >= self._size():
            self._compile(self._waiting.pop(flags))

    def finish(self) -> dict[int, Compiled]:
        """By number. Those that were waiting when the compiler hung are left out: each could hang again."""
        for group in self._waiting.values():
            self._compile(group)
        return self._compiled

    def _size(self) -> int:
        size = int((len(self._compiled) + 2.5 * _FIRST_SIZE) / (2.5 * (1 + self._failures)))
        return 1 if size < _LEAST_SIZE or self._has_hung else min(size, _MOST_SIZE)

    def _compile(self, group: dict[int, Module]) -> None:
        if len(group) == 1:
            ((number, module),) = group.items()
            compilation = self._ptoas.compile(module, self._spell(module), is_patient=self._is_patient)
            self._compiled[number] = Compiled(compilation, was_joined=False)
            self._failures += compilation.status != "accepted"
            self._has_hung |= compilation.status == "hung"
        elif not self._has_hung:
            for part in self._compile_joined(list(group), joined(list(group.values()))):
                if not self._has_hung:
                    self._compile({number: group[number] for number in part})

    def _compile_joined(self, numbers: list[int], module: Module) -> list[list[int]]:
        """What is left to do, in parts."""
        text = self._spell(module)
        whole = self._ptoas.compile(module, text, is_patient=False)
        if whole.status == "accepted" and (files := separated(whole.cpp, len(numbers))):
            for number, cpp in zip(numbers, files, strict=True):
                self._compiled[number] = Compiled(Compilation("accepted", cpp), was_joined=True)
            return []
        self._failures += whole.status in ("accepted", "hung")
        if whole.status in ("accepted", "hung") or len(numbers) <= _LEAST_SIZE or self._size() == 1:
            return [[number] for number in numbers]
        if named := [numbers[index] for index in sorted(diagnosed(text, whole.diagnostic))]:
            rest = [number for number in numbers if number not in named]
            return [*([number] for number in named), *([rest] if rest else [])]
        return [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]]

"""Programs that wait to share one call of the compiler."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from compiler.results import Compilation
from ptofuzz.targets.compiler import Compiled, Job
from ptofuzz.targets.ptoas.joining import can_join, company, diagnosed, joined, separated

if TYPE_CHECKING:
    from ptofuzz.targets.ptoas.compiler import Ptoas

_FIRST_SIZE, _LEAST_SIZE, _MOST_SIZE = 8, 3, 48


class JoiningQueue:
    """One bad function fails a whole call, so calls are sized for about two in three to succeed.

    The size follows from the programs alone, never from a clock, so that the same programs give the same C++.
    """

    def __init__(self, ptoas: Ptoas, *, is_patient: bool) -> None:
        self._ptoas, self._is_patient = ptoas, is_patient
        self._waiting: defaultdict[object, dict[int, Job]] = defaultdict(dict)
        self._compiled: dict[int, Compiled] = {}
        self._failures = 0
        self._has_hung = False

    def add(self, number: int, job: Job) -> None:
        if job.text or not can_join(job.module) or self._ptoas.conflict(job.module):
            self._compiled[number] = self._ptoas.compile(job, is_patient=self._is_patient)
            return
        key = job.module.arch, self._ptoas.configuration(job), company(job.module)
        self._waiting[key][number] = job
        if len(self._waiting[key]) >= self._size():
            self._compile(self._waiting.pop(key))

    def finish(self) -> dict[int, Compiled]:
        for group in self._waiting.values():
            self._compile(group)
        return self._compiled

    def _size(self) -> int:
        size = int((len(self._compiled) + 2.5 * _FIRST_SIZE) / (2.5 * (1 + self._failures)))
        return 1 if size < _LEAST_SIZE or self._has_hung else min(size, _MOST_SIZE)

    def _compile(self, group: dict[int, Job]) -> None:
        if len(group) == 1:
            ((number, job),) = group.items()
            self._compiled[number] = alone = self._ptoas.compile(job, is_patient=self._is_patient)
            self._failures += alone.compilation.status != "accepted"
            self._has_hung |= alone.compilation.status == "hung"
        elif not self._has_hung:
            for part in self._compile_joined(group):
                if not self._has_hung:
                    self._compile({number: group[number] for number in part})

    def _compile_joined(self, group: dict[int, Job]) -> list[list[int]]:
        """Try the jobs in one call, and return what is left to do, in parts."""
        numbers, first = list(group), next(iter(group.values()))
        capabilities, modules = self._ptoas.capabilities, [job.module for job in group.values()]
        text = capabilities.spell(joined(modules, enters_sole_function=capabilities.enters_sole_function))
        whole = self._ptoas.call(first, text, is_patient=False)
        if whole.status == "accepted" and (files := separated(whole.cpp, len(numbers))):
            for number, cpp in zip(numbers, files, strict=True):
                alone = self._ptoas.compiled(
                    group[number], text, Compilation("accepted", cpp, edges=whole.edges)
                )
                self._compiled[number] = alone._replace(was_joined=True)
            return []
        self._failures += whole.status in ("accepted", "hung")
        if whole.status in ("accepted", "hung") or len(numbers) <= _LEAST_SIZE or self._size() == 1:
            return [[number] for number in numbers]
        if named := [numbers[index] for index in sorted(diagnosed(text, whole.diagnostic))]:
            rest = [number for number in numbers if number not in named]
            return [*([number] for number in named), *([rest] if rest else [])]
        return [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]]

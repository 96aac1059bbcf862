"""A campaign's running totals."""

import sqlite3
from collections import Counter, defaultdict
from typing import Any

from ptofuzz.campaign.batch import BatchResult, Outcome
from ptofuzz.execute.omissions import Omissions


class Figures:
    def __init__(self) -> None:
        self.batches = self.programs = self.valid = self.executions = self.internal_errors = 0
        self.tried = self.unfinished_tasks = self.kernels_run = 0
        self.configurations: Counter[str] = Counter()
        self.omissions = Omissions()
        self.features: Counter[str] = Counter()
        self.verdicts: Counter[str] = Counter()
        self.cpu_seconds: defaultdict[str, float] = defaultdict(float)
        self._data_ops = self._written = self._compared = 0
        # A nameless database lives in a temporary file, so memory stays flat however long the run.
        self._seen = sqlite3.connect("")
        for table in ("programs", "kernels"):
            self._seen.execute(f"CREATE TABLE {table} (hash INTEGER PRIMARY KEY)")

    def add(self, result: BatchResult) -> None:
        self.batches += 1
        self.tried += len(result.outcomes)
        for outcome in result.outcomes:
            if self._is_new("programs", outcome.fingerprint):
                self._count(outcome)
            self.executions += outcome.runs * outcome.is_sibling
            self.kernels_run += outcome.code is not None and self._is_new("kernels", outcome.code)
            self.configurations.update([] if outcome.flags is None else [outcome.flags])
        self.omissions.add(result.omissions)
        self.features.update(result.features)
        self.add_cpu(result.cpu_seconds)

    def count_error(self) -> None:
        self.internal_errors += 1

    def add_cpu(self, seconds_by_stage: dict[str, float]) -> None:
        for stage, seconds in seconds_by_stage.items():
            self.cpu_seconds[stage] += seconds

    def _is_new(self, table: str, number: int) -> bool:
        return bool(self._seen.execute(f"INSERT OR IGNORE INTO {table} VALUES (?)", (number,)).rowcount)

    def _count(self, outcome: Outcome) -> None:
        self.programs += 1
        self.verdicts[outcome.verdict] += 1
        if outcome.runs:
            self.valid += 1
            self.executions += outcome.runs
            self._data_ops += outcome.data_ops
            self._written += outcome.elements.written
            self._compared += outcome.elements.compared

    @property
    def compared_share(self) -> float:
        return self._compared / max(self._written, 1)

    def as_json(self) -> dict[str, Any]:
        return {
            "programs": self.programs,
            "executions": self.executions,
            "valid": self.valid,
            "kernels_run": self.kernels_run,
            "configurations": dict(self.configurations.most_common()),
            "invalid": self.verdicts["invalid"],
            "unspecified": self.verdicts["unspecified"],
            "unsupported": self.verdicts["unsupported"],
            **self.omissions.as_json(),
            "unfinished_tasks": self.unfinished_tasks,
            "compared_share": round(self.compared_share, 4),
            "mean_data_ops": round(self._data_ops / max(self.valid, 1), 2),
            "cpu_seconds": {stage: round(seconds, 3) for stage, seconds in self.cpu_seconds.items()},
        }

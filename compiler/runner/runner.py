"""Builds units in batches and runs their launches."""

import contextlib
import os
import shlex
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from compiler.results import Execution, Run, ToolError
from compiler.runner.cxx import run_and_listen
from compiler.runner.diagnostics import (
    errors_by_unit,
    first_error,
    line_of_error,
    raise_if_machine_trouble,
    suspects,
)
from compiler.runner.entries import entries_of, starts_of
from compiler.runner.faults import check_shim_faults
from compiler.runner.last_use import with_last_uses
from compiler.runner.simulator import Simulator, find_simulator, refusal, settle_refusal
from compiler.runner.source import can_share_a_file, join_units
from compiler.runner.toolchain import Toolchain, find_toolchain
from compiler.runner.unit import Unit
from compiler.runner.wire import Request, read_run, write_launch
from ptoir.launch import Buffer, Launch
from ptoir.types import ARCHS

_LARGEST_BATCH = 200
_BUILD_SECONDS, _BUILD_SECONDS_PER_UNIT = 60, 1
# A model kernel needs time for its data and its loops, and a generated one has little of either.
_SECONDS_PER_BYTE, _SECONDS_PER_COST, _LONGEST_ALLOWANCE = 1 / 2**20, 1e-5, 120
# The host gave up, or something outside stopped it. Any other failure comes from loading the kernels.
_HOST_TROUBLE = (72, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP)
FOLDER_PREFIX, _STALE_SECONDS = "ptofuzz-batch-", 24 * 3600

_Runtime = Toolchain | Simulator


class Runner:
    """Runs C++ from any compiler on the shim, or on the simulator of the checkout `pto_isa`.

    It holds no resources, and many can work side by side.
    `time_limit` is the CPU time of one launch in seconds, before an allowance for its size.
    `timed` is entered around each stage, with the name "g++" or "running".
    `emulator` is the command that runs what a cross compiler builds.
    """

    def __init__(
        self,
        cxx: str = "g++",
        faults: Iterable[str] = (),
        time_limit: float = 2.0,
        timed: Callable[[str], contextlib.AbstractContextManager[object]] = contextlib.nullcontext,
        pto_isa: Path | None = None,
        emulator: str = "",
    ) -> None:
        self.faults = tuple(faults)
        check_shim_faults(self.faults)
        self.cxx = cxx
        self.time_limit = time_limit
        self.timed = timed
        self.pto_isa = pto_isa
        self.emulator = shlex.split(emulator)
        if pto_isa:
            find_simulator(cxx, pto_isa)
        find_toolchain(cxx)

    def execute(self, units: Sequence[Unit]) -> list[Execution]:
        """One result for each unit, which does not depend on the others."""
        if self.pto_isa is None:
            return self._execute(units, find_toolchain(self.cxx))
        simulator = find_simulator(self.cxx, self.pto_isa)
        executions = [Execution(unsupported=simulator.lacking(unit)) for unit in units]
        tried = [position for position, each in enumerate(executions) if not each.unsupported]
        results = self._execute([units[each] for each in tried], simulator)
        for position, execution in zip(tried, results, strict=True):
            executions[position] = execution
        refused = [position for position in tried if refusal(executions[position])]
        on_shim = self._execute([units[each] for each in refused], find_toolchain(self.cxx))
        for position, second in zip(refused, on_shim, strict=True):
            executions[position] = settle_refusal(executions[position], second)
        return executions

    def _execute(self, units: Sequence[Unit], runtime: _Runtime) -> list[Execution]:
        executions: dict[int, Execution] = {}
        try:
            _remove_stale_folders()
            with tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX) as folder:
                for positions, in_namespaces in _batches(units):
                    batch = [units[position] for position in positions]
                    results = self._execute_batch(batch, runtime, in_namespaces, Path(folder).absolute())
                    executions.update(zip(positions, results, strict=True))
        except OSError as error:
            raise ToolError(
                f"kernels cannot be run here: {error}. Check TMPDIR and the free memory."
            ) from error
        return [executions[position] for position in range(len(units))]

    def _execute_batch(
        self, units: Sequence[Unit], runtime: _Runtime, in_namespaces: bool, folder: Path
    ) -> list[Execution]:
        outcome = self._build_and_run(units, runtime, in_namespaces, folder)
        if not isinstance(outcome, str):
            return outcome
        raise_if_machine_trouble(outcome)
        if len(units) == 1:
            return [Execution(first_error(outcome), error_line=line_of_error(outcome))]
        # The simulator refuses many units and builds slowly, and its error is only the reason for a skip.
        errors = errors_by_unit(outcome) if isinstance(runtime, Simulator) else {}
        executions = {position: Execution(error) for position, error in errors.items()}
        rest = [position for position in range(len(units)) if position not in errors]
        for part in filter(None, [rest] if errors else _split(len(units), suspects(outcome))):
            results = self._execute_batch(
                [units[position] for position in part], runtime, in_namespaces, folder
            )
            executions.update(zip(part, results, strict=True))
        return [executions[position] for position in range(len(units))]

    def _build_and_run(
        self, units: Sequence[Unit], runtime: _Runtime, in_namespaces: bool, folder: Path
    ) -> list[Execution] | str:
        """The executions, or the diagnostics if the batch cannot be built or loaded."""
        sources = join_units(units, in_namespaces=in_namespaces)
        if isinstance(runtime, Toolchain):
            sources = [with_last_uses(source) for source in sources]
        libraries = [folder / f"kernels{number or ''}.so" for number in range(len(sources))]
        seconds = _BUILD_SECONDS + _BUILD_SECONDS_PER_UNIT * len(units)
        for source, library in zip(sources, libraries, strict=True):
            with self.timed("g++"):
                diagnostics = runtime.build_library(source, units[0].module.arch, library, seconds)
            if diagnostics is not None:
                return diagnostics
        with self.timed("running"):
            runs = self.run_libraries(libraries, list(self._requests(units)))
        if isinstance(runs, str):
            return runs
        remaining = iter(runs)
        return [Execution(runs=tuple(islice(remaining, len(unit.launches)))) for unit in units]

    def run_libraries(self, libraries: Sequence[Path], requests: Sequence[Request]) -> list[Run] | str:
        """Return a run for each request, or the loader's complaint. Files are made beside the libraries."""
        command = [
            *self.emulator,
            str(find_toolchain(self.cxx).host),
            *map(str, libraries),
            "--",
            *self.faults,
        ]
        folder = libraries[0].parent
        with tempfile.TemporaryFile(dir=folder) as launches, tempfile.TemporaryFile(dir=folder) as results:
            for request in requests:
                write_launch(launches, request)
            launches.seek(0)
            # Symbols are bound at once, or every launch would bind them again.
            environment = {**os.environ, "LD_BIND_NOW": "1"}
            if self.emulator:
                environment["PTOFUZZ_EMULATED"] = "1"
            status, complaint = run_and_listen(command, stdin=launches, stdout=results, env=environment)
            if status in _HOST_TROUBLE:
                raise ToolError(f"the shim's host stopped: {complaint.strip() or 'it was killed'}")
            if status:
                return complaint
            results.seek(0)
            return [read_run(results, request.launch) for request in requests]

    def seconds_for(self, launch: Launch) -> float:
        """Return the CPU time that a launch may take."""
        return self.time_limit + _allowance(launch)

    def _requests(self, units: Sequence[Unit]) -> Iterator[Request]:
        numbers = {entry: number for number, entry in enumerate(entries_of(units))}
        for index, unit in enumerate(units):
            for launch in unit.launches:
                starts, is_a5 = starts_of(launch, index, unit, numbers), unit.module.arch == "a5"
                yield Request(launch, index, starts, is_a5, self.seconds_for(launch))


def _batches(units: Sequence[Unit]) -> Iterator[tuple[list[int], bool]]:
    """The positions of the units that are built together, and whether each goes in a namespace."""
    shares = [can_share_a_file(unit) for unit in units]
    for arch in ARCHS:
        positions = [i for i, unit in enumerate(units) if shares[i] and unit.module.arch == arch]
        for start in range(0, len(positions), _LARGEST_BATCH):
            yield positions[start : start + _LARGEST_BATCH], True
    yield from (([position], False) for position, can_share in enumerate(shares) if not can_share)


def _split(count: int, named: set[int]) -> list[list[int]]:
    """Each unit that the diagnostics name and then the rest, or halves if they name none.

    A suspect is rebuilt alone because a template that fails is reported only for the first unit to use it.
    """
    rest = [position for position in range(count) if position not in named]
    if len(rest) == count:
        return [rest[: count // 2], rest[count // 2 :]]
    alone = [[position] for position in range(count) if position in named]
    return [*alone, rest] if rest else alone


def _allowance(launch: Launch) -> float:
    buffers = [argument for argument in launch.args if isinstance(argument, Buffer)]
    size = sum(data.size for buffer in buffers for _, data in buffer.segments)
    return min(size * _SECONDS_PER_BYTE + launch.cost * _SECONDS_PER_COST, _LONGEST_ALLOWANCE)


@cache
def _remove_stale_folders() -> None:
    """Once in a process: clears what one that was killed left behind."""
    for path in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _STALE_SECONDS:
                shutil.rmtree(path)

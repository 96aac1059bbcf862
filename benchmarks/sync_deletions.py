"""Delete each wait, set and a3 vector barrier from a compiler's C++ for real kernels: is the loss a finding?

Flags and barriers change no value and no path. So each kernel is built and run once, with a mark in its
trace before each such statement, and a deletion is that trace without the statement's events.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle, product
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.barrier_proofs import FIRMEST_FIRST, NEEDED, PROVEN, without_barriers
from benchmarks.kernels import distinct
from compiler.runner import Unit
from compiler.trace import Barrier, Event, decode, is_cut
from oracles.races import check_events
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import pto_files, read_case
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target, split_command
from ptoir.errors import SourceError
from ptoir.types import ARCHS, Arch

FOUND, UNREACHABLE = "found", "unreachable"
UNREACHED, UNCHECKED, MISSED = "missed: no launch reaches it", "missed: said to be unchecked", "missed"
ALL_AT_ONCE = "each set doubled, each wait deleted"

_STATEMENT = re.compile(r"\b(?:(set_flag|wait_flag)\([^;\n]*\)|(pipe_barrier)\(PIPE_V\));")
_FIRST_MARK = 100
"""A mark is a barrier on a pipe that does not exist."""
_TAIL_CASE = re.compile(r"case (PTOAutoSyncTailMode::\w+):(?:(?!case |default:).)*?break;", re.DOTALL)


class Trace(NamedTuple):
    events: list[Event]
    places: dict[int, set[int]]
    """For each statement that ran, by its number, the positions of its events."""
    is_cut: bool


class Outcome(NamedTuple):
    statement: str
    """`wait_flag`, `set_flag` or `pipe_barrier`."""
    result: str
    line: int


class SkippedError(Exception):
    """A kernel cannot be measured. The message says why."""


def measure(harness: Harness, case: Case, seeds: int) -> list[Outcome]:
    """Return what each deletion gives. Further seeds are tried while a statement is not reached."""
    (trial,) = harness.run([case], build=False)
    if trial.judgement.verdict != "valid":
        raise SkippedError(f"it is {trial.judgement.verdict}")
    if not trial.compilation or trial.compilation.status != "accepted":
        raise SkippedError("the compiler did not accept it")
    cpp, arch = trial.compilation.cpp, case.module.arch
    statements = list(_STATEMENT.finditer(cpp))
    numbers = count(_FIRST_MARK)
    marked = _STATEMENT.sub(lambda found: f"pipe_barrier(pipe_t({next(numbers)})), {found[0]}", cpp)
    dead = {number for number, each in enumerate(statements) if is_dead(cpp, each.start())}

    traces: list[Trace] = []
    for seed in range(seeds):
        judgement = harness.judge(replace(case, seed=seed)) if seed else trial.judgement
        traces += _traces(
            harness, Unit(marked, case.module, [each.launch for each in judgement.expectations])
        )
        if len(dead.union(*(trace.places for trace in traces))) == len(statements):
            break
    traces.sort(key=lambda trace: len(trace.events))
    if _verdict(traces, arch, [trace.events for trace in traces]) == FOUND:
        raise SkippedError("it has a race as it is")

    outcomes = []
    kinds = [each[1] or each[2] for each in statements]
    for number, (each, kind) in enumerate(zip(statements, kinds, strict=True)):
        result = _deleted(traces, arch, number, kind) or (UNREACHABLE if number in dead else UNREACHED)
        outcomes.append(Outcome(kind, result, cpp.count("\n", 0, each.start()) + 1))
    if any(kinds[number] == "set_flag" for trace in traces for number in trace.places):
        outcomes.append(Outcome(ALL_AT_ONCE, _verdict(traces, arch, [_doubled(t, kinds) for t in traces]), 0))
    return outcomes


def is_dead(cpp: str, offset: int) -> bool:
    """Return whether a statement is in a case of ptoas's tail helper, for a mode that nothing else names."""
    return any(offset in range(*case.span()) and cpp.count(case[1]) == 1 for case in _TAIL_CASE.finditer(cpp))


def _traces(harness: Harness, unit: Unit) -> Iterator[Trace]:
    (execution,) = harness.runner.execute([unit])
    if execution.build_error or any(run.status != "finished" for run in execution.runs):
        raise SkippedError("its C++ does not build, or does not run to the end")
    for raw in dict.fromkeys(run.trace for run in execution.runs):
        events: list[Event] = []
        places = defaultdict(set)
        for event in decode(raw):
            if type(event) is Barrier and event.pipe >= _FIRST_MARK:
                places[event.pipe - _FIRST_MARK].add(len(events))
            else:
                events.append(event)
        yield Trace(events, dict(places), is_cut(raw))


def _deleted(traces: Sequence[Trace], arch: Arch, number: int, kind: str) -> str | None:
    """Return what the deletion of a statement gives, or None if no launch reaches it."""
    if not (reaching := [trace for trace in traces if number in trace.places]):
        return None
    edited = ([e for at, e in enumerate(each.events) if at not in each.places[number]] for each in reaching)
    verdict = _verdict(reaching, arch, edited)
    if verdict == FOUND or kind != "pipe_barrier" or any(trace.is_cut for trace in reaching):
        return verdict
    grounds = (without_barriers(trace.events, trace.places[number]) for trace in reaching)
    ground = max(grounds, key=FIRMEST_FIRST.index)
    return verdict if ground == NEEDED else f"{'proven' if ground == PROVEN else 'in doubt'}: {ground}"


def _doubled(trace: Trace, kinds: Sequence[str]) -> list[Event]:
    copies = {"set_flag": 2, "wait_flag": 0, "pipe_barrier": 1}
    times = {at: copies[kinds[number]] for number, places in trace.places.items() for at in places}
    return [event for at, event in enumerate(trace.events) for _ in range(times.get(at, 1))]


def _verdict(traces: Sequence[Trace], arch: Arch, edited: Iterable[list[Event]]) -> str:
    result = MISSED
    for trace, events in zip(traces, edited, strict=True):
        verdict = check_events(events, arch, cut=trace.is_cut)
        if verdict.hazard:
            return FOUND
        result = UNCHECKED if verdict.doubts else result
    return result


def _groups(files: Sequence[Path], seed: int) -> dict[tuple[str, str], list[Path]]:
    """Return the kernels of each arch and kind of core, in the order in which they are to be drawn."""
    groups: dict[tuple[str, str], list[Path]] = {key: [] for key in product(ARCHS, ("vector", "cube"))}
    for file in Random(seed).sample(files, len(files)):
        text = file.read_text()
        arch = "a5" if 'target_arch = "a5"' in text else "a3"
        groups[arch, "cube" if "kernel_kind<cube>" in text else "vector"].append(file)
    return groups


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folders", type=Path, nargs="+")
    flags.add_argument("--ptoas")
    flags.add_argument(
        "--kernels", type=int, default=40, help="drawn in turn from each arch and kind of core"
    )
    flags.add_argument("--seed", type=int, default=0, help="of the draw")
    flags.add_argument("--launch-seeds", type=int, default=1, help="the most to try; `check` uses one")
    options = flags.parse_args()
    harness = Harness(Target(split_command("--ptoas", options.ptoas)))
    groups = _groups(distinct(pto_files(options.folders)), options.seed)

    measured: Counter[tuple[str, str]] = Counter()
    totals: Counter[tuple[str, str]] = Counter()
    for key in cycle(groups):
        if measured.total() == options.kernels or not any(groups.values()):
            break
        while groups[key]:
            file = groups[key].pop()
            try:
                outcomes = measure(harness, read_case(file, None, {}), options.launch_seeds)
            except (SkippedError, SourceError) as error:
                print(f"{file}: skipped, since {error}", flush=True)
                continue
            measured[key] += 1
            totals.update(each[:2] for each in outcomes)
            print(f"{file}: {sum(each.result == FOUND for each in outcomes)} of {len(outcomes)}", flush=True)
            for each in outcomes:
                if each.result not in (FOUND, UNREACHABLE):
                    print(f"    line {each.line}, {each.statement}: {each.result}")
            break

    print("\n" + ", ".join(f"{number} {arch} {core}" for (arch, core), number in measured.items()))
    for (statement, result), number in sorted(totals.items()):
        print(f"{number:6}  {statement}: {result}")
    return int(not totals or any(result.startswith(MISSED) for _, result in totals))


if __name__ == "__main__":
    sys.exit(main())

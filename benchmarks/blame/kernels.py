"""The kernels to sabotage: those whose C++ passes, each with one launch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from random import Random

from benchmarks.blame.listing import Listing
from benchmarks.kernels import distinct
from compiler.results import Run
from oracles.compare import first_mismatch
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import pto_files, read_case
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptoir.cores import placement
from ptoir.errors import SourceError
from ptoir.ir import Module
from ptoir.launch import Buffer, launch_args
from ptoir.types import ARCHS
from reference.judge import expect
from reference.results import Expectation

_TESTS = Path(__file__).parents[2] / "tests"
_PROFILES = (
    *(Profile(wanted=op) for op in ("", "pto.tcvt", "pto.tsub", "pto.tdiv", "pto.tmuls", "scf.for")),
    Profile(wanted="pto.tmatmul.acc"),
    Profile(spans_cores=True),
    Profile(spans_cores=True, weights={"several-blocks": 500}),
    Profile(spans_cores=True, weights={"several-blocks": 500, "blocks-alone": 100_000}),
)
_GENERATED, _LABELLED, _GIVEN = 40, 14, 20
"""How many kernels of each source are tried."""
_LONGEST_FILE, _MOST_BYTES = 16_000, 48 << 20


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    source: str
    text: str
    module: Module
    cpp: Listing
    expectation: Expectation
    """As the compiler's own C++ is judged."""
    established: Expectation
    """The same launch by the hardware's sources alone, and without the defaults of a compiler."""
    sound: Run

    def is_illegal(self, run: Run) -> bool:
        names = [arg.name for arg in launch_args(self.module.kernels[0])]
        return all(first_mismatch(names, each, run) for each in (self.expectation, self.established))

    @property
    def traits(self) -> list[str]:
        ran = {op.name for op in self.expectation.executed}
        has = {
            "a loop": "scf.for" in ran,
            "a matmul": any("matmul" in name for name in ran),
            "several blocks": self.expectation.launch.blocks > 1,
            "cube and vector cores": len(placement(self.module, self.module.kernels[0]).kinds) > 1,
        }
        return [self.source, *(trait for trait, holds in has.items() if holds)]


def sound_kernels(harness: Harness, folders: Sequence[Path], seed: int) -> list[Kernel]:
    drawn = [
        *_generated(harness, seed),
        *_read("tests/cases", sorted(_TESTS.glob("cases*")), _LABELLED, seed),
        *_read("given", folders, _GIVEN, seed),
    ]
    return passing(harness, drawn)


def passing(harness: Harness, drawn: Sequence[tuple[str, Case]]) -> list[Kernel]:
    """Return the kernels whose C++ passes, of cases that each come with the name of their source."""
    compiled = harness.compile(case for _, case in drawn)
    usable = [
        (source, one) for (source, _), trial in zip(drawn, compiled, strict=True) if (one := _usable(trial))
    ]
    trials = harness.execute([trial for _, trial in usable])
    return [
        _kernel(source, trial)
        for (source, _), trial in zip(usable, trials, strict=True)
        if trial.passes and trial.was_compared
    ]


def _generated(harness: Harness, seed: int) -> Iterator[tuple[str, Case]]:
    for number, aim in enumerate(islice(cycle(_PROFILES), _GENERATED)):
        profile = replace(aim, arch=ARCHS[number // len(_PROFILES) % 2], syntax=harness.capabilities.syntax)
        sample = generate(Choices.seeded(f"{seed} {number}"), profile)
        case = read_case(harness.capabilities.spell(sample.module), None, {})
        yield "generated", replace(case, suggestions=sample.suggestions, seed=seed, file=f"program {number}")


def _read(source: str, folders: Sequence[Path], count: int, seed: int) -> Iterator[tuple[str, Case]]:
    files = distinct([file for file in pto_files(folders) if file.stat().st_size <= _LONGEST_FILE])
    for file in Random(seed).sample(files, min(count, len(files))):
        with suppress(SourceError):
            yield source, replace(read_case(file, None, {}), seed=seed, file=file.name)


def _usable(trial: Trial) -> Trial | None:
    """Return the trial with only its busiest launch, if a launch is small enough for files."""
    if not (trial.passes and trial.is_rightly_accepted and len(trial.case.module.kernels) == 1):
        return None
    if trial.case.text is None:  # It was rewritten for the compiler, and its lines are gone.
        return None
    small = [
        each
        for each in trial.judgement.expectations
        if sum(arg.size for arg in each.launch.args if isinstance(arg, Buffer)) <= _MOST_BYTES
        and not each.is_suspicion
    ]
    best = max(small, key=lambda each: (each.launch.blocks > 1, len(each.executed)), default=None)
    return replace(trial, judgement=replace(trial.judgement, expectations=(best,))) if best else None


def _kernel(source: str, trial: Trial) -> Kernel:
    case, (expectation,) = trial.case, trial.judgement.expectations
    assert trial.compilation and trial.execution and case.text
    cpp = Listing(trial.compilation.cpp, case.module)
    established = expect(case.module, expectation.launch, external=True)
    return Kernel(
        case.file, source, case.text, case.module, cpp, expectation, established, *trial.execution.runs
    )

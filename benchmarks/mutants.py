"""The share of each mutator's mutants that the reference calls valid, with what they cost."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean

from ptofuzz.execute.sources import pto_files
from ptofuzz.execute.trial import Case
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.mutate import MUTATORS, mutate, mutate_once
from ptoir.errors import SourceError
from ptoir.ir import Module
from ptoir.parser import parse_file
from ptoir.types import ARCHS
from reference.judge import judge
from reference.tally import tally

_GENERATED = 300
_TRIES_PER_MUTANT = 20


def parents(paths: list[Path]) -> Iterator[Case]:
    for path in pto_files(paths):
        try:
            yield Case(parse_file(path))
        except SourceError:
            continue
    for number in range(0 if paths else _GENERATED):
        sample = generate(Choices.seeded(number), Profile(ARCHS[number % 2]))
        yield Case(sample.module, sample.suggestions)


def mutants(
    change: Callable[[Module, Choices], Module | None], cases: list[Case], tries: int
) -> Iterator[tuple[Case, float]]:
    """Each with the CPU-seconds that it took."""
    for number in range(tries):
        choices = Choices.seeded(f"mutant/{number}")
        parent, started = choices.pick(cases), time.process_time()
        if module := change(parent.module, choices):
            yield Case(module, parent.suggestions), time.process_time() - started


def row(name: str, made: list[tuple[Case, float]]) -> str:
    judgements = [judge(case.module, suggestions=case.suggestions) for case, _ in made]
    tallies = [tally(each.expectations) for each in judgements if each.verdict == "valid"]
    shares = [compared / written for written, compared in tallies if written]
    if not shares:
        return f"{name:24} {len(tallies):4} of {len(made):4} valid"
    cost = 1000 * mean(seconds for _, seconds in made)
    return f"{name:24} {len(tallies):4} of {len(made):4} valid, {mean(shares):6.1%} compared, {cost:4.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="kernels to mutate, in place of generated ones")
    parser.add_argument("--each", type=int, default=40, help="mutants by each mutator alone")
    parser.add_argument("--mixed", type=int, default=500, help="mutants as a campaign makes them")
    options = parser.parse_args()
    cases = [
        case
        for case in parents(options.paths)
        if judge(case.module, suggestions=case.suggestions).verdict == "valid"
    ]
    if not cases:
        parser.error("none of these programs is valid")
    print(f"{len(cases)} valid parents")
    for mutator in MUTATORS:
        made = mutants(partial(mutate_once, mutators={mutator: 1}), cases, _TRIES_PER_MUTANT * options.each)
        print(row(mutator.__name__, list(islice(made, options.each))), flush=True)
    print(row("one to three, mixed", list(mutants(mutate, cases, options.mixed))))


if __name__ == "__main__":
    main()

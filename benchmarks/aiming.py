"""The share of valid programs that run the op which they are aimed at, for every op. Nothing is compiled."""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import fmean

from ptofuzz.execute.trial import Case
from ptofuzz.feedback.aim import Aim
from ptofuzz.feedback.features import OP, program_features
from ptofuzz.feedback.supply import SupplySpec, supply
from ptoir.dialect import OPS
from ptoir.generations import Syntax, syntax_named
from ptoir.types import ARCHS
from reference.judge import judge

_PARENTS = 3


def share_of(op: str, syntax: Syntax, programs: int) -> float | None:
    """Return the share over generated programs and their mutants; None if no arch can have the op."""
    turns, has_it = Aim((op,)).turns(ARCHS, syntax), []
    for number, (arch, aim) in enumerate(turns):
        spec = SupplySpec(f"{op}/{number}", arch, syntax, aim=aim)
        parents = islice(_not_near_misses(replace(spec, seed="parents")), _PARENTS)
        for case in islice(_not_near_misses(replace(spec, parents=tuple(parents))), programs // len(turns)):
            runs = judge(
                case.module, seed=case.seed, external=True, suggestions=case.suggestions
            ).expectations
            if executed := {each for run in runs for each in run.executed}:
                has_it.append(OP + op in program_features(case.module, executed))
    return fmean(has_it or [0]) if turns else None


def _not_near_misses(spec: SupplySpec) -> Iterator[Case]:
    return (case for case in supply(spec) if not case.way)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="with their dialects; default: all")
    parser.add_argument("--syntax", type=syntax_named, default="0.60")
    parser.add_argument("--programs", type=int, default=20, help="for each op")
    given = parser.parse_args()
    found = {op: share_of(op, given.syntax, given.programs) for op in given.ops or OPS}
    shares = {op: share for op, share in found.items() if share is not None}
    print("not generated:", *(op for op in found if op not in shares))
    print("lowest:", *(f"{op} {shares[op]:.0%}" for op in sorted(shares, key=shares.__getitem__)[:12]))
    print(f"{len(shares)} ops, mean {fmean(shares.values()):.1%}, in {time.process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    main()

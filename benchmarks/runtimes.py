"""Where the shim and pto-isa's CPU simulator disagree, over generated valid programs on both archs."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from oracles.diagnostics import normalize
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.generate.weights import EVERY_TOGGLE
from ptofuzz.targets.target import Target
from ptoir.ir import Module
from ptoir.pairs import CROSS_SYNC
from ptoir.printer import print_module
from ptoir.rings import STEP, entry_of, rings
from ptoir.types import ARCHS

_BATCH = 50
_BESIDE_RINGS = {
    *(
        "several-blocks",
        "lowered-rings",
        "unsplit-rings",
        "fixpipe-pushes",
        "mixed-entries",
        "few-local-slots",
    ),
    *("stray-ring-ids", "popped-in-place", "f32", "f16", "bf16", "int32", "elementwise", "in-place"),
    *("scf.for", "scf.if", "offsets", "addresses"),
}
"""The toggles that stay on with `--rings`. The simulator's rings have no global entries, lane operands, odd
splits or entries smaller than their tiles, and its faults in other ops would hide what its rings do."""
_PLAIN = dict.fromkeys(EVERY_TOGGLE.keys() - _BESIDE_RINGS, 0)


def programs(seed: int, with_rings: bool) -> Iterator[Case]:
    made = 0
    for number in count():
        arch = ARCHS[made // _BATCH % len(ARCHS)]
        profile = Profile(arch, weights=_PLAIN, spans_cores=True) if with_rings else Profile(arch)
        sample = generate(Choices.seeded(f"{seed}/{number}"), profile)
        if not with_rings or suits_simulator(sample.module):
            made += 1
            yield Case(sample.module, sample.suggestions, seed=number)


def suits_simulator(module: Module) -> bool:
    """Whether its cores meet at rings and nowhere else, and no free names a tile, as the simulator needs."""
    meets = any(op.name in CROSS_SYNC or op.name.startswith("pto.comm.") for op in module.walk())
    names_tile = any(STEP.get(op.name) == "free" and entry_of(op) for op in module.walk())
    return bool(rings(module)) and not meets and not names_tile


def outcome(on_shim: Trial, on_simulator: Trial) -> str:
    """Each runtime is held to the reference, which leaves out the bytes that hardware does not define."""
    if on_shim.finding:
        return f"the shim fails: {on_shim.finding.kind}"
    if on_simulator.finding:
        return f"only the simulator fails: {on_simulator.finding.kind}"
    if on_simulator.was_compared:
        return "they agree"
    return f"not compared: {normalize(on_simulator.skipped or on_simulator.judgement.verdict)}"


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--pto-isa", type=Path, required=True)
    flags.add_argument("--cxx", default="g++-14")
    flags.add_argument("--programs", type=int, default=600)
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--rings", action="store_true", help="only programs whose cores meet at rings")
    flags.add_argument("--keep", type=Path, help="a folder for the programs on which they disagree")
    options = flags.parse_args()
    shim = Harness(Target(cxx=options.cxx))
    simulator = Harness(Target(cxx=options.cxx, pto_isa=options.pto_isa))

    counts: Counter[str] = Counter()
    cases = islice(programs(options.seed, options.rings), options.programs)
    while batch := list(islice(cases, _BATCH)):
        for case, on_shim, on_simulator in zip(batch, shim.run(batch), simulator.run(batch), strict=True):
            counts[outcome(on_shim, on_simulator)] += 1
            if options.keep and (on_shim.finding or on_simulator.finding):
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{case.seed}.pto").write_text(print_module(case.module))
    for label, number in counts.most_common():
        print(f"{number:5}  {label}")
    return int(any(label.startswith("the shim fails") for label in counts))


if __name__ == "__main__":
    sys.exit(main())

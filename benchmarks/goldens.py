"""`compare` on the folders that upstream's own generator and golden scripts make for its samples.

Each golden stands in for a device's output, once as it is and once with one bit flipped. Upstream's scripts
are run, on copies in a scratch folder, so give only a checkout that you trust.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ptofuzz
from benchmarks.one_op_kernels import KERNELS
from ptofuzz.board.names import numbered_args
from ptofuzz.board.reading import read_inputs, read_outputs
from ptofuzz.comparing.launches import launched
from ptofuzz.execute.sources import read_case
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.configuration import configure
from ptofuzz.targets.target import split_command
from ptoir.errors import SourceError
from ptoir.parser.modules import arch_named_in
from ptoir.types import Arch
from reference.results import Knowledge

_SOCS = {"a3": "Ascend910", "a5": "Ascend950"}
"""For a 910B the generator would leave some golden scripts out."""
_OF_A5 = re.compile(r"A5/|mx|movfp_fixpipe_reuse$")
"""The samples that upstream runs on a5, though their text may not say so."""
_COUNT = re.compile(r"(elemCount_\w+ = )(\d+)")
_TWO_BLOCKS = "test_intercore_sync_"
"""The generator launches two blocks only for a case whose name starts so."""


class Sample(NamedTuple):
    name: str
    """Its folder and its case, such as `Addc/addc`."""
    text: str
    blocks: int = 1

    @property
    def arch(self) -> Arch:
        return arch_named_in(self.text, "a5" if _OF_A5.search(self.name) else "a3")


class NoCase(Exception):
    """Upstream's tools give no golden for a sample."""


def samples(root: Path) -> Iterator[Sample]:
    for file in sorted(root.rglob("*.pto")):
        folder, case = root / file.relative_to(root).parts[0], file.stem.removesuffix("-pto")
        script = folder / f"{case}_golden.py"
        # Most scripts of DeepSeek's kernels write inputs alone, and their library lists the others.
        libraries = [each.read_text("utf-8") for each in folder.glob("*_golden_lib.py")]
        if script.exists() and all(f"'{case}'" in each or f'"{case}"' in each for each in libraries):
            yield Sample(f"{folder.name}/{case}", file.read_text("utf-8"))
    yield from (Sample(name, kernel.text(), kernel.blocks) for name, kernel in KERNELS.items())


def make_case(sample: Sample, source: Path, ptoas: tuple[str, ...], work: Path, largest: int) -> Path:
    """Return the flow's folder for a sample, as it is just before the device runs."""
    folder, name = sample.name.split("/")
    case_name = _TWO_BLOCKS * (sample.blocks > 1) + name
    copy, case = work / "samples" / folder, work / "cases" / folder / case_name
    if not any(case.glob("golden_*.bin")):
        shutil.copytree(
            source / "samples" / folder, copy, ignore=shutil.ignore_patterns("*.pto"), dirs_exist_ok=True
        )
        (copy / f"{case_name}_golden.py").write_bytes(
            (source / "samples" / f"{sample.name}_golden.py").read_bytes()
        )
        (copy / f"{name}.pto").write_text(sample.text, "utf-8")
        flags = configure(read_case(sample.text, sample.arch, {}).module).words
        _run(sample, copy, *ptoas, *flags, f"{name}.pto", "-o", f"{case_name}-pto.cpp")
        generator = work / "npu_validation/scripts/generate_testcase.py"
        options = ("--input", copy / f"{case_name}-pto.cpp", "--soc-version", _SOCS[sample.arch])
        _run(sample, copy, sys.executable, generator, *options, "--output-root", work / "cases")
        # It sizes a buffer by one block's window, where upstream would add a row to its table of sizes.
        main = _COUNT.sub(
            lambda found: f"{found[1]}{int(found[2]) * sample.blocks}", (case / "main.cpp").read_text("utf-8")
        )
        (case / "main.cpp").write_text(main, "utf-8")
        if sum(int(count) for _, count in _COUNT.findall(main)) > largest:
            raise NoCase("it has more elements than --largest")
        _run(sample, case, sys.executable, "golden.py")
    if not any(case.glob("golden_*.bin")):
        raise NoCase("its script writes no golden")
    return case


def _run(sample: Sample, folder: Path, *command: str | Path) -> None:
    environment = os.environ | {"SOC_VERSION": _SOCS[sample.arch], "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "rror" in line] or [done.stderr]
        raise NoCase(errors[0].strip()[:200])


def judged(sample: Sample, case: Path, outputs: Path) -> tuple[str, str]:
    """Return the outcome and its details, with the goldens for a device's outputs."""
    outputs.mkdir()
    for golden in case.glob("golden_*.bin"):
        shutil.copy(golden, outputs / golden.name.removeprefix("golden_"))
    result = ptofuzz.compare(sample.text, case, outputs, arch=sample.arch)
    counts = "; ".join(
        f"%{each.argument}: {each.compared} compared, {each.undefined} undefined, {each.wrong} wrong"
        for each in result.outputs
    )
    if result.legal is None:
        return "not judged", result.reason
    if not result.legal:
        first = next(each.elements[0] for each in result.outputs if each.wrong)
        return "rejected", f"{counts}; {first}"
    return flipped(sample, case, outputs), counts


def flipped(sample: Sample, case: Path, outputs: Path) -> str:
    """Flip the lowest bit of an exact element, or else the highest bit of the exponent of a bounded one."""
    module = read_case(sample.text, sample.arch, {}).module
    (kernel,) = module.kernels
    inputs = read_inputs(module, kernel, case)
    run = launched(inputs, read_outputs(module, kernel, outputs, inputs)).outcome
    assert run.expectation is not None
    files = {index: outputs / f"{number}.bin" for index, number in enumerate(numbered_args(kernel))}
    for knowledge in (Knowledge.EXACT, Knowledge.BOUNDED):
        for index, expected in run.expectation.buffers.items():
            size = expected.element.size
            places = [
                each.offset // size + np.flatnonzero(each.knowledge == knowledge) for each in expected.ranges
            ]
            if files[index].exists() and any(each.size for each in places):
                place = int(np.random.default_rng(0).choice(np.concatenate(places)))
                bits = np.fromfile(files[index], f"u{size}")
                bits[place] ^= 1 if knowledge == Knowledge.EXACT else 1 << (8 * size - 2)
                bits.tofile(files[index])
                result = ptofuzz.compare(sample.text, case, outputs, arch=sample.arch)
                found = [(each.argument, each.first, each.wrong) for each in result.outputs if each.wrong]
                is_located = result.legal is False and found == [(kernel.args[index].name, place, 1)]
                answer = "located" if is_located else "MISSED"
                return f"accepted; a flip in {knowledge.name.lower()} output is {answer}"
    return "accepted; nothing to flip"


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("source", type=Path, help="A checkout of ptoas.")
    flags.add_argument("--ptoas", required=True)
    flags.add_argument("--only", default="", help="A regular expression for names such as Addc/addc.")
    flags.add_argument("--largest", type=int, default=1 << 24, help="The most elements in a case's files.")
    flags.add_argument("--keep", type=Path, help="Leave the cases here, and use those that are there.")
    options = flags.parse_args()
    source, ptoas = options.source.resolve() / "test", split_command("--ptoas", options.ptoas)
    outcomes = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve()
        shutil.copytree(source / "npu_validation", work / "npu_validation", dirs_exist_ok=True)
        (work / "samples").mkdir(exist_ok=True)
        shutil.copy(source / "samples/validation_runtime.py", work / "samples")
        for sample in (each for each in samples(source / "samples") if re.search(options.only, each.name)):
            try:
                case = make_case(sample, source, ptoas, work, options.largest)
                outcome, details = judged(sample, case, Path(scratch, f"outputs-{outcomes.total()}"))
            except NoCase as error:
                outcome, details = "no case", str(error)
            except (UsageError, SourceError) as error:
                outcome, details = "error", str(error)
            outcomes[outcome] += 1
            print(
                f"{sample.name}{' (our kernel)' * (sample.name in KERNELS)}\t{outcome}\t{details}", flush=True
            )
    print(*(f"{count:4}  {outcome}" for outcome, count in outcomes.most_common()), sep="\n")
    return int(any("MISSED" in outcome for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())

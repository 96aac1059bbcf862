"""`ptofuzz check FILE.cpp` on the hand-written kernels of pto-isa: what runs, and is a deleted wait caught?

Of a file with many entries, the one with most calls is checked. The attention kernels include a header that
their build generates, so one with a single case is written for them.
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import ptofuzz
from compiler.runner import Runner
from compiler.runner.standalone import Standalone, Unbuildable, guess_arch
from ptofuzz.checking.results import CheckResult
from ptofuzz.support.stopwatch import cpu_seconds
from ptoir.types import Arch

_FOLDERS = ("demos", "kernels", "tests/npu/a2a3/src/st", "tests/npu/a5/src/st")
_SHARED_HEADERS = ("kernels/manual/common/flash_atten",)
_CASES = "#define TFA_FOR_EACH_CASE(CASE) CASE(128, 128, 1024, 128, 128, 128, 4, false)\n"
_WAIT = re.compile(r"\bwait_flag\([^;\n]*\)|\bWaitFlag<[^;\n]*\)|, \w*[eE]vent\w*(?=\);)")
"""A flag's wait, or an event among an op's arguments."""


def kernel_files(checkout: Path) -> list[Path]:
    files = (file for folder in _FOLDERS for file in (checkout / folder).rglob("*.cpp"))
    return sorted(file for file in files if b"__global__" in file.read_bytes())


def without_a_wait(text: str, lines: set[int], random: Random) -> tuple[str, int] | None:
    """Return the text without a wait that stands on one of these lines, and that line."""
    waits = [(each, text.count("\n", 0, each.start()) + 1) for each in _WAIT.finditer(text)]
    if not (waits := [each for each in waits if each[1] in lines]):
        return None
    wait, line = random.choice(waits)
    return text[: wait.start()] + text[wait.end() :], line


def _main_entry(file: Path, arch: Arch, includes: list[Path]) -> tuple[str | None, set[int]]:
    """Return its name, and the lines of its calls."""
    try:
        with Standalone(Runner(), file, arch, includes=includes) as cpp:
            first = max(cpp.entries, key=lambda each: len(each.calls), default=None)
            sites = [cpp.sites[number] for number in first.calls] if first else []
            return first and first.name, {site.line for site in sites if site.file == file}
    except Unbuildable:
        return None, set()


def _outcome(result: CheckResult) -> tuple[str, str]:
    if result.findings:
        return (
            f"FAIL, {result.findings[0].kind}",
            f"line {result.findings[0].line}: {result.findings[0].summary}",
        )
    kinds = {"unsupported": "lacks names", "unparsable": "does not build"}
    return kinds.get(result.program, result.status), result.reason or result.warning


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("checkout", type=Path, help="of pto-isa")
    flags.add_argument("--files", type=int, help="how many to draw; default: all")
    flags.add_argument("--match", default="", help="a pattern that a file's path must hold")
    flags.add_argument("--seed", type=int, default=0, help="of the draws")
    options = flags.parse_args()
    files = [file for file in kernel_files(options.checkout) if re.search(options.match, str(file))]
    files = sorted(Random(options.seed).sample(files, min(options.files or len(files), len(files))))

    start, outcomes, deletions = cpu_seconds(), Counter[str](), Counter[str]()
    shared = [options.checkout / folder for folder in _SHARED_HEADERS]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "generated_cases.h").write_text(_CASES)
        for file in files:
            text, includes = file.read_text(encoding="utf-8"), [file.parent, Path(scratch), *shared]
            arch = guess_arch(file, text) or "a3"
            entry, lines = _main_entry(file, arch, includes)
            result = ptofuzz.check(file, arch=arch, function=entry, include_dirs=includes)
            outcome, why = _outcome(result)
            outcomes[outcome] += 1
            print(f"{outcome}: {file.relative_to(options.checkout)} {why}"[:400], flush=True)
            # Only if every call ran is the deleted one sure to be reached.
            is_whole = result.status == "OK" and result.executed_share == 1
            if is_whole and (edit := without_a_wait(text, lines, Random(f"{options.seed} {file.name}"))):
                (edited := Path(scratch, "edited.cpp")).write_text(edit[0], encoding="utf-8")
                after = ptofuzz.check(edited, arch=arch, function=entry, include_dirs=includes)
                is_caught = any(each.kind == "race" for each in after.findings)
                deletions["caught" if is_caught else "missed"] += 1
                if not is_caught:
                    print(f"    without the wait of line {edit[1]}: {_outcome(after)}", flush=True)

    print(f"\n{len(files)} files: {dict(outcomes.most_common())}")
    print(f"{deletions['caught']} of {deletions.total()} deleted waits are caught")
    print(f"{cpu_seconds() - start:.0f} CPU-seconds")


if __name__ == "__main__":
    main()

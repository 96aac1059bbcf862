"""Under real lit, whether exported tests fail while their bugs are there and pass once they are gone.

`stored` holds each finding of crashes/ to what its README says of 0.60. `planted` hunts faults, and runs each
finding's test with its fault on and off.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ptofuzz.publish.export.lit_test import lit_test
from ptofuzz.store.folders import INPUTS, REPRO
from ptofuzz.store.reading import Stored, stored_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target

PTOFUZZ = (sys.executable, "-m", "ptofuzz")
_ROOT = Path(__file__).parent.parent
_SAMPLE = """
    tstore-window-unchecked subset-may-grow operands-unchecked cast-mode-takes-pointer
    operands-need-same-shape constant-offset-no-clip padded-dn-inferred-nd store-attributes-dropped
    alias-not-live strides-not-moved k-tail-dropped subtile-loses-stride first-valid-dropped
    back-edge-unsynced vector-barrier-dropped gm-unsynced
"""
_SUITE = """\
import lit.formats
config.name, config.suffixes = "exports", [".pto"]
config.test_format = lit.formats.ShTest({uses_bash})
config.environment.update({environment!r})
"""


class Outcome(NamedTuple):
    passes: bool
    log: str


def lit_tools() -> tuple[list[str], Path] | None:
    """Return the command of lit and the folder of FileCheck, from PATH or from Debian's llvm-N-tools."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib").glob("llvm-*/bin")))]
    file_check = shutil.which("FileCheck", path=os.pathsep.join(folders))
    packaged = [
        [sys.executable, str(each)] for each in Path("/usr/lib").glob("llvm-*/build/utils/lit/lit.py")
    ]
    lit = ["lit"] if shutil.which("lit") else next(iter(packaged), None)
    return (lit, Path(file_check).resolve().parent) if lit and file_check else None


def run_lit(
    tests: Mapping[str, str], ptoas: str, files: Mapping[str, Path] | None = None, *, uses_bash: bool = True
) -> dict[str, Outcome]:
    """Run tests, given by name, in a suite whose `ptoas` is this shell script. `files` are copied into it."""
    if (tools := lit_tools()) is None:
        raise SystemExit("lit and FileCheck are needed: install llvm-19-tools")
    with tempfile.TemporaryDirectory(prefix="ptofuzz-exports-") as name:
        folder = Path(name)
        for program, script in {"ptoas": ptoas, "ptofuzz": f'exec {shlex.join(PTOFUZZ)} "$@"'}.items():
            (folder / program).write_text(f"#!/bin/sh\n{script}\n")
            (folder / program).chmod(0o755)
        environment = {key: os.environ[key] for key in ("HOME", "XDG_CACHE_HOME") if key in os.environ}
        environment |= {"PATH": f"{folder}:{tools[1]}:{os.environ['PATH']}", "PYTHONPATH": str(_ROOT)}
        (folder / "lit.cfg").write_text(_SUITE.format(uses_bash=uses_bash, environment=environment))
        for test, text in tests.items():
            (folder / test).parent.mkdir(exist_ok=True)
            (folder / f"{test}.pto").write_text(text)
        for copy, path in (files or {}).items():
            shutil.copy(path, folder / copy)
        report = folder / "report.json"
        subprocess.run([*tools[0], "-j1", "-o", report, folder], stdout=subprocess.DEVNULL, check=False)
        results = json.loads(report.read_text())["tests"]
    assert all(each["code"] in ("PASS", "FAIL") for each in results), results
    return {
        each["name"].partition(" :: ")[2].removesuffix(".pto"): Outcome(
            each["code"] == "PASS", each["output"]
        )
        for each in results
    }


def _shows_its_bug(stored: Stored, log: str) -> bool:
    """Whether a test on a real ptoas failed in the way of its finding."""
    said = log.partition("Command Output")[2]
    match stored.record.kind:
        case "verifier-escape":
            return "+ not ptoas" in said and "+ sh" not in said
        case "false-rejection":
            words = re.findall(r"error: (?:'\S+' op )?([A-Za-z_/ ]+)", stored.record.summary)
            return bool(words) and words[0] in said
        case "crash":
            return bool(re.search("Abort|Segmentation|Stack dump", said))
    return f"\n{stored.record.kind}: " in said


def _control_alone(test: str) -> str:
    """Return a test without the commands on its bad program, which end it before the control is tried."""
    return re.sub(r"// RUN: (?!.*control).*\n", "", test)


def _as_the_readme_says(crashes: Path) -> dict[str, bool]:
    """Return, by folder, whether a test should pass on 0.60. Those with another bug there are left out."""
    live, _, rest = (crashes / "README.md").read_text().partition("## Only in 0.27")
    due = dict.fromkeys(re.findall(r"\(([\w-]+)/report\.md\)", live), False)
    rows = re.findall(
        r"^\| \[.*?\(([\w-]+)/report\.md\).*\| (.*) \|$", rest.partition("\n## ")[0], re.MULTILINE
    )
    return due | {name: True for name, on_060 in rows if on_060.startswith(("Passes", "Refused", "No crash"))}


def stored_verdicts(crashes: Path, ptoas: str, only: str, *, respells: bool) -> Iterator[tuple[str, str]]:
    due, compiler = _as_the_readme_says(crashes), Target((ptoas,)).compiler() if respells else None
    findings = {each.folder.name: each for each in stored_findings(crashes) if only in each.folder.name}
    tests = {}
    for name in sorted(findings.keys() & due.keys()):
        try:
            tests[name] = lit_test(findings[name], compiler)
        except UsageError as error:
            yield "WRONG: not exported", f"{name}: {error}"
    controls = {f"control/{name}": _control_alone(text) for name, text in tests.items() if "CONTROL:" in text}
    for name, (passes, log) in run_lit(tests | controls, f'exec {shlex.quote(ptoas)} "$@"').items():
        if name in controls:
            verdict = "control compiles" if passes else "WRONG: control refused"
        elif due[name]:
            verdict = "fixed, and passes" if passes else "WRONG: fixed, but fails"
        elif passes:
            verdict = "WRONG: live, but passes"
        else:
            verdict = "live, and fails" if _shows_its_bug(findings[name], log) else "WRONG: fails otherwise"
        yield verdict, f"{name}\n{log[-700:]}"


def planted_verdicts(faults: Sequence[str], folder: Path, programs: int) -> Iterator[tuple[str, str]]:
    """Both the export and `repro.pto` itself are tried. Findings in `folder` are used again."""
    for fault in faults:
        crashes = folder / fault
        if not crashes.exists():
            options = f"--inject={fault} --stop-at-first --jobs=1 --seed=1 --programs={programs}".split()
            places = [f"--crashes={crashes}", f"--state={folder / f'{fault}.state'}"]
            subprocess.run([*PTOFUZZ, "run", *options, *places], capture_output=True, check=False)
        if not (findings := stored_findings(crashes)[:1]):
            yield "not found", fault
            continue
        (stored,) = findings
        tests = {"export": lit_test(stored), "stored/repro": (stored.folder / REPRO).read_text()}
        files = {f"stored/{INPUTS}": stored.folder / INPUTS}
        scripts = (f'exec {shlex.join(PTOFUZZ)} compile {words} "$@"' for words in (f"--inject {fault}", ""))
        on, off = (run_lit(tests, script, files) for script in scripts)
        for name in tests:
            is_right = off[name].passes and not on[name].passes
            verdict = f"{name} fails, then passes" if is_right else f"WRONG: {name}"
            yield (
                verdict,
                f"{fault}, {stored.record.kind}: passes {on[name].passes}, then\n{off[name].log[-700:]}",
            )


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    modes = flags.add_subparsers(dest="mode", required=True)
    stored, planted = modes.add_parser("stored"), modes.add_parser("planted")
    stored.add_argument("ptoas", help="the path of ptoas 0.60")
    stored.add_argument("--crashes", type=Path, default=_ROOT / "crashes")
    stored.add_argument("--only", default="", help="part of the folders' names")
    stored.add_argument("--as-found", action="store_true", help="export without --ptoas")
    planted.add_argument("faults", nargs="*", default=_SAMPLE.split())
    planted.add_argument("--programs", type=int, default=1500, help="the limit of each hunt")
    planted.add_argument("--keep", type=Path, help="a folder for the findings, which a later run uses again")
    options = flags.parse_args()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="ptofuzz-exports-") as scratch:
        for verdict, detail in (
            stored_verdicts(options.crashes, options.ptoas, options.only, respells=not options.as_found)
            if options.mode == "stored"
            else planted_verdicts(options.faults, options.keep or Path(scratch), options.programs)
        ):
            counts[verdict] += 1
            if verdict.startswith(("WRONG", "not found")):
                print(f"{verdict}: {detail}", flush=True)
    print("\n".join(f"{count:4} {verdict}" for verdict, count in sorted(counts.items())))
    sys.exit(any(verdict.startswith("WRONG") for verdict in counts))


if __name__ == "__main__":
    main()

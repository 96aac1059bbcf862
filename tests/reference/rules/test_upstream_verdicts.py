"""The rules against the verdicts of ptoas 0.27 on its own test files."""

import json
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

from ptoir.errors import ParseError, Unsupported
from ptoir.parser import parse_file
from ptoir.query import uses_addresses
from reference.rules import INVALIDATING, check

CRASHES = Path(__file__).parents[3] / "crashes"
UNSTORED_ESCAPES = {"tmatmul_mx_emitc.pto": {"mx-operands"}, "tquant_e2e.pto": {"quantize-shape"}}
"""pto-isa asserts against these, and 0.60 refuses both files."""
STORED_FOR_060 = {
    **{f"{op}_fp_a3_lowering.pto": {"capacity"} for op in ("textract", "tinsert")},
    **{f"tpush_tpop_dynamic_validshape{form}_a5.pto": {"ring-slot"} for form in ("", "_default")},
}
"""Both releases lack these checks, and crashes/ has each once."""


def known_escapes():
    records = (json.loads(path.read_text()) for path in CRASHES.glob("*/finding.json"))
    return {
        each["key"]
        for each in records
        if (each["kind"], each["compiler"]) == ("verifier-escape", "ptoas 0.27")
    }


def is_accepted(ptoas, path, *flags):
    return subprocess.run([*shlex.split(ptoas), path, *flags], capture_output=True).returncode == 0


def test_every_disagreement_about_validity_is_a_known_escape(ptoas, ptoas_source):
    escapes, agreed, disputed = known_escapes(), Counter(), []
    for path in sorted(ptoas_source.glob("test/**/*.pto")):
        named = re.search(r"--pto-arch[= ](a3|a5)", path.read_text())
        try:
            module = parse_file(path, named and named[1])
        except Unsupported:
            continue
        except ParseError:
            disputed += [path.name] * is_accepted(ptoas, path)
            continue
        level = "level3" if uses_addresses(module) else "level2"
        accepted = is_accepted(ptoas, path, f"--pto-arch={module.arch}", f"--pto-level={level}")
        violations = check(module, external=True)
        broken = {violation.rule for violation in violations if violation.grade in INVALIDATING}
        unknown = broken - escapes - (UNSTORED_ESCAPES | STORED_FOR_060).get(path.name, set())
        if unknown if accepted else not violations:
            disputed.append(path.name)
        agreed[accepted] += accepted != bool(broken)
    assert disputed == []
    assert agreed[True] > 100 and agreed[False] > 0

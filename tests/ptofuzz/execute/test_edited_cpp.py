"""Findings that rest on what the C++ says, beyond what it computes."""

import re
from dataclasses import replace

import pytest

from ptofuzz.checking.files import check_sources
from ptofuzz.targets.simple_kernel import simple_kernel
from ptoir.printer import print_module


def found_with(scripted, text, pattern, replacement, arch="a5"):
    harness = scripted(lambda _, compiled: replace(compiled, cpp=re.sub(pattern, replacement, compiled.cpp)))
    return check_sources(harness, [text], arch, {})[0].findings


@pytest.mark.parametrize(("kept", "found"), [(r"\g<0>", []), ("", [("divergence", "compiler")])])
def test_a_dropped_precision_is_a_finding(scripted, kept, found):
    precise = r"\g<0> {precisionType = #pto<exp_precision high_precision>}"
    text = re.sub("pto.texp.*", precise, print_module(simple_kernel("pto.texp")))
    findings = found_with(scripted, text, r"<pto::\w+::HIGH_PRECISION>", kept)
    assert [(each.kind, each.blame) for each in findings] == found
    assert not found_with(scripted, text, r"<pto::\w+::HIGH_PRECISION>", kept, "a3")


@pytest.mark.parametrize(
    ("edit", "rests_on_it"),
    [
        (r"\g<0>\n[[pto::last_use(0, 1)]]\nTABS(spare, \1);", True),
        (r"TNEG(\1, \1);\n[[pto::last_use(0, 1)]] TABS(spare, \1);", False),
    ],
)
def test_a_wrong_result_that_needs_a_last_use_mark_says_so(scripted, edit, rests_on_it):
    spare = r"auto spare = \1; TASSIGN(spare, 4096);\n"
    (found,) = found_with(scripted, print_module(simple_kernel()), r"TABS\((\w+), \w+\);", spare + edit)
    assert (found.kind, "ruling 17" in found.ruling) == ("divergence", rests_on_it)
    assert ("last_use mark" in found.signature) == rests_on_it

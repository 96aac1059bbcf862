"""The kernels of tests/cases-0.60 give their labels."""

import pytest

import ptofuzz
from tests.labelled import CASES_060


@pytest.mark.parametrize("case", CASES_060.values(), ids=str)
def test_the_builtin_compiler_has_no_finding(case):
    result = ptofuzz.check(case.path, arch=case.arch)
    assert (result.program, result.findings) == (case.expect, [])


@pytest.mark.parametrize("case", CASES_060.values(), ids=str)
def test_ptoas_gives_the_labelled_kind(ptoas_060, case):
    found = [each.kind for each in ptofuzz.check(case.path, arch=case.arch, ptoas=ptoas_060).findings]
    (kind,) = found or ["none"]
    assert kind in case.ptoas_kinds

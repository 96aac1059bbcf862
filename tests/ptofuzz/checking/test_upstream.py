"""Against the real ptoas 0.27 and its model kernels."""

import json
from pathlib import Path

import pytest

import ptofuzz
from ptofuzz.store.folders import finding_folders
from ptofuzz.store.reading import read_record
from tests.labelled import CASES

CRASHES = Path(__file__).parents[3] / "crashes"
UNOBSERVED = {"n/a", "none"}


@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_ptoas_gives_the_labelled_kind(ptoas, case):
    found = [each.kind for each in ptofuzz.check(case.path, arch=case.arch, ptoas=ptoas).findings]
    if UNOBSERVED.isdisjoint(case.ptoas_kinds):
        assert len(found) == 1 and found[0] in case.ptoas_kinds
    else:
        assert not found


@pytest.mark.parametrize("external", [False, True], ids=["builtin", "ptoas"])
@pytest.mark.parametrize("arch", ["A3", "A5"])
@pytest.mark.parametrize("number", range(17))
def test_a_model_kernel_matches_the_reference(request, ptoas_source, external, arch, number):
    path = ptoas_source / f"test/samples/Qwen3Decode{arch}/qwen3_decode_incore_{number}.pto"
    result = ptofuzz.check(path, ptoas=request.getfixturevalue("ptoas") if external else None)
    assert (result.program, result.judged) == ("valid", True)
    # With one block of context, its loop makes no trip, and 0.27 has put the only flags from MTE2 in there.
    races = [("race", True)] if external and number == 8 else []
    assert [(each.kind, "across a skipped loop" in each.signature) for each in result.findings] == races
    assert result.compared_share >= 0.9


@pytest.mark.parametrize("given", ["ptoas", "ptoas_060", "simulator"])
def test_a_stored_finding_fails_on_its_own_target(request, cli, given):
    if given == "simulator":
        checkout, cxx = request.getfixturevalue(given)
        options, found_with = ["--pto-isa", checkout, "--cxx", cxx], ("builtin", "simulator")
    else:
        version = "ptoas 0.27" if given == "ptoas" else "ptoas 0.60"
        options, found_with = ["--ptoas", request.getfixturevalue(given)], (version, "shim")
    done = cli("replay", CRASHES, "--json", *options)
    statuses = {Path(each["path"]): each["status"] for each in map(json.loads, done.stdout.splitlines())}
    records = {each: read_record(each) for each in finding_folders(CRASHES)}
    own = [each for each, record in records.items() if (record.compiler, record.runtime) == found_with]
    assert own and {each: statuses[each] for each in own} == dict.fromkeys(own, "fails")
    assert {statuses[each] for each, record in records.items() if record.runtime != found_with[1]} == {
        "skipped"
    }
    assert done.returncode == 1

"""The findings that the repository keeps."""

import json
import re
from itertools import permutations
from pathlib import Path

import pytest

from ptofuzz.programs.arrays import load_arrays
from ptofuzz.store.folders import INPUTS, REPRO
from ptofuzz.store.reading import read_record
from ptofuzz.triage.twins import is_twin
from ptoir.launch import parameters
from ptoir.parser import parse_file

CRASHES = Path(__file__).parents[3] / "crashes"
_ROW = r"^\| \[([\w-]+)\]\(\1/report\.md\) \| `([\w-]+)` \| `(\w+)` \| ([^|]+) \|"
# By the index, since a campaign run in the checkout adds folders of its own.
INDEXED = re.findall(_ROW, (CRASHES / "README.md").read_text(), re.M)


def test_the_index_has_rows():
    assert INDEXED


@pytest.mark.parametrize(("name", "kind", "blame", "compiler"), INDEXED, ids=[row[0] for row in INDEXED])
def test_a_stored_finding_opens_and_is_what_the_index_says(name, kind, blame, compiler):
    folder = CRASHES / name
    record, module = read_record(folder), parse_file(folder / REPRO)
    assert (record.kind, record.blame, record.compiler, record.arch) == (kind, blame, compiler, module.arch)
    given = {key.partition("@")[0] for key in load_arrays(folder / INPUTS)}  # A huge buffer comes in pieces.
    assert given <= {arg.name for each in module.kernels for arg in parameters(module, each)}


def test_no_two_causes_are_taken_for_twins():
    signatures = [read_record(CRASHES / name).parsed_signature for name, *_ in INDEXED]
    assert [(str(a), str(b)) for a, b in permutations(signatures, 2) if is_twin(a, b)] == []


def test_without_its_target_each_is_skipped_and_none_is_fixed(cli):
    done = cli("replay", CRASHES, "--json", "--state", "state")
    replays = {Path(each["path"]).name: each for each in map(json.loads, done.stdout.splitlines())}
    for name, _, blame, _ in INDEXED:
        assert replays[name]["status"] == "skipped" and replays[name]["state"] != "fixed"
        assert replays[name]["detail"].endswith("pass --pto-isa" if blame == "simulator" else "pass --ptoas")

"""The findings that the repository keeps."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from ptofuzz.programs.arrays import load_arrays
from ptofuzz.store.folders import INPUTS, REPRO
from ptofuzz.store.reading import read_record
from ptoir.launch import parameters
from ptoir.parser import parse_file

CRASHES = Path(__file__).parents[3] / "crashes"
INDEX = (CRASHES / "README.md").read_text()
# By the index, since a campaign run in the checkout adds folders of its own.
INDEXED = sorted(set(re.findall(r"\]\(([\w-]+)/report\.md\)", INDEX)))


def test_the_index_counts_its_rows():
    sections = dict(each.split("\n", 1) for each in INDEX.split("\n### ")[1:])
    for heading in ("Wrong code", "Races and hangs", "Crashes", "C++ that does not build"):
        (stated,) = re.findall(rf"\[{re.escape(heading)}\]\(#[\w-]+\) \| (\d+)", INDEX)
        assert int(stated) == sections[heading].count("\n| [")


@pytest.mark.parametrize("name", INDEXED)
def test_a_stored_finding_opens_and_is_of_the_kind_that_its_name_says(name):
    folder = CRASHES / name
    record, module = read_record(folder), parse_file(folder / REPRO)
    assert name.startswith(record.kind) and record.arch == module.arch
    given = {key.partition("@")[0] for key in load_arrays(folder / INPUTS)}  # A huge buffer comes in pieces.
    assert given <= {arg.name for each in module.kernels for arg in parameters(module, each)}


def test_no_two_findings_of_a_release_have_one_cause():
    records = [read_record(CRASHES / name) for name in INDEXED]
    causes = Counter((each.compiler, each.as_json()["cause"]) for each in records)
    assert max(causes.values()) == 1


def test_without_its_target_each_is_skipped_and_none_is_fixed(cli):
    done = cli("replay", CRASHES, "--json", "--state", "state")
    replays = {Path(each["path"]).name: each for each in map(json.loads, done.stdout.splitlines())}
    for name in INDEXED:
        blame = read_record(CRASHES / name).blame
        assert replays[name]["status"] == "skipped" and replays[name]["state"] != "fixed"
        assert replays[name]["detail"].endswith("pass --pto-isa" if blame == "simulator" else "pass --ptoas")

"""The findings that the repository keeps."""

import re
from pathlib import Path

import pytest

from ptofuzz.arrays import load_arrays
from ptofuzz.findings.store import INPUTS, REPRO, finding_folders, read_record
from ptoir.parser import parse_file

CRASHES = Path(__file__).parents[2] / "crashes"
FOLDERS = finding_folders(CRASHES)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_finding_opens(folder):
    record, module = read_record(folder), parse_file(folder / REPRO)
    assert module.arch == record.arch
    given = {key.partition("@")[0] for key in load_arrays(folder / INPUTS)}  # A huge buffer comes in pieces.
    assert given <= {arg.name for each in module.kernels for arg in each.args}


def test_the_index_lists_exactly_the_stored_findings():
    row = r"^\| \[([\w-]+)\]\(\1/report\.md\) \| `([\w-]+)` \| `(\w+)` \| ([^|]+) \|"
    listed = re.findall(row, (CRASHES / "README.md").read_text(), re.M)
    records = {folder.name: read_record(folder) for folder in FOLDERS}
    assert listed
    assert sorted(listed) == [(name, each.kind, each.blame, each.compiler) for name, each in records.items()]

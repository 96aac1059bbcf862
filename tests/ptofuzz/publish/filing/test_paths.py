"""No folder of the machine that found a bug is published."""

import json

import pytest

from ptofuzz.publish.filing.paths import without_paths
from tests.made_findings import RACE, make_finding
from tests.ptofuzz.publish.filing.test_filing import change


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/ann/src/Pass.cpp:12: Assertion", "Pass.cpp:12: Assertion"),
        ('loc("/home/ann/my models/a.py":3:1)', 'loc("a.py":3:1)'),
        ("g++ -I/opt/isa/include --out=/tmp//a/b 2>/var/log/x", "g++ -Iinclude --out=b 2>x"),
        ("PATH=/opt/a/bin:/usr/bin HOME=/home/ann", "PATH=bin:bin HOME=~"),
        ("#3 (/opt/llvm-19/lib/libMLIR.so+0x1f) file:///srv/é/a.pto", "#3 (libMLIR.so+0x1f) a.pto"),
        ("in /opt/isa/ and [/a/b/../c.h]", "in isa/ and [c.h]"),
    ],
)
def test_a_path_is_cut_to_its_last_part(text, shown):
    assert without_paths(text) == shown


@pytest.mark.parametrize(
    "text",
    ["// RUN: a / b /*c*/ (x)/y/z", "lib/PTO/IR ../a/b ./a/b sub-I/a/b", "https://example.invalid/a/b"],
)
def test_other_slashes_stay(text):
    assert without_paths(text) == text


@pytest.mark.parametrize("folder", ["/srv/secret/build", "/srv/top secret (1)/secret"])
def test_no_part_of_an_issue_or_a_comment_has_a_path(file, hub, crashes, folder):
    said = f"error at {folder}/Pass.cpp:7"
    texts = dict.fromkeys(("signature", "expected", "actual", "compiler"), said)
    options = ["--ptoas", f"python '{folder}/ptoas' '--lib={folder}/lib'", "--pto-isa", f"{folder}/isa"]
    options += [f"--ptoas-flags='--dump={folder}/ir'", "--cxx", f"{folder}/g++"]
    repro = f"// RUN: ptoas '--dump={folder}/ir' %s\nmodule {{}}\n"
    make_finding(
        crashes, "a", repro, **texts, options=options, neighbours=[said], race=RACE | {"where": said}
    )
    file("--submit")
    change("mark_fixed", f"ptoas at '{folder}/ptoas'", signature=said)
    file("--submit")
    published = json.dumps([hub.issues, hub.comments])
    assert len(hub.comments[1]) == 1 and "secret" not in published and "/srv" not in published
    assert "ptoas --dump=ir repro.pto" in published and "--pto-isa isa" in published
    assert hub.issues[0]["title"].count("error at Pass.cpp:7") == 1

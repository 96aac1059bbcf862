"""What `check` takes from a file's own RUN line, and what it says of the rest."""

import pytest

import ptofuzz
from ptofuzz.execute.run_lines import dropped_words
from ptofuzz.execute.sources import read_case
from ptofuzz.targets.configuration import configure
from tests.ptofuzz.checking.test_files import CLEAN

BUFID = "// RUN: ptoas --pto-arch=a5 --enable-bufid_sync %s\n"
FOR_A3 = CLEAN.replace("module", 'module attributes {pto.target_arch = "a3"}')


@pytest.mark.parametrize(
    ("text", "arch", "due", "dropped"),
    [
        (BUFID + CLEAN, None, "a5 bufid-sync", ""),
        ("// RUN: ptoas %s --pto-arch a5 -o %t 2>&1 | FileCheck -v %s\n" + CLEAN, None, "a5 insert-sync", ""),
        (BUFID + CLEAN, "a3", "a3 insert-sync", "--pto-arch=a5 --enable-bufid_sync"),
        (BUFID + FOR_A3, None, "a3 insert-sync", "--pto-arch=a5 --enable-bufid_sync"),
        (
            "// RUN: ptoas --pto-level=level2 --emit-pto-ir %s\n" + CLEAN,
            None,
            "a3 insert-sync",
            "--emit-pto-ir",
        ),
    ],
    ids=["arch", "after the file", "--arch wins", "the module wins", "not varied"],
)
def test_a_run_line_gives_the_arch_last(text, arch, due, dropped):
    case = read_case(text, arch, {})
    configuration = configure(case.module, case.options)
    assert configuration.names == tuple(due.split())
    assert dropped_words(text, configuration.words) == dropped.split()


def test_a_dropped_option_is_said():
    result = ptofuzz.check(BUFID + CLEAN)
    assert result.status == "OK" and "not fully checked" in result.warning
    assert result.unchecked == ["The compiler was not given --enable-bufid_sync, which the RUN line has."]

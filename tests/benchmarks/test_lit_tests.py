"""The benchmark on upstream's lit tests, with files of our own."""

import pytest

from benchmarks.lit_tests import FOLDERS, Setting, commands, main, report, setting_of
from oracles.kinds import KINDS
from ptofuzz.checking.results import CheckResult, ReportedFinding

NO_SYNC = "--enable-insert-sync=false"
COPY = """
func.func @copy(%in: !pto.partition_tensor_view<8x32xi8>, %out: !pto.partition_tensor_view<8x32xi8>) {
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x32xi8>
  pto.tload ins(%in : !pto.partition_tensor_view<8x32xi8>) outs(%t : !pto.tile_buf<vec, 8x32xi8>)
  pto.tstore ins(%t : !pto.tile_buf<vec, 8x32xi8>) outs(%out : !pto.partition_tensor_view<8x32xi8>)
  return
}
"""
ADD_BYTES = """
func.func private @add(%t: !pto.tile_buf<vec, 8x32xi8>) {
  pto.tadd ins(%t, %t : !pto.tile_buf<vec, 8x32xi8>, !pto.tile_buf<vec, 8x32xi8>)
           outs(%t : !pto.tile_buf<vec, 8x32xi8>)
  return
}
"""


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("// RUN: ptoas %s | FileCheck %s", 1),
        ("// RUN: ptoas --emit-pto-ir \\\n// RUN:   %s -o %t && FileCheck %s < %t\n// RUN: ptoas %s", 2),
        ("// RUN: not ptoas %s 2>&1 | FileCheck %s", 0),
        ("// RUN: { ptoas %s 2>&1 || true; } | FileCheck %s", 0),
        ("// RUN: ptoas %S/other.pto | FileCheck %s", 0),
        ("// RUN: sed s/a/b/ %s > %t && ptoas %t && FileCheck %s", 0),
        ("// RUN: ptoas --pto-backend=vpto %s", 0),
        ('// RUN: ptoas %s\nmodule attributes {pto.backend = "vpto"} {}', 0),
        ('// RUN: ptoas --pto-backend=emitc %s\nmodule attributes {pto.backend = "vpto"} {}', 1),
    ],
)
def test_a_run_line_counts_if_it_must_compile_its_own_file_for_cpp(text, count):
    assert len([*commands(text)]) == count


@pytest.mark.parametrize(
    ("line", "setting"),
    [
        ("--emit-pto-ir %s -o -", Setting(None, (NO_SYNC,))),
        ("--pto-arch=a2 --enable-insert-sync %s", Setting("a3", ("--enable-insert-sync=true",))),
        (
            "--pto-arch a5 --enable-op-fusion --plan-memory-impl=modern --pto-level=level2 %s",
            Setting(
                "a5", ("--pto-level=level2", "--plan-memory-impl=modern", "--enable-op-fusion=true", NO_SYNC)
            ),
        ),
    ],
)
def test_a_setting_keeps_what_changes_the_cpp(line, setting):
    assert setting_of(line.split()) == setting


@pytest.fixture
def source(tmp_path):
    for folder in FOLDERS:
        (tmp_path / folder).mkdir(parents=True)
    for name, run, text in [
        ("pto/copy", "ptoas %s", COPY),
        ("pto/bytes_a5", "ptoas --pto-arch=a5 %s", ADD_BYTES),
        ("pto/bytes_both", "ptoas --pto-arch=a5 %s\n// RUN: ptoas --pto-arch=a3 %s", ADD_BYTES),
        ("pto/refused", "not ptoas %s", ADD_BYTES),
        ("tile_fusion/ranks", "ptoas %s", "func.func @k() {\n  pto.comm.treduce()\n  return\n}"),
    ]:
        (tmp_path / "test/lit" / f"{name}.pto").write_text(f"// RUN: {run}\n{text}")
    return tmp_path


def test_the_report_gives_the_share_and_names_the_rest_by_cause(source, capsys):
    assert main([str(source), "--jobs", "1"]) == 0
    share, unread, unspecified, unordered, disagreements = capsys.readouterr().out.strip().split("\n\n")
    assert share.splitlines() == [
        "3 of 4 must-pass tests are read (75.0%), and 1 are run",
        "2 valid, 0 unspecified, 1 invalid, 1 unsupported, 0 unparsable",
    ]
    assert "pto.comm.treduce" in unread and unread.split()[-1] == "ranks"
    assert (unspecified, unordered) == ("Unspecified: 0", "Unordered: 0")
    assert "invalid: pto.tadd: on a3" in disagreements and disagreements.split()[-1] == "bytes_both"


def test_a_race_is_no_disagreement_where_nobody_was_to_order_the_ops(source):
    race = ReportedFinding("race", "compiler", "race: unordered", "", KINDS["race"].severity, [], "")
    result = CheckResult(str(source / "test/lit/pto/copy.pto"), "valid", [race])
    assert "\nDisagreements: 0" in report([(setting_of([]), result)])
    assert "\nDisagreements: 1" in report([(setting_of(["--enable-insert-sync"]), result)])


def test_a_folder_that_is_no_checkout_is_a_usage_error(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path)])
    assert "no such file or folder" in capsys.readouterr().err

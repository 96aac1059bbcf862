import json
import shutil
from pathlib import Path

import pytest

from ptofuzz.gate import corpus
from ptofuzz.gate.baseline import read_baseline
from ptofuzz.support.errors import UsageError

COMMITTED = Path(__file__).parents[3] / "gate"


def test_a_chosen_corpus_holds_until_a_file_goes(gate, tmp_path):
    made = gate(updates=True, programs=2)
    files = corpus.files_in(tmp_path / "gate/corpus")
    assert made.covered and len(files) > 1
    for path in (*files, tmp_path / "gate/baseline.json"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    as_windows_saves_it = gate()
    assert as_windows_saves_it.has_passed and as_windows_saves_it.covered == made.covered

    files[0].unlink()
    result = gate()
    assert not result.has_passed and result.covered + len(result.lost) == made.covered
    assert result.lost[0] in result.rows[-1].info
    assert gate(updates=True).has_passed and not files[0].exists()
    assert len(read_baseline(tmp_path / "gate/baseline.json").features) == result.covered


def test_what_the_compiler_gets_wrong_is_not_covered(gate, put_in_corpus):
    put_in_corpus("subset-grows")
    gate(updates=True)
    assert gate("subset-may-grow").lost[0] == "rule subtile-bounds"


def test_another_targets_baseline_is_neither_held_nor_overwritten(gate, put_in_corpus):
    put_in_corpus("subset-grows")
    gate(updates=True)
    (row,) = (row for row in gate(archs=("a5",)).rows if row.stage == "coverage")
    assert row.status == "SKIP"
    with pytest.raises(UsageError, match="folder of its own"):
        gate(archs=("a5",), updates=True)


def test_renewing_keeps_a_users_kernels(put_in_corpus, tmp_path):
    put_in_corpus("subset-grows")
    folder = tmp_path / "gate/corpus"
    first, second = (path.read_text() for path in corpus.files_in(COMMITTED / "corpus")[:2])
    corpus.renew(folder, [first])
    corpus.renew(folder, [second])
    assert [path.read_text() == second for path in corpus.files_in(folder)] == [True, False]


GOOD = {"format": 1, "target": "t", "fixed": [], "features": {"op": ["pto.tadd"]}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is damaged"),
        ("<<<<<<< HEAD\n{}", "is damaged"),
        ("[]", "is damaged"),
        (json.dumps(GOOD | {"features": {"op": "pto.tadd"}}), "is damaged"),
        (json.dumps(GOOD | {"fixed": None}), "is damaged"),
        (json.dumps({"format": 2}), "newer ptofuzz"),
    ],
)
def test_a_bad_baseline_is_named(tmp_path, text, message):
    (tmp_path / "baseline.json").write_text(text)
    with pytest.raises(UsageError, match=f"baseline.json.*{message}"):
        read_baseline(tmp_path / "baseline.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format": 1', '"format": 2', "newer"), ('"runs"', "runs", "damaged"), ("func.func", "fun", "")],
)
def test_a_bad_corpus_file_is_named(tmp_path, old, new, message):
    (tmp_path / "bad.pto").write_text(corpus.files_in(COMMITTED / "corpus")[0].read_text().replace(old, new))
    with pytest.raises(UsageError, match=rf"bad.pto:\d+:\d+: .*{message}"):
        corpus.load(tmp_path, ("a3", "a5"))


def test_a_released_baseline_holds_although_rules_have_changed_but_not_without_its_files(gate, tmp_path):
    """`tests/released/gate` has files of ptofuzz 0.1.0's corpus, and the baseline that it wrote for them."""
    shutil.copytree(Path(__file__).parents[2] / "released/gate", tmp_path / "gate")
    result = gate(archs=("a3", "a5"))
    assert result.has_passed and result.covered and "--renew-corpus" in " ".join(result.notes)
    for path in corpus.files_in(tmp_path / "gate/corpus")[1:]:
        path.unlink()
    assert gate(archs=("a3", "a5")).lost


def test_a_users_kernel_keeps_the_options_of_its_run_line():
    text = "// RUN: ptoas --pto-level=level1 %s\nfunc.func @k() { return }"
    assert corpus.case_of(text).options == {"level1"}

"""Exported tests, under real lit with compilers that are a few lines of shell."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.exports import lit_tools, run_lit
from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation
from ptofuzz.cli.export import export
from ptofuzz.execute.reproducer import reproducer_text
from ptofuzz.execute.run_lines import run_line_words
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.sub_tiles import with_sub_tiles_of
from ptofuzz.publish.export.held_inputs import as_comments, from_comments
from ptofuzz.publish.export.judging import judge_test
from ptofuzz.publish.export.lit_test import lit_test
from ptofuzz.store.naming import find_finding
from ptofuzz.support.errors import UsageError
from ptoir.generations import APRIL, AUGUST, unreadable_part
from ptoir.parser import parse, parse_file
from ptoir.printer import print_readably
from ptoir.query import fingerprint
from reference.judge import judge

RELEASED = Path(__file__).parents[3] / "released" / "crashes"
ESCAPE, DIVERGENCE = (next(RELEASED.glob(f"{kind}-*")) for kind in ("verifier-escape", "divergence"))
needs_lit = pytest.mark.skipif(lit_tools() is None, reason="needs lit and FileCheck, as in llvm-19-tools")

# The name of a test's file chooses how this compiler takes it. It accepts a control unless told otherwise.
COMPILER = r"""
out=/dev/stdout
while [ $# -gt 0 ]; do
  case $1 in -o) out=$2; shift;; -*) echo "$1" >> LOG;; *) file=$1;; esac; shift
done
accept() { echo 'void subset_grows(), subset_column_stride();' > "$out"; exit 0; }
refuse() { echo "loc(\"$file\":$(grep -n "^ .*$1" "$file" | head -1 | cut -d: -f1):5): error: $2" >&2; }
case $file in
  *refuses-all*) refuse '= pto.subset' 'too large'; exit 1;;
  *control*|*accepts*) accept;;
  *refuses-the-op*) refuse '= pto.subset' 'too large'; exit 1;;
  *names-the-op*) echo "error: 'pto.subset' op is too large" >&2; exit 1;;
  *refuses-elsewhere*) refuse alloc_tile 'no room'; exit 1;;
  *cannot-parse*) refuse '= pto.subset' "custom op 'pto.subset' is unknown"; exit 1;;
  *aborts*) refuse '= pto.subset' 'too large'; exit 134;;
  *is-killed*) kill -KILL $$;;
  *is-silent*) : > "$out";;
esac
"""
WAYS = ("accepts", "refuses-all", "refuses-the-op", "names-the-op", "refuses-elsewhere", "cannot-parse")
WAYS += ("aborts", "is-killed", "is-silent")


def finding(tmp_path, folder, edit=lambda text: text, **fields):
    copy = Path(shutil.copytree(folder, tmp_path / folder.name, dirs_exist_ok=True))
    (copy / "finding.json").write_text(json.dumps(json.loads((copy / "finding.json").read_text()) | fields))
    (copy / "repro.pto").write_text(edit((copy / "repro.pto").read_text()))
    return find_finding(str(copy), tmp_path)


@needs_lit
def test_each_compiling_test_passes_on_a_fix_and_on_nothing_else(tmp_path, scripted):
    lax = scripted(lambda text, compilation: Compilation("accepted", "void kernel();"))
    (trial,) = lax.run([Case(parse_file(ESCAPE / "repro.pto"))], build=False)
    refusals, diagnostics = {"refuses-the-op", "names-the-op"}, {"accepts", "refuses-elsewhere"}
    due = {
        "escape": (lit_test(finding(tmp_path, ESCAPE)), refusals),
        "invalid": (lit_test(finding(tmp_path, ESCAPE, kind="crash")), refusals | diagnostics),
        "valid": (lit_test(finding(tmp_path, DIVERGENCE, kind="hang")), {"accepts"}),
        "refusal": (lit_test(finding(tmp_path, DIVERGENCE, kind="false-rejection")), {"accepts"}),
        # It has no control, by which to tell a compiler that refuses everything.
        "repro": (reproducer_text(lax, trial), refusals | {"refuses-all"}),
    }
    # Upstream puts its licence on top, which moves every line.
    tests = {f"{name}/{way}": f"// Licence\n{text}" for name, (text, _) in due.items() for way in WAYS}
    outcomes = run_lit(tests, COMPILER.replace("LOG", "/dev/null"))
    passing = {name: {way for way in WAYS if outcomes[f"{name}/{way}"].passes} for name in due}
    assert passing == {name: ways for name, (_, ways) in due.items()}


@needs_lit
@pytest.mark.parametrize("uses_bash", [True, False])
def test_text_from_a_finding_stays_text(tmp_path, uses_bash):
    words = f"END.\nRUN: touch {tmp_path}/ran\nXFAIL: *\nCHECK: absent CHECK-COUNT-x: \nCONTROL: REQUIRES: x"
    flags = ["--pto-arch=a3", f"--a=$(touch {tmp_path}/ran); 'b' \"c\" | d", "--b=%s %t %%"]
    stored = finding(
        tmp_path,
        ESCAPE,
        lambda text: text.replace("()", "(%RUN: index, %CHECK: index, %XFAIL: i1)") + "// RUN: false\n",
        **dict.fromkeys(("summary", "signature", "compiler", "ruling"), words),
        flags=[*flags, "--inject", "subset-may-grow"],
    )
    text, log = lit_test(stored), tmp_path / "flags"
    outcomes = run_lit({"refuses-the-op": text}, COMPILER.replace("LOG", str(log)), uses_bash=uses_bash)
    assert outcomes["refuses-the-op"].passes, outcomes
    assert set(log.read_text().splitlines()) == set(flags) and run_line_words(text) == flags
    assert not (tmp_path / "ran").exists()


def test_a_wrong_result_is_judged_on_the_inputs_that_the_test_holds(tmp_path, scripted):
    test = tmp_path / "test.pto"
    export(str(DIVERGENCE), test)
    assert (
        "// RUN: ptofuzz judge --kind=divergence -- ptoas --pto-arch=a3 --enable-insert-sync %s"
        in test.read_text()
    )
    faulty = BuiltinCompiler(["subtile-loses-stride"])

    def judged(meddle):
        target = replace(scripted(meddle).target, ptoas_flags=tuple(run_line_words(test.read_text())))
        return judge_test(target, test, "divergence", None)

    def only_subview(text, compilation):
        refusal = Compilation("rejected", diagnostic="error: custom op 'pto.subset' is unknown")
        return refusal if "pto.subset" in text else compilation

    assert judged(only_subview).answer == "passes"
    failure = judged(lambda text, _: only_subview(text, faulty.compile(parse(text))))
    assert failure.answer == "fails" and "at index 1 expected 17" in failure.detail
    assert judged(lambda *_: Compilation("rejected", diagnostic="error: no")).answer != "passes"


def test_a_huge_sparse_buffer_takes_few_lines():
    arrays = {"gaps": np.zeros(1 << 21, np.float32), "far@size": np.array(1 << 33), "far@7": np.arange(5)}
    text = as_comments(arrays)
    assert text.count("\n") < 20
    assert {name: each.tobytes() for name, each in from_comments(text).items()} == {
        name: each.tobytes() for name, each in arrays.items()
    }
    with pytest.raises(UsageError, match="INPUTS lines"):
        from_comments("\n".join(text.splitlines()[:-2]))


def test_a_findings_own_files_are_not_overwritten(tmp_path):
    folder = finding(tmp_path, ESCAPE).folder
    (tmp_path / "link.pto").symlink_to(folder / "repro.pto")
    for output in (folder / "finding.json", tmp_path / "link.pto"):
        with pytest.raises(UsageError, match="belongs to a finding"):
            export("subtile-bounds", output, tmp_path)
    assert (folder / "repro.pto").read_text() == (ESCAPE / "repro.pto").read_text()


def test_sub_tiles_go_to_the_other_generation_and_back():
    module = parse_file(DIVERGENCE / "repro.pto")
    later = with_sub_tiles_of(module, AUGUST)
    assert not unreadable_part(later, AUGUST) and judge(later).verdict == "valid"
    assert fingerprint(with_sub_tiles_of(later, APRIL)) == fingerprint(module)


@pytest.mark.parametrize("lacking", [set(), {"compact-types"}])
def test_no_operand_has_the_long_type(lacking):
    module = parse_file(DIVERGENCE / "repro.pto")
    text = print_readably(module, replace(APRIL, forms=APRIL.forms - lacking))
    assert not re.search("%.*loc=", text) and fingerprint(parse(text)) == fingerprint(module)


def test_a_finding_that_needs_reprinting_is_refused(tmp_path):
    run_line = "// RUN: ptoas --pto-arch=a3 --mlir-print-ir-before-all %s\n"
    stored, test = finding(tmp_path, DIVERGENCE, lambda text: run_line + text), tmp_path / "test.pto"
    with pytest.raises(UsageError, match="read its own printed IR"):
        export(str(stored.folder), test)
    assert not test.exists()

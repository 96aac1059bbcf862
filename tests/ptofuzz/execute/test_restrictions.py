"""A refusal is intended only if an experiment shows it, whatever its words."""

import re
import shlex
from collections import Counter
from dataclasses import replace

import pytest

from compiler.results import Compilation
from ptofuzz.campaign.retest import retest
from ptofuzz.checking.files import check_sources
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.omissions import Omissions
from ptofuzz.execute.reproduce import Claim
from ptofuzz.execute.restrictions import Restriction, listed
from ptofuzz.execute.trial import Case
from ptofuzz.gate.attempts import describe
from ptofuzz.gate.result import row_of
from ptofuzz.programs.edit.editor import with_operands
from ptofuzz.programs.edit.storage import with_addresses
from ptofuzz.programs.edit.written_out import with_cores
from ptofuzz.programs.op_kernels import op_kernels
from ptofuzz.publish.page.render import render_page
from ptofuzz.store import State
from ptofuzz.targets.target import Target
from ptofuzz.triage.steps import untriaged
from ptoir.op_table import USAGE
from ptoir.parser import parse
from ptoir.rewrite import map_functions, rewrite

KERNEL = """
!wide = !pto.tile_buf<vec, 8x16xf32, valid=?x16>
!column = !pto.tile_buf<vec, 8x8xf32, valid=?x1>
!view = !pto.tensor_view<?x?xf32>
func.func @kernel(%src: !pto.ptr<f32>, %dst: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c16 = arith.constant 16 : index
  %low = arith.constant 0 : i64
  %high = arith.constant HIGH : i64
  %a = pto.alloc_tile addr = %low valid_row = %c5 : !wide
  %b = pto.alloc_tile addr = %high valid_row = %c5 : !column
  %v = pto.make_tensor_view %src, shape = [%c5, %c16], strides = [%c16, %c1] : !view
  %w = pto.partition_view %v, offsets = [%c0, %c0], sizes = [%c5, %c16] :
    !view -> !pto.partition_tensor_view<5x16xf32>
  %u = pto.make_tensor_view %dst, shape = [%c5, %c16], strides = [%c16, %c1] : !view
  %x = pto.partition_view %u, offsets = [%c0, %c0], sizes = [%c5, %c1] :
    !view -> !pto.partition_tensor_view<5x1xf32>
  pto.tload ins(%w : !pto.partition_tensor_view<5x16xf32>) outs(%a : !wide)
  pto.trowmax ins(%a : !wide) outs(%b : !column)
  pto.tstore ins(%b : !column) outs(%x : !pto.partition_tensor_view<5x1xf32>)
  return
}
"""
ROOMY, FULL = (KERNEL.replace("HIGH", str(address)) for address in (512, 192 * 1024 - 256))
FENCED = ROOMY.replace("  return", "  pto.fence.barrier_all #pto.fence_scope<local_memory>\n  return")


def refuses(*rules):
    """A compiler that refuses with the message of the first rule whose test holds of the text."""

    def meddle(text, compiled):
        said = next((message for test, message in rules if "@kernel" in text and test(text)), None)
        return Compilation("rejected", diagnostic=said) if said else compiled

    return meddle


def lacks_tmp(text):
    return re.search(r"trowmax ins\(%\w+ :", text)


NO_TMP = lacks_tmp, "error: 'pto.trowmax' op scratch, please; see the manual"
NO_KIND = lambda text: "kernel_kind" not in text, "error: which core?"
ALWAYS = lambda text: True, "error: 'pto.trowmax' op no"


def checked(harness, text=ROOMY):
    return check_sources(harness, [text], None, {})[0]


@pytest.mark.parametrize("rules", [[NO_TMP], [NO_KIND], [NO_TMP, NO_KIND], [NO_KIND, NO_TMP]])
def test_what_the_compiler_wants_is_written_out_and_run(scripted, rules):
    result = checked(scripted(refuses(*rules)))
    assert (result.status, result.findings, result.compared_share) == ("OK", [], 1)
    assert len(result.restrictions) == len(rules) and "refuses it as written" in result.warning
    assert all(
        each["count"] == 1 and any(each["message"] in said for _, said in rules)
        for each in result.restrictions
    )


def test_a_wrong_result_behind_a_restriction_is_found(scripted):
    def meddle(text, compiled):
        return refuses(NO_TMP)(text, replace(compiled, cpp=compiled.cpp.replace("TROWMAX", "TROWMIN")))

    result = checked(scripted(meddle))
    assert [each.kind for each in result.findings] == ["divergence"] and result.restrictions


@pytest.mark.parametrize(
    ("rules", "reported"),
    [
        ([ALWAYS], "op no"),
        ([NO_TMP, ALWAYS], "op no"),
        ([(lacks_tmp, "error: failed to legalize operation 'pto.trowmax'")], "failed to legalize"),
        ([(NO_KIND[0], "error: internal error: no space")], "internal"),
        ([(NO_KIND[0], "error: operand #0 does not dominate this use")], "dominate"),
    ],
)
def test_a_refusal_that_stays_or_is_mlirs_is_a_finding(scripted, rules, reported):
    result = checked(scripted(refuses(*rules)))
    (found,) = result.findings
    assert (found.kind, result.restrictions) == ("false-rejection", []) and reported in found.summary


def test_without_room_for_a_tmp_the_restriction_is_listed_and_nothing_passes(scripted):
    def lax(text, compiled):
        return refuses(NO_TMP)(text, compiled if compiled.cpp else Compilation("accepted", "//"))

    result = checked(scripted(lax), FULL)
    assert (result.status, result.findings, len(result.restrictions)) == ("SKIP", [], 1)


@pytest.mark.parametrize(("op", "count"), [("pto.fence.barrier_all", 1), ("pto.tload", 0)])
def test_a_policy_rule_lists_only_the_refusal_of_its_own_op(scripted, op, count):
    def meddle(text, compiled):
        line = next((n for n, each in enumerate(text.split("\n"), 1) if op in each), 0)
        said = f'loc("input.pto":{line}:3): error: no'
        return Compilation("rejected", diagnostic=said) if "local_memory" in text else compiled

    result = checked(scripted(meddle), FENCED)
    assert (result.status, len(result.restrictions)) == ("SKIP", count)
    assert all("fence-scope" in each["reason"] for each in result.restrictions)


def test_a_kernel_for_both_cores_gets_sections():
    both = ROOMY.replace("  return", "  pto.set_flag[<PIPE_M>, <PIPE_FIX>, <EVENT_ID0>]\n  return")
    (kernel,) = with_cores(parse(both)).functions
    sections = [op.name.rpartition(".")[2] for op in kernel.body.ops if op.regions]
    assert sections == ["vector", "vector", "vector", "cube"] and kernel.kernel_kind is None
    assert with_cores(with_cores(parse(both))) is None


def test_one_restriction_on_many_ops_is_listed_once_and_kept_for_the_page(tmp_path):
    met = Counter(
        {Restriction(f"'pto.{op}' op needs a {op} tmp <b>", "Why."): 2 for op in ("txor", "trem", "tsel")}
    )
    (row,) = listed(met)
    assert (row["count"], row["ops"]) == (6, ["pto.trem", "pto.tsel", "pto.txor"])
    assert sum("needs a" in line for line in Omissions(restrictions=met).lines()) == 1
    with State.open(tmp_path) as state:
        for _ in range(2):
            state.add_restrictions("ptoas 0.60", met)
        html = render_page(tmp_path, state).html
    assert html.count("tmp &lt;b&gt;") == 1 and "12 programs" in html


def test_a_refusal_that_was_stored_as_a_bug_is_shown_to_be_intended_and_not_fixed(scripted):
    case = Case(parse(ROOMY))
    harness = scripted(refuses((ALWAYS[0], NO_TMP[1])))
    record = untriaged(harness, harness.run([case])[0]).record
    with State.empty() as state:
        result = retest(scripted(refuses(NO_TMP)), Claim(case, record.symptom), record, state.standing("s"))
        assert (result.answer, result.proof) == ("skipped", "intended")
        state.mark_intended("s")
        assert state.standing("s").status == "ignored"
        state.saw("s")
        assert state.standing("s").status == "known"


@pytest.mark.parametrize(
    ("said", "is_intended"),
    [
        ("bufid_sync: unsupported pipe", True),
        ("bufid_sync produced bad nesting", False),
        ("unsupported", False),
    ],
)
def test_a_pass_that_declines_by_its_name_has_a_restriction(scripted, said, is_intended):
    harness = scripted(refuses((lambda _: "--enable-bufid_sync" in harness.words, f"error: {said}")))
    (trial,) = harness.run([Case(parse(ROOMY, "a5"), options=frozenset({"bufid-sync"}))], build=False)
    assert (bool(trial.restrictions), trial.finding is None, trial.orders_gm) == (is_intended,) * 3
    pinned = scripted(refuses((ALWAYS[0], f"error: {said}")), flags=("--enable-bufid_sync",))
    (trial,) = pinned.run([Case(parse(ROOMY, "a5"))], build=False)
    assert (bool(trial.restrictions), trial.finding is None) == (is_intended,) * 2


def test_a_restriction_that_old_lacks_fails_the_gate(scripted):
    plain = scripted()
    (before,) = plain.run([Case(parse(ROOMY))])
    strict = scripted(refuses(NO_TMP))
    (after,) = strict.run([Case(parse(ROOMY))])
    rows = [
        row_of(describe(strict, replace(after, old=old)), None, holds_doubt=False) for old in (before, after)
    ]
    assert [row.status for row in rows] == ["FAIL", "OK"] and all(
        "scratch, please" in row.info for row in rows
    )


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_the_real_060_takes_every_tmp_that_is_written_out_for_it(ptoas_060, arch):
    def bare(function):
        return with_addresses(rewrite(function, lambda op: [with_operands(op, tmp=None)]))

    probes = {name: each for name, each in op_kernels(arch).items() if USAGE[name.split()[0]].tmp != "none"}
    cases = [Case(map_functions(each, bare), is_alone=True) for each in probes.values()]
    trials = Harness(Target(tuple(shlex.split(ptoas_060)))).run(cases, build=False)
    assert {name: it.finding.summary for name, it in zip(probes, trials, strict=True) if it.finding} == {}
    assert sum(bool(each.restrictions) and each.passes for each in trials) > (40 if arch == "a3" else 0)


@pytest.mark.parametrize(("rows", "kinds"), [("%c5", []), ("%n", ["false-rejection"])])
def test_a_tmp_may_need_a_constant_size_stated_but_a_run_time_size_is_a_finding(scripted, rows, kinds):
    text = ROOMY.replace("valid_row = %c5", f"valid_row = {rows}").replace("(%src:", "(%n: index, %src:")
    dynamic = lambda text: re.search(r"trowmax.*=\?", text), "error: 'pto.trowmax' op wants static sizes"
    (result,) = check_sources(scripted(refuses(NO_TMP, dynamic)), [text], None, {"n": 5})
    assert ([each.kind for each in result.findings], bool(result.restrictions)) == (kinds, not kinds)


def test_a_skip_behind_a_restriction_keeps_its_own_reason(scripted):
    (trial,) = scripted(refuses(NO_TMP)).run([Case(parse(ROOMY))], build=False)
    omissions = Omissions.of(replace(trial, skipped="the shim lacks a name"))
    assert (list(omissions.skipped), omissions.restrictions.total()) == (["the shim lacks a name"], 1)

import math
from dataclasses import replace

from ptofuzz.campaign.batch import Batch, try_batch
from ptofuzz.campaign.figures import Figures
from ptofuzz.execute import compiling
from ptofuzz.execute.omissions import Omissions
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.simple_kernel import simple_kernel
from ptoir.generations import APRIL
from reference.results import Judgement


def test_a_program_is_judged_once_and_meets_each_sync_mode(scripted, monkeypatch):
    def meddle(text, compilation):
        is_faulty = "--enable-graph-sync-solver" in harness.words
        return replace(compilation, cpp=compilation.cpp.replace("TABS(", "TNEG(" if is_faulty else "TABS("))

    harness, judged, judge = scripted(meddle), [], compiling.judge
    harness.compiler.capabilities = Capabilities(APRIL, frozenset({"graph-sync", "bufid-sync"}))
    monkeypatch.setattr(
        compiling, "judge", lambda module, **how: judged.append(module) or judge(module, **how)
    )
    monkeypatch.setattr("ptofuzz.campaign.batch.explain", lambda harness, known, trials: trials)
    case, figures = Case(replace(simple_kernel("pto.tabs"), arch="a5")), Figures()
    figures.add(result := try_batch(harness, Batch(SupplySpec("1", "a5", APRIL), (case,), 1, math.inf, ())))
    assert (len(judged), len(harness.calls), figures.valid, figures.kernels_run) == (1, 3, 1, 2)
    assert [each.case.options for each in result.failures] == [{"graph-sync"}]


def failures_under_further_options(scripted, monkeypatch, spoil):
    def meddle(text, compilation):
        return compilation if "--enable-insert-sync" in harness.words else spoil(compilation, harness.words)

    harness = scripted(meddle)
    harness.compiler.capabilities = Capabilities(APRIL, frozenset({"graph-sync", "bufid-sync"}))
    monkeypatch.setattr("ptofuzz.campaign.batch.explain", lambda harness, known, trials: trials)
    batch = Batch(SupplySpec("1", "a5", APRIL), (Case(replace(simple_kernel(), arch="a5")),), 1, math.inf, ())
    return [each.finding.kind for each in try_batch(harness, batch).failures]


def test_one_wrong_result_under_two_sync_modes_is_one_failure(scripted, monkeypatch):
    def spoil(compilation, words):
        return replace(compilation, cpp=compilation.cpp.replace("TABS(", "TNEG(") + f"// {words}\n")

    assert failures_under_further_options(scripted, monkeypatch, spoil) == ["divergence"]


def test_a_program_that_crashes_the_compiler_gets_no_further_options(scripted, monkeypatch):
    def spoil(compilation, words):
        return replace(compilation, status="crashed", cpp="", diagnostic="SIGSEGV")

    assert failures_under_further_options(scripted, monkeypatch, spoil) == ["crash"]


def test_a_skip_under_further_options_is_told():
    case = Case(simple_kernel(), is_sibling=True)
    omissions = Omissions.of(Trial(case, Judgement("valid"), skipped="it hung"))
    assert (omissions.skipped, omissions.unjudged) == ({"under further options: it hung": 1}, {})

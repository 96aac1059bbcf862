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


def test_a_skip_under_further_options_is_told():
    case = Case(simple_kernel(), is_sibling=True)
    omissions = Omissions.of(Trial(case, Judgement("valid"), skipped="it hung"))
    assert (omissions.skipped, omissions.unjudged) == ({"under further options: it hung": 1}, {})

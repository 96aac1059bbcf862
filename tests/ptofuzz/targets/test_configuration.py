"""One row of the table of options is all that a new option needs."""

import json
import math
from collections import Counter
from dataclasses import replace

import pytest

import ptofuzz
from compiler.results import Execution
from ptofuzz.campaign.batch import Batch, try_batch
from ptofuzz.campaign.figures import Figures
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.nightly.summary import summarize
from ptofuzz.campaign.policy import Settings
from ptofuzz.campaign.variety import with_options
from ptofuzz.execute.preflight import check_compiler
from ptofuzz.execute.survey import Survey
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.store.reading import stored_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.configuration import OPTIONS, Option, configure, varied_options
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target, split_command
from ptoir.parser import parse
from ptoir.printer import print_module

ONE_ID = "--graph-sync-solver-event-id-max=1"


@pytest.mark.parametrize(
    ("arch", "chosen", "given", "words"),
    [
        ("a5", {"fusion"}, [], "--pto-arch=a5 --enable-insert-sync --enable-op-fusion"),
        ("a3", {"fusion"}, [], "--pto-arch=a3 --enable-insert-sync"),
        ("a5", {"fusion", "level1"}, [], "--pto-arch=a5 --pto-level=level1 --enable-insert-sync"),
        ("a5", {"fusion"}, ["--pto-level", "level1"], "--pto-arch=a5 --enable-insert-sync"),
        ("a5", {"fusion"}, ["--enable-op-fusion=false"], "--pto-arch=a5 --enable-insert-sync"),
        ("a3", {"graph-sync"}, [], "--pto-arch=a3 --enable-graph-sync-solver"),
        ("a3", {"bufid-sync", "one-event-id"}, [], "--pto-arch=a3 --enable-insert-sync"),
        ("a5", {"bufid-sync", "graph-sync"}, [], "--pto-arch=a5 --enable-bufid_sync"),
        ("a3", {"graph-sync"}, ["--enable-insert-sync"], "--pto-arch=a3"),
        ("a3", {"one-event-id"}, ["--enable-graph-sync-solver"], f"--pto-arch=a3 {ONE_ID}"),
        ("a3", {"modern-planner"}, ["--plan-memory-impl=legacy"], "--pto-arch=a3 --enable-insert-sync"),
    ],
)
def test_options_exclude_each_other_and_a_users_word_pins_its_axis(arch, chosen, given, words):
    assert configure(replace(simple_kernel(), arch=arch), chosen, given).words == words.split()


def test_a_program_with_addresses_keeps_level3():
    assert configure(simple_kernel(has_address=True), {"level1"}).chosen == frozenset()


def test_a_new_row_is_probed_varied_reduced_signed_stored_and_replayed(fake_ptoas, tmp_path, monkeypatch):
    monkeypatch.setitem(OPTIONS, "level1", OPTIONS["level1"]._replace(percent=0))
    monkeypatch.setitem(OPTIONS, "fusion", OPTIONS["fusion"]._replace(percent=100))
    monkeypatch.setitem(OPTIONS, "harmless", Option("--disable-infer-layout", "layout", percent=100))
    monkeypatch.setattr("ptofuzz.campaign.nightly.policy.survey_ops", lambda *_: Survey())
    monkeypatch.setattr("ptofuzz.campaign.nightly.reducing.REDUCE_SECONDS", 3.0)
    command = fake_ptoas(
        'test "$1" = --version && echo "ptoas 0.60" && exit\n'
        'case "$*" in *--enable-op-fusion*) kill -SEGV $$; esac; echo // > "$3"'
    )
    settings = Settings(Target(split_command("--ptoas", command)), ("a5",), 1, 1, programs=1)
    nightly = Nightly(settings, tmp_path / "crashes", tmp_path / "state")
    nightly.run()
    (found,), (stored,) = summarize(nightly)["findings"], stored_findings(tmp_path / "crashes")
    assert "fusion" in found["signature"] and "harmless" not in found["signature"]
    flags = json.loads((stored.folder / "finding.json").read_text())["flags"]
    assert "--enable-op-fusion" in flags and "--disable-infer-layout" not in flags
    assert stored.claim().case.options == {"fusion"}
    assert ptofuzz.check(stored.folder / "repro.pto", ptoas=command).findings[0].kind == "crash"


def test_a_program_with_its_own_flags_gets_no_sync_pass():
    text = print_module(simple_kernel()).replace(
        "return", "pto.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]\nreturn"
    )
    assert configure(parse(text), {"graph-sync", "barrier-sync", "one-event-id"}).words == ["--pto-arch=a3"]


def test_a_campaign_meets_every_option_and_mostly_what_users_run(scripted):
    harness, kernels = scripted(), [replace(simple_kernel(), arch=arch) for arch in ("a3", "a5")]
    cases = with_options(
        (Case(each) for each in kernels * 6000), harness, SupplySpec("1", "a5", harness.capabilities.syntax)
    )
    used = Counter(name for case in cases for name in configure(case.module, case.options).names)
    # This compiler prints no IR.
    assert set(varied_options()) - used.keys() == {"reprinted"} and used["insert-sync"] > 3600


def test_an_option_of_one_arch_pins_that_arch(scripted):
    harness = scripted(flags=("--enable-bufid_sync",))
    assert harness.target.archs(None) == ("a5",) and check_compiler(harness).case.module.arch == "a5"
    assert harness.capabilities.compiles and "graph-sync" not in harness.capabilities.options
    with pytest.raises(UsageError, match="has no --enable-bufid_sync"):
        harness.target.archs("a3")


@pytest.mark.parametrize("varies", [True, False])
def test_a_batch_counts_its_configurations_and_kernels_and_can_be_pinned(scripted, varies):
    harness, figures = scripted(), Figures()
    harness.runner.execute = lambda units: [Execution(unsupported="not built")] * len(units)
    spec = SupplySpec("1", "a5", harness.capabilities.syntax)
    figures.add(try_batch(harness, Batch(spec, (), 60, math.inf, (), varies_options=varies)))
    words = {word for flags in figures.as_json()["configurations"] for word in flags.split()}
    assert bool(words & {OPTIONS[name].word for name in varied_options()}) == varies
    assert figures.configurations.total() == 60 and figures.kernels_run == 0

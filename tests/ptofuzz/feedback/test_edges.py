import math
import shutil
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from compiler.builtin import BuiltinCompiler
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.nightly.summary import edges_in_words, summarize
from ptofuzz.campaign.policy import Settings
from ptofuzz.campaign.variety import with_options
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.survey import Survey
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.edges import credit, files
from ptofuzz.feedback.edges.credit import Earnings, earning
from ptofuzz.feedback.edges.entry import Entry
from ptofuzz.feedback.edges.guide import EdgeGuide
from ptofuzz.feedback.edges.steering import Steering, option_percent
from ptofuzz.feedback.edges.yields import REFUSED_MUTANT, REPLAY, Gain, Yields, fault_names, option_lever
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.near_misses import near_miss
from ptofuzz.publish.page.render import render_page
from ptofuzz.store import State
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.edges import Counts, numbers, packed
from ptofuzz.targets.ptoas import command
from ptofuzz.targets.ptoas.compiler import Ptoas
from ptofuzz.targets.ptoas.process import Ending, run_limited
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.generations import APRIL
from ptoir.parser import parse_file
from reference.rules import check
from tests.instrumented import BUILDS, build, line_of

PLAIN, NEG, EXP = (Case(simple_kernel(op)) for op in ("pto.tabs", "pto.tneg", "pto.texp"))
REFUSED = Case(near_miss(EXP.module, Choices.seeded(1)), options=frozenset({"graph-sync"}))
NOTHING = Steering(packed(numbers()))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("build"), *BUILDS["gcc"])


@pytest.fixture
def harness(program, monkeypatch):
    """Its ptoas runs the instrumented program, and then has the builtin compiler answer in this process."""

    def run(words, *rest, **options):
        ending = run_limited(words, *rest, **options)
        if "-o" not in words:
            return ending
        calls.append(words)
        answer = BuiltinCompiler().compile(parse_file(Path(words[1])))
        Path(words[3]).write_text(answer.cpp)
        return Ending(int(answer.status != "accepted"), f"input.pto: error: {answer.diagnostic}")

    calls = []
    monkeypatch.setattr(command, "run_limited", run)
    monkeypatch.setattr(Ptoas, "capabilities", Capabilities(APRIL, options=frozenset({"graph-sync"})))
    made = Harness(Target((str(program),)))
    made.calls = calls
    return made


def started(harness):
    guide = EdgeGuide(1, steers=True)
    with guide.starting(harness.compiler):
        harness.run([PLAIN], build=False)
    return guide


def try_on(guide, harness, cases):
    """Return how many calls the crediting has taken."""
    with earning(harness, guide.steering("a3", 0), math.inf, earnings := Earnings()) as trials:
        trials += harness.run(cases, build=False)
        before = len(harness.calls)
    guide.add(earnings)
    return len(harness.calls) - before


def owners(guide):
    return sorted(op for it in guide.corpus for op in ("tabs", "tneg", "texp") if f"pto.{op}" in it.program)


def test_one_program_of_a_shared_call_gets_its_edges_and_the_joining_is_new_only_once(harness):
    guide = started(harness)
    try_on(guide, harness, [PLAIN])
    assert try_on(guide, harness, [PLAIN] * 3) > 0 and owners(guide) == ["tabs"]
    assert try_on(guide, harness, [PLAIN] * 8) == 0
    assert try_on(guide, harness, [*[PLAIN] * 5, NEG, PLAIN, PLAIN]) <= 4
    assert owners(guide) == ["tabs", "tneg"]
    assert try_on(guide, harness, [NEG, PLAIN] * 4) == 0


def test_edges_for_which_the_budget_ran_out_can_be_earned_later(harness, monkeypatch):
    guide = started(harness)
    try_on(guide, harness, [PLAIN])
    monkeypatch.setattr(credit, "_LEAST_CALLS", 0)
    assert try_on(guide, harness, [PLAIN, NEG, PLAIN]) == 0 and owners(guide) == ["tabs"]
    try_on(guide, harness, [NEG])
    assert owners(guide) == ["tabs", "tneg"]


def test_a_refused_program_is_kept_and_mutated_with_its_options(harness):
    guide = started(harness)
    try_on(guide, harness, [PLAIN, replace(PLAIN, is_alone=True)])
    try_on(guide, harness, [REFUSED])
    steering = guide.steering("a3", 6)
    assert {(it.is_refused, it.options) for it in steering.refused} == {(True, REFUSED.options)}
    steering = replace(steering, percents={REFUSED_MUTANT: 400})
    spec = SupplySpec("1", "a3", APRIL, steering=steering)
    cases = with_options(supply(spec), harness, spec)
    mutant = next(case for case in islice(cases, 40) if case.origin == (REFUSED_MUTANT,))
    assert mutant.options == REFUSED.options and mutant.module.functions[0].name == "probe"


def test_another_build_takes_over_the_programs_and_none_of_the_numbers(harness, program, tmp_path):
    guide = started(harness)
    try_on(guide, harness, [replace(each, is_alone=True) for each in (PLAIN, NEG, REFUSED)])
    files.save(guide, folder := tmp_path / "edges", harness.compiler)
    (folder / "mine.pto").write_text("not ours")
    files.load(same := started(harness), folder, harness.compiler)
    assert same.corpus.keys() == guide.corpus.keys() and len(same.corpus) == 3 and not same.unproven
    assert try_on(same, harness, [NEG]) == 0 and len(same.corpus) == 3

    rebuilt = Path(shutil.copy(program, tmp_path))
    rebuilt.write_bytes(program.read_bytes() + b"changed")
    other = Harness(Target((str(rebuilt),)))
    other.calls = harness.calls
    files.load(fresh := started(other), folder, other.compiler)
    assert not fresh.corpus and len(fresh.unproven) == 3
    assert [*fresh.settled] == [*other.compiler.plumbing_edges()] != [*same.settled]
    replays = [*islice(supply(SupplySpec("1", "a3", APRIL, steering=fresh.steering("a3", 6))), 3)]
    assert {case.origin[0] for case in replays} == {REPLAY}
    try_on(fresh, other, replays)
    assert {"tneg", "texp"} <= set(owners(fresh)) and not fresh.unproven


@pytest.mark.parametrize("damage", [b"", b"\x85\xa5build", b"text"])
def test_a_damaged_index_loses_no_program(harness, tmp_path, damage):
    guide = started(harness)
    try_on(guide, harness, [NEG])
    files.save(guide, tmp_path, harness.compiler)
    (tmp_path / "edges.msgpack").write_bytes(damage)
    files.load(again := started(harness), tmp_path, harness.compiler)
    assert [*again.unproven.values()] == [*guide.corpus]


def test_entries_with_rare_edges_are_the_likelier_parents_and_those_with_common_ones_retire():
    guide, (rare, common) = EdgeGuide(1, steers=True), (Entry.of(it, is_refused=False) for it in (NEG, EXP))
    guide.is_instrumented = True
    counts = Counts(numbers([1, 2]), numbers([1, 500]), numbers([1, 500]))
    guide.add(Earnings(counts, entries=[(rare, numbers([1])), (common, numbers([2]))]))
    assert Counter(guide.steering("a3", 600).accepted)[rare] > 95
    guide.prune()
    assert [*guide.corpus] == [rare]


def test_what_has_earned_lately_gets_more_weight_until_it_stops_earning():
    def batch(earner):
        levers = [option_lever("fusion"), *["scf.for"] * 9]
        return [Gain("", frozenset([each]), (), 3 * (each == earner)) for each in levers * 20]

    yields = Yields()
    yields.add(batch(option_lever("fusion")))
    steering = replace(NOTHING, percents=yields.percents())
    assert option_percent("fusion", steering) > 2 * option_percent("fusion", None)
    assert steering.weights["scf.for"] < 100
    for _ in range(5):
        yields.add(batch("scf.for"))
    assert yields.percents()[option_lever("fusion")] < 100 < yields.percents()["scf.for"]


def test_steering_favours_toggles_that_earn_and_faults_that_are_untried():
    def drawn(**steering):
        return [*islice(supply(SupplySpec("1", "a3", APRIL, steering=replace(NOTHING, **steering))), 48)]

    def faults(cases):
        return {name for case in cases for name in fault_names(case, check(case.module, external=True))[:1]}

    plain = drawn()
    steered = drawn(percents={"sorting": 400, "printing": 4000}, barren=dict.fromkeys(faults(plain), 50))
    assert sum("printing" in it.origin for it in steered) > 5 + sum("printing" in it.origin for it in plain)
    assert len(faults(steered) & faults(plain)) < len(faults(steered)) / 2


def test_a_run_is_guided_resumes_and_reports_its_lines(harness, tmp_path, monkeypatch):
    monkeypatch.setattr("ptofuzz.campaign.engine.check_runtime", lambda target: None)
    monkeypatch.setattr("ptofuzz.campaign.nightly.policy.survey_ops", lambda *_: Survey())

    def night(case, **settings):
        settings = Settings(harness.target, ("a3",), 1, 1, programs=1, kernels=(case,), **settings)
        (nightly := Nightly(settings, tmp_path / "crashes", tmp_path / "state")).run()
        summary = summarize(nightly)
        return summary, {first for first, _ in summary["lines"]["files"][0]["never_reached"]}

    first, unmet = night(REFUSED)
    assert (first["edges"]["corpus"], first["edges"]["refused"]) == (1, 1)
    assert line_of("pto.tneg") in unmet and line_of("pto.texp") not in unmet
    second, left = night(Case(near_miss(NEG.module, Choices.seeded(1))), follows_edges=False)
    assert unmet - left == {line_of("pto.tneg")} and second["edges"]["corpus"] == 1
    assert f"{second['lines']['reached']} of {second['lines']['lines']} lines" in edges_in_words(second)[0]
    with State.read(tmp_path / "state") as state:
        html = render_page(tmp_path / "crashes", state).html
    assert "look.c" in html and f"<samp>{', '.join(map(str, sorted(left)))}</samp>" in html

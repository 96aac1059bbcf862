from collections import Counter
from dataclasses import replace
from itertools import islice

from ptofuzz.campaign.planner import next_batch_size
from ptofuzz.execute.trial import Case
from ptofuzz.feedback import corpus as corpus_module
from ptofuzz.feedback.corpus import Corpus, Member
from ptofuzz.feedback.features import program_features
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.targets.simple_kernel import simple_kernel
from ptoir.generations import APRIL
from ptoir.parser import parse_file
from ptoir.query import fingerprint
from tests.labelled import CASES

PLAIN = SupplySpec("1", "a3", APRIL)


def member(*features):
    return Member(Case(simple_kernel()), frozenset(features))


def programs_with(feature, spec):
    return sum(feature in program_features(case.module) for case in islice(supply(spec), 150))


def test_features_name_corner_cases_and_their_pairs():
    features = program_features(parse_file(CASES["subset-runtime-offset"].path))
    assert {"op pto.subset", "pto.tload f32 a3", "pto.tstore run-time-offset-rows via-subset"} <= features
    assert not any("tail" in feature for feature in features)


def test_only_ops_that_ran_count():
    module = simple_kernel("pto.texp")
    others = {op for op in module.walk() if op.name != "pto.texp"}
    assert "op pto.texp" in program_features(module) - program_features(module, others)


def test_guidance_favours_what_is_unseen(monkeypatch):
    monkeypatch.setattr("ptofuzz.feedback.supply._RIVAL_PERCENT", 100)  # Or chance would drown the gain.
    everything = Counter(
        each for case in islice(supply(PLAIN), 300) for each in program_features(case.module)
    )
    all_but_cube = {feature: 1000 for feature in everything if "-NZ" not in feature}
    guided = programs_with("op pto.tmatmul", replace(PLAIN, seen=all_but_cube))
    assert guided > 1.25 * programs_with("op pto.tmatmul", PLAIN)


def test_a_known_bugs_ops_are_mostly_but_not_always_left_out():
    steered = programs_with("op pto.tmatmul", replace(PLAIN, suspects=frozenset({"pto.tmatmul"})))
    assert 0 < steered < programs_with("op pto.tmatmul", PLAIN) / 2


def test_the_corpus_keeps_only_what_adds_and_prunes_what_adds_least(monkeypatch):
    monkeypatch.setattr(corpus_module, "CAPACITY", 2)
    corpus = Corpus()
    for features in ("ab", "a", "abcd", "ef"):
        corpus.offer(member(*features))
    assert sorted("".join(sorted(each.features)) for each in corpus.members) == ["abcd", "ef"]


def test_a_saved_corpus_comes_back_with_its_arguments_and_spares_other_files(tmp_path):
    module = parse_file(CASES["subset-runtime-offset"].path)
    saved, loaded = Corpus(), Corpus()
    saved.offer(Member(Case(module, [{"row": 9}]), program_features(module)))
    (tmp_path / "mine.pto").write_text("not ours")
    (tmp_path / f"{'0' * 16}.pto").write_text("// half a fi")
    saved.save(tmp_path)
    loaded.load(tmp_path)
    (back,) = loaded.members
    assert (fingerprint(back.case.module), back.case.suggestions) == (fingerprint(module), [{"row": 9}])
    assert len(list(tmp_path.iterdir())) == 2 and (tmp_path / "mine.pto").exists()


def test_batches_grow_in_the_middle_of_a_run_and_shrink_at_its_end():
    early, middle, late = (next_batch_size(100, 4, elapsed, 600 - elapsed) for elapsed in (1, 300, 599))
    assert early == late < middle
    assert next_batch_size(1, 60, 300, 300) == 1

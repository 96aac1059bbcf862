"""`--ops`, `--kinds` and `--corpus` in whole campaigns."""

import pytest

from compiler.results import Compilation
from ptofuzz.campaign import aiming, own_kernels
from ptofuzz.campaign.own_kernels import OwnKernels, open_kernels
from ptofuzz.campaign.policy import Plan, Settings
from ptofuzz.execute.cuts import cuts_of, is_light
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.aim import Aim
from ptofuzz.programs.choices import Choices
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.target import Target
from ptoir.generations import EVERY_FORM
from ptoir.parser import parse
from ptoir.query import op_names, uses_addresses

PLAN = Plan("1", EVERY_FORM)
STEPS = ("tabs", "tneg") * 10 + ("trelu", "tneg")
CHAIN = "\n".join(
    f"pto.{name} ins(%t{index % 2} : !T) outs(%t{1 - index % 2} : !T)" for index, name in enumerate(STEPS)
)
HEAVY = f"""
module attributes {{pto.target_arch = "a5"}} {{
  func.func @heavy(%src: !pto.ptr<f32>, %dst: !pto.ptr<f32>) {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c512 = arith.constant 512 : index
    %a0 = arith.constant 0 : i64
    %a1 = arith.constant 16384 : i64
    %in = pto.make_tensor_view %src, shape = [%c512, %c512], strides = [%c512, %c1] : !V
    %out = pto.make_tensor_view %dst, shape = [%c512, %c512], strides = [%c512, %c1] : !V
    scf.for %i = %c0 to %c512 step %c8 {{
      %t0 = pto.alloc_tile addr = %a0 : !T
      %t1 = pto.alloc_tile addr = %a1 : !T
      %from = pto.partition_view %in, offsets = [%i, %c0], sizes = [%c8, %c512] : !V -> !W
      %to = pto.partition_view %out, offsets = [%i, %c0], sizes = [%c8, %c512] : !V -> !W
      pto.tload ins(%from : !W) outs(%t0 : !T)
      {CHAIN}
      pto.tstore ins(%t0 : !T) outs(%to : !W)
    }}
    return
  }}
}}
"""
HEAVY = f"""
!T = !pto.tile_buf<vec, 8x512xf32>
!V = !pto.tensor_view<?x?xf32>
!W = !pto.partition_tensor_view<8x512xf32>
{HEAVY}"""


def settings_with(**changes):
    return Settings(Target(), ("a5",), 1, 1, **changes)


def files(folder, *texts):
    paths = tuple(folder / f"{number}.pto" for number in range(len(texts)))
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return paths


def test_an_aimed_run_runs_the_op_and_still_reports_a_failure_of_another_kind(night):
    wanted = Aim(("pto.tpartadd",), ("race",))
    summary = night(archs=("a5",), programs=6, own_kernels=(), aim=wanted)
    assert summary["ops_executed"]["pto.tpartadd"] == summary["valid"] == 6
    assert "Of 6 valid programs: pto.tpartadd in 6." in summary["notes"][0]
    summary = night("subset-may-grow", aim=Aim(kinds=("race",)))
    assert [found["kind"] for found in summary["findings"]] == ["verifier-escape"]


def test_an_op_that_only_the_other_arch_has_is_an_error(monkeypatch):
    monkeypatch.setattr("ptofuzz.programs.generate.steering.THOROUGH", 4)
    with pytest.raises(UsageError, match="only for a3, and this campaign is for a5"):
        aiming.require_reachable(settings_with(aim=Aim(("pto.tadd", "pto.tgemv"))), PLAN, Harness(Target()))


def test_an_op_that_the_compiler_does_not_know_is_an_error(scripted):
    unknown = Compilation("rejected", diagnostic="error: custom op 'pto.texp' is unknown")
    harness = scripted(lambda text, compiled: unknown if "pto.texp " in text else compiled)
    harness.compiler.capabilities = Capabilities(passed_probes=frozenset())
    with pytest.raises(UsageError, match=r"does not have pto\.texp$"):
        aiming.require_reachable(settings_with(aim=Aim(("pto.tneg", "pto.texp"))), PLAN, harness)


def test_cuts_are_light_and_keep_the_loop_the_addresses_and_the_op():
    harness, whole = Harness(Target()), parse(HEAVY)
    cuts = cuts_of(Case(whole), harness, Choices.seeded(1), ("pto.trelu",))
    assert len(cuts) == 2 and not is_light(whole)
    for case in cuts:
        assert is_light(case.module) and uses_addresses(case.module)
        assert op_names(case.module) >= {"scf.for", "pto.trelu", "pto.tload", "pto.tstore"}
        assert harness.judge(case).verdict == "valid"


def test_few_kernels_are_opened_at_the_start_and_the_rest_by_tasks(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(own_kernels, "_FIRST_HEAVY", 1)
    paths = files(tmp_path, HEAVY, HEAVY, HEAVY, HEAVY[:-40], HEAVY.replace("pto.tabs", "pto.tfuture"))
    harness, parents = Harness(Target()), []
    own = OwnKernels(settings_with(kernels=paths), PLAN, parents)
    assert "3.pto:" in caplog.text
    own.open_first(harness)
    assert len(parents) == 2 and "1 were taken up" in own.notes()[0] and "not reached" in own.notes()[0]
    assert own.take(64) == parents

    own.take_in(open_kernels(harness, own.next_opening(64)))
    assert "4.pto:" in caplog.text and len(parents) == 6
    assert [case.text for case in own.take(64)] == [HEAVY] * 3 + [None] * 4
    assert own.notes() == ["Of 5 kernels of --corpus, 3 were taken up; 2 could not be read."]
    assert all("pto.trelu" in each.favoured for each in own.likenesses("a5", "1"))


def test_a_corpus_of_which_nothing_can_be_read_is_an_error(tmp_path):
    own = OwnKernels(settings_with(kernels=files(tmp_path, "?", "func.func @f() { return %x }")), PLAN, [])
    with pytest.raises(UsageError, match="no file of --corpus"):
        own.open_first(Harness(Target()))


def test_a_seed_kernel_steers_what_is_generated(night, tmp_path):
    seed = files(tmp_path, HEAVY.replace("%c512 step", "%c8 step"))
    summary = night(archs=("a5",), programs=16, own_kernels=seed, aim=Aim(kinds=("divergence",)))
    assert summary["ops_executed"]["pto.trelu"] >= 6 and not summary["findings"]

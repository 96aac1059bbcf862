"""Compilers of other generations, stood in for by the builtin one behind scripts."""

import math
import shlex
import sys
from dataclasses import replace

import pytest

import ptofuzz
from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation
from compiler.runner import Runner, Unit
from oracles.nondeterminism import canonical, check_repeat
from oracles.outcomes import check_execution
from ptofuzz.campaign.variety import with_options, with_some_repeated, without_left_out
from ptofuzz.execute import survey as ops
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.op_kernels import PROBED_OPS, op_kernels
from ptofuzz.targets.compiler import Job
from ptofuzz.targets.configuration import configure
from ptofuzz.targets.ptoas.compiler import Ptoas
from ptofuzz.targets.ptoas.joining import can_join, company, diagnosed, joined, separated
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.generations import APRIL, AUGUST, EVERY_FORM
from ptoir.parser import parse
from ptoir.printer import print_module
from reference.judge import judge

SIMPLE = print_module(simple_kernel())


def refusing(word, message="error: no"):
    return lambda text, compiled: Compilation("rejected", diagnostic=message) if word in text else compiled


def generated(count):
    samples = (generate(Choices.seeded(f"any/{number}"), Profile(syntax=APRIL)) for number in range(count))
    return [Case(sample.module, sample.suggestions) for sample in samples]


def test_joined_programs_come_apart_as_they_compile_alone():
    modules = [case.module for case in generated(30) if BuiltinCompiler().compile(case.module).cpp]
    modules = [each for each in modules if configure(each).words == ["--pto-arch=a3", "--enable-insert-sync"]]
    assert len(modules) > 10 and all(map(can_join, modules))
    whole = BuiltinCompiler().compile(parse(print_module(joined(modules))))
    for module, cpp in zip(modules, separated(whole.cpp, len(modules)), strict=True):
        assert canonical(cpp) == canonical(BuiltinCompiler().compile(module).cpp)


def test_a_sole_function_is_marked_only_for_a_compiler_that_would_enter_it():
    plain = parse(SIMPLE.replace("attributes {pto.entry}", ""))
    marks = [joined([plain], enters_sole_function=each).functions[0].is_entry for each in (True, False)]
    assert marks == [True, False]


def test_programs_for_another_kind_of_core_or_with_jumps_keep_other_company():
    on_cube = parse(SIMPLE.replace("pto.entry", "pto.entry, pto.kernel_kind = #pto.kernel_kind<cube>"))
    in_section = parse(SIMPLE.replace("pto.tabs", "pto.section.vector {\n}\npto.tabs"))
    jumping = parse(
        SIMPLE.replace("pto.tabs", "scf.execute_region {\ncf.br ^on\n^on:\nscf.yield\n}\npto.tabs")
    )
    assert company(simple_kernel()) == company(simple_kernel("pto.tneg"))
    assert company(simple_kernel()) not in map(company, (on_cube, in_section, jumping))


def test_output_that_lacks_a_program_is_not_taken_apart():
    assert separated("void kernel_of_program0() {\n}\n", 2) is None


def test_a_diagnostic_names_the_program_of_its_line():
    text = print_module(joined([simple_kernel(), simple_kernel("pto.tneg"), simple_kernel()]))
    line = next(number for number, each in enumerate(text.splitlines(), 1) if "pto.tneg" in each)
    assert diagnosed(text, f'loc("input.pto":{line}:5): error: no') == {1}


def test_programs_share_calls_and_only_the_guilty_one_is_refused(scripted):
    harness = scripted(refusing("pto.tneg"))
    assert harness.capabilities.syntax == EVERY_FORM
    harness.calls.clear()
    trials = harness.run(
        [Case(simple_kernel("pto.tneg" if n == 50 else "pto.tabs")) for n in range(80)], build=False
    )
    assert [(n, each.finding.kind) for n, each in enumerate(trials) if each.finding] == [
        (50, "false-rejection")
    ]
    assert len(harness.calls) < 20


def test_what_goes_wrong_only_in_company_is_no_finding(scripted):
    def meddle(text, compiled):
        return (
            replace(compiled, cpp=compiled.cpp.replace("TABS", "TNEG")) if "_of_program" in text else compiled
        )

    harness = scripted(meddle)
    trials = harness.run([Case(simple_kernel()) for _ in range(4)])
    assert any("_of_program" in text for text in harness.calls)
    assert all(each.was_compared and not each.finding for each in trials)


def test_a_hang_is_waited_for_once_in_company_and_once_alone(scripted):
    harness = scripted(lambda text, compiled: Compilation("hung"))
    assert not harness.capabilities.compiles
    harness.calls.clear()
    queue = harness.compiler.queue()
    for number in range(6):
        queue.add(number, Job(simple_kernel()))
    assert [each.compilation.status for each in queue.finish().values()] == ["hung"]
    assert len(harness.calls) == 2


@pytest.mark.parametrize(("unknown", "syntax"), [("pto.subview", "april"), ("pto.subset", "august")])
def test_the_syntax_is_probed_once_for_each_binary(scripted, tmp_path, unknown, syntax):
    binary = tmp_path / "ptoas"

    def calls_to_learn(content):
        binary.write_text(content)
        binary.chmod(0o755)
        harness = scripted(refusing(unknown, f"error: custom op '{unknown}' is unknown"), str(binary))
        assert harness.capabilities.syntax.generation == syntax
        return len(harness.calls)

    assert [calls_to_learn(f"#!/bin/sh\n# {build}") > 0 for build in (1, 1, 2)] == [True, False, True]


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_every_probed_op_has_kernels_that_are_valid_and_compile(arch):
    kernels = op_kernels(arch)
    only_a5 = {"pto.thistogram", "pto.trandom", "pto.tquant.mx"} if arch == "a3" else set()
    assert {name.split()[0] for name in kernels} == set(PROBED_OPS) - only_a5
    for name, module in kernels.items():
        assert BuiltinCompiler().compile(module).status == "accepted", name
    assert all(judge(module).verdict == "valid" for module in list(kernels.values())[::10])


def test_an_unknown_op_is_left_out_and_a_failing_one_is_a_finding_too(scripted, monkeypatch):
    few = {
        name: each for name, each in op_kernels("a3").items() if name.split()[0] in ("pto.texp", "pto.tabs")
    }
    monkeypatch.setattr(ops, "op_kernels", lambda arch: few)
    unknown, failing = refusing("pto.texp", "error: custom op 'pto.texp' is unknown"), refusing("f16")
    harness = scripted(lambda text, compiled: unknown(text, failing(text, compiled)))
    survey = ops.survey_ops(harness, ["a3"], math.inf)
    assert survey.left_out == {"pto.texp", "pto.tabs f16 a3"}
    assert survey.failed["pto.tabs f16 a3"].finding.kind == "false-rejection"
    kept = without_left_out(map(Case, few.values()), survey.left_out)
    assert [case.module for case in kept] == [few["pto.tabs f32 a3"]]

    again = scripted()
    assert ops.survey_ops(again, ["a3"], 0).untried == len(few) - 1


def test_a_campaign_varies_the_level_and_compiles_a_sample_twice(scripted):
    compiler = (harness := scripted()).compiler
    batches = {
        str(first): [Case(simple_kernel(), seed=7 * first + n) for n in range(12)] for first in range(40)
    }
    varied = (
        case
        for seed, batch in batches.items()
        for case in with_options(batch, harness, SupplySpec(seed, "a3", APRIL))
    )
    cases = list(with_some_repeated(varied))
    assert 0 < sum(case.repeats for case in cases) < len(cases) / 3
    assert {"--pto-level=level1" in compiler.command_line(case.job) for case in cases} == {False, True}


def test_a_compiler_without_an_arch_flag_is_tested_on_a3_alone(fake_ptoas):
    old = fake_ptoas(
        'for word; do case "$word" in --pto-arch*)\n'
        "echo \"Unknown command line argument '$word'.\"; exit 1; esac; done\n"
        'builtin_compile "$@"'
    )
    harness = Harness(Target(ptoas=tuple(shlex.split(old))))
    on_a3, on_a5 = harness.run([Case(parse(SIMPLE, arch), text=SIMPLE) for arch in ("a3", "a5")], build=False)
    assert (on_a3.compilation.status, on_a3.finding, on_a3.skipped) == ("accepted", None, "")
    assert on_a5.skipped == "this compiler has no --pto-arch=a5"


@pytest.mark.parametrize(
    ("given", "inserts"),
    [((), True), (("--enable-insert-sync=false",), False), (("--enable-graph-sync-solver",), True)],
)
def test_a_users_sync_flag_replaces_ours(given, inserts):
    assert Ptoas(["true"], given).inserts_sync(Job(simple_kernel())) == inserts
    assert ("--enable-insert-sync" in configure(simple_kernel(), given=given).words) == (not given)


CPP = """void kernel(float* v1) {
  const int64_t v2 = 0;
  Tile<float, 8> v3;
  TASSIGN(v3, v2);
  TABS(v3, v3);
}
"""


@pytest.mark.parametrize(
    ("other", "differs"),
    [
        (f"// at 12:00\n{CPP}/* again */\n", False),
        (CPP.replace("v3", "tile_9f").replace("v1", "v7").replace("\n", "\r\n\n"), False),
        (CPP.replace("= 0", "= 32"), True),
        (CPP.replace("TABS", "TNEG"), True),
        (CPP.replace("(v3, v2)", "(v3, v1)"), True),
        (CPP + "int extra;", True),
    ],
)
def test_only_names_and_comments_may_differ_between_compilations(other, differs):
    assert bool(check_repeat(Compilation("accepted", CPP), Compilation("accepted", other))) == differs


def test_check_reports_a_compiler_whose_output_changes(fake_ptoas, tmp_path):
    count = shlex.quote(str(tmp_path / "count"))
    unstable = fake_ptoas(
        f'echo >> {count}; builtin_compile "$@" && echo "enum {{ n = $(wc -l < {count}) }};" >> "$3"'
    )
    (found,) = ptofuzz.check(SIMPLE, ptoas=unstable).findings
    assert (found.kind, found.blame) == ("nondeterminism", "compiler")


def test_a_compiler_of_the_august_generation_is_told_apart_and_its_output_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("ptofuzz.targets.ptoas.probe_cache.cache_folder", lambda name: tmp_path / name)
    harness = Harness(Target(ptoas=(sys.executable, "-m", "ptofuzz", "compile", "--generation=august")))
    assert harness.capabilities.syntax == AUGUST
    profile = Profile("a5", AUGUST, weights={"addresses": 0, "own-flags": 0, "micro-ops": 0})
    samples = [generate(Choices.seeded(f"august/{number}"), profile) for number in range(8)]
    *trials, old = harness.run(
        [
            *(Case(each.module, each.suggestions) for each in samples),
            Case(simple_kernel(sub_tile="pto.subset")),
        ]
    )
    assert all(each.was_compared and not each.finding for each in trials)
    assert all('extern "C" __global__' in each.compilation.cpp for each in trials)
    assert old.skipped == "this compiler has no pto.subset"


def test_the_shim_answers_what_only_august_asks():
    module = simple_kernel()
    asks = """
        GlobalTensor<float, Shape<1, 1, 1, -1, 8>, Stride<1, -1, 1, -1, 1>> w(nullptr, {4}, {5, 9});
        Tile<TileType::Vec, float, 4, 8, BLayout::RowMajor, -1, -1> t(3, 7);
        if (w.GetStride(3) != 9 || w.GetStride(4) != 1) return;
        if (t.GetValidRow() != 3 || t.GetValidCol() != 7) return;
        dsb((mem_dsb_t)0);
        TLOAD("""
    judgement = judge(module)
    unit = Unit(
        BuiltinCompiler().compile(module).cpp.replace("TLOAD(", asks),
        module,
        [judgement.expectations[0].launch],
    )
    assert check_execution(module, judgement, Runner().execute([unit])[0]).finding is None

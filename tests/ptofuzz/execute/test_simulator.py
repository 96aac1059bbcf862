"""--pto-isa and blame, on a checkout of our own making: the shim under another name, with defects."""

import json
from dataclasses import replace
from os.path import relpath
from pathlib import Path

import pytest

from compiler.builtin import BuiltinCompiler
from compiler.results import ToolError
from compiler.runner.toolchain import SHIM, find_toolchain
from oracles.finding import Finding
from ptofuzz.campaign.nightly.reducing import hastily_triaged
from ptofuzz.campaign.retest import retest
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.execute.trial import Case
from ptofuzz.reduce import Budget
from ptofuzz.reduce.problem import Problem
from ptofuzz.store.reading import stored_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target, split_command
from ptofuzz.triage.blame import with_blame
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import at_first_sight
from ptoir.parser import parse
from ptoir.printer import print_module
from tests.labelled import CASES

CRASHES = Path(__file__).parents[3] / "crashes"
DEFECTIVE = f"""
#pragma once
#include <cassert>
#include <csignal>
#define Argument ShimArgument
#define ptofuzz_launch shim_launch
#include "{SHIM}/pto/pto-inst.hpp"
#undef Argument
#undef ptofuzz_launch
namespace pto {{
enum class NPUArch {{ A2A3, A5 }};
inline void NPU_MEMORY_INIT(NPUArch) {{}}
}}
#define TEXP TABS
#define TSQRT(...) static_assert(false, "no roots here")
#define TLOG(...) assert(!"logarithms")
#define TRELU(...) raise(SIGFPE)
"""


def checkout_with(folder, header):
    (folder / "include/pto/cpu").mkdir(parents=True, exist_ok=True)
    (folder / "include/pto/pto-inst.hpp").write_text(header)
    return folder


@pytest.fixture(scope="module", autouse=True)
def cache_of_its_own(tmp_path_factory):
    """A fake's precompiled header would never be used again. The shim's entries are shared."""
    shim, home = find_toolchain("g++").directory.parent, tmp_path_factory.mktemp("cache")
    (home / "ptofuzz").mkdir()
    (home / "ptofuzz/shim").symlink_to(shim)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home))
        yield


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return checkout_with(tmp_path_factory.mktemp("pto isá"), DEFECTIVE)


def tried(target, *ops):
    return [
        with_blame(Harness(target), each)
        for each in Harness(target).run(Case(simple_kernel(op)) for op in ops)
    ]


def test_what_it_lacks_is_skipped_and_what_it_gets_wrong_is_blamed_on_it(checkout):
    ops = ("pto.tabs", "pto.tsqrt", "pto.tlog", "pto.texp")
    good, unbuilt, asserted, wrong = tried(Target(pto_isa=checkout), *ops)
    assert (good.was_compared, good.finding) == (True, None)
    assert (unbuilt.finding, unbuilt.skipped) == (None, "the simulator cannot build it: no roots here")
    assert asserted.finding is None
    assert "asserts in ptofuzz_unit_" in asserted.skipped and "logarithms" in asserted.skipped
    assert (wrong.finding.kind, wrong.finding.blame) == ("divergence", "simulator")


def test_dying_of_a_division_is_no_finding_unless_the_shim_dies_too(checkout, fake_ptoas, tmp_path):
    (allowed,) = tried(Target(pto_isa=checkout), "pto.trelu")
    assert allowed.finding is None
    assert "integer division" in allowed.skipped

    right = BuiltinCompiler().compile(simple_kernel("pto.tabs")).cpp
    (tmp_path / "wrong.cpp").write_text(right.replace("TABS", "volatile int zero = 0; zero = 7 / zero; TABS"))
    ptoas = split_command("--ptoas", fake_ptoas(f'cp {tmp_path}/wrong.cpp "$3"'))
    (wrong,) = tried(Target(ptoas, pto_isa=checkout), "pto.tabs")
    assert (wrong.finding.kind, wrong.finding.blame) == ("fault", "compiler")


def test_its_bug_and_a_compilers_do_not_pass_for_each_other(checkout):
    (trial,) = tried(Target(pto_isa=checkout), "pto.texp")
    in_compiler = replace(trial, finding=replace(trial.finding, blame="compiler", is_in_pto_isa=False))
    failures = [at_first_sight(each) for each in (trial, in_compiler)]
    its, compilers = (Cause.of(each, is_reduced=True) for each in failures)
    assert its.signature.traits == ("simulator", *compilers.signature.traits)
    assert [[cause.fits(each) for each in failures] for cause in (its, compilers)] == [
        [True, False],
        [False, True],
    ]


def test_on_the_simulator_a_narrowing_is_not_reduced_to_a_rounding_within_one_type(checkout):
    text = (CRASHES / "divergence-simulator-tcvt-last-digit-bd8242de/repro.pto").read_text()
    narrowing, within = (parse(text.replace("ODD", "CEIL").replace("f16", each)) for each in ("f16", "f32"))
    for pto_isa in (None, checkout):
        harness = Harness(Target(pto_isa=pto_isa))
        (trial,) = harness.run([Case(narrowing)], build=False)
        problem = Problem(harness, replace(trial, finding=Finding("divergence", "", "", "")), Budget())
        assert problem.is_worth_trying(within) == (pto_isa is None)


def test_a_failure_that_is_stored_in_haste_is_blamed_too(checkout):
    harness = Harness(Target(pto_isa=checkout))
    (triaged,) = hastily_triaged(harness, [at_first_sight(*harness.run([Case(simple_kernel("pto.texp"))]))])
    assert (triaged.record.blame, triaged.record.reduced) == ("simulator", False)


@pytest.mark.parametrize(
    ("op", "script", "kind", "blame"),
    [
        ("pto.tabs", "s/TABS/TNEG/", "divergence", "compiler"),
        ("pto.tabs", "s/TABS/NONSENSE/", "bad-cpp", "compiler"),
        # Both get it wrong: the failure is the compiler's own, and then either's.
        ("pto.texp", "s/TEXP/TNEG/", "divergence", "compiler"),
        ("pto.texp", "s/TEXP/TABS/", "divergence", "unknown"),
        # The compiler's missing flags show on the shim alone, and are not what went wrong.
        ("pto.texp", "/_flag/d", "divergence", "simulator"),
    ],
)
def test_blame_follows_the_matrix(checkout, fake_ptoas, tmp_path, op, script, kind, blame):
    (tmp_path / "right.cpp").write_text(BuiltinCompiler().compile(simple_kernel(op)).cpp)
    ptoas = split_command("--ptoas", fake_ptoas(f'sed "{script}" {tmp_path}/right.cpp > "$3"'))
    (trial,) = tried(Target(ptoas, pto_isa=checkout), op)
    assert (trial.finding.kind, trial.finding.blame) == (kind, blame)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("#include <missing.h>", "cannot build the simulator .*missing.h"),
        ("using half = short; using bfloat16_t = short;", "bf16 silently becomes f16"),
        (DEFECTIVE + "#define TABS(...) assert(false)\n", "the simplest kernel does not run"),
    ],
    ids=["unbuildable", "bf16", "refuses"],
)
def test_an_unusable_simulator_is_refused(tmp_path, header, message):
    with pytest.raises(ToolError, match=message):
        check_runtime(Target(pto_isa=checkout_with(tmp_path, header)))


def test_a_folder_that_is_no_checkout_is_refused(tmp_path):
    with pytest.raises(ToolError, match="is no checkout of pto-isa"):
        Harness(Target(pto_isa=tmp_path))


def test_a_fault_of_the_shim_cannot_be_planted_in_it(checkout):
    with pytest.raises(UsageError, match="drop --pto-isa"):
        Target(faults=("scale-by-row",), pto_isa=checkout)


def test_replay_runs_each_finding_on_the_runtime_that_it_was_found_on(cli, checkout, tmp_path):
    def status(**target):
        (stored,) = stored_findings(path.parent)
        return retest(Harness(Target(**target)), stored.claim(), stored.record, None).answer

    (tmp_path / "exp.pto").write_text(print_module(simple_kernel("pto.texp")))
    cli("reduce", "exp.pto", "--crashes", "found", "--time", "0.01", "--pto-isa", relpath(checkout, tmp_path))
    (path,) = tmp_path.glob("found/*/finding.json")
    record = json.loads(path.read_text())
    assert (record["runtime"], record["blame"]) == ("simulator", "simulator")
    assert (path.parent / record["options"][-1]).samefile(checkout)
    assert status() == "skipped"
    assert status(pto_isa=checkout, ptoas=("false",)) == "fails"
    path.write_text(json.dumps(record | {"runtime": "shim"}))
    assert status(pto_isa=checkout) == "passes"


@pytest.mark.parametrize("external", [False, True], ids=["builtin", "ptoas"])
def test_upstream_picks_the_scale_of_an_fp_store_by_row(request, cli, simulator, external):
    compiler = ("--ptoas", request.getfixturevalue("ptoas")) if external else ()
    options = ("--json", "--pto-isa", simulator[0], "--cxx", simulator[1], *compiler)
    (found,) = json.loads(cli("check", CASES["store-fp-unsynced"].path, *options).stdout)["findings"]
    assert (found["kind"], found["blame"]) == ("divergence", "simulator")


@pytest.mark.parametrize("runtime", ["shim", "simulator"])
def test_a_lost_stride_is_blamed_on_ptoas_on_either_runtime(request, cli, ptoas, runtime):
    options = ["--json", "--ptoas", ptoas]
    if runtime == "simulator":
        checkout, cxx = request.getfixturevalue("simulator")
        options += ["--pto-isa", checkout, "--cxx", cxx]
    (found,) = json.loads(cli("check", CASES["subset-column-stride"].path, *options).stdout)["findings"]
    assert (found["kind"], found["blame"]) == ("divergence", "compiler")

"""The pass, the frames and the op of a refusal, a crash, a hang and an escape."""

import shlex
import subprocess
from dataclasses import replace

import pytest

from compiler.pipeline import PASSES
from compiler.results import Compilation
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.frames import printed_frames, top_frames
from ptofuzz.targets.ptoas.command import Command, Watch
from ptofuzz.targets.ptoas.pass_log import unfinished_pass
from ptofuzz.targets.ptoas.stack_trap import stack_trap
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptofuzz.triage.passes import component_of, stopped_at
from ptoir.parser import parse
from ptoir.printer import print_module
from tests.labelled import CASES

NEGATING = simple_kernel("pto.tneg")
CRASHER = """
#include <csignal>
#include <cstdlib>
namespace llvm { void report_fatal_error(const char *) { abort(); } }
namespace mlir::pto { template <class T> void place(T depth) {
  if (depth) return place(depth - 1);
  [] { llvm::report_fatal_error(""); }();
} }
namespace { struct PlanPass { void runOnOperation() { mlir::pto::place(3); } }; }
int main() {
  struct sigaction tidy_up = {};
  tidy_up.sa_handler = [](int) {};
  sigaction(SIGABRT, &tidy_up, nullptr);
  PlanPass().runOnOperation();
}
"""


def header(when, name, failed=""):
    return f"// -----// IR Dump {when} (anonymous namespace)::SomePass{failed} ({name}) //----- //\n"


def stop_of(harness, case):
    return stopped_at(harness, harness.run([replace(case, is_alone=True)], build=False)[0])


def failing_on_tneg(status, said, log, *, at="pto.tneg", shows_passes=True):
    def meddle(text, compilation):
        if "pto.tneg" not in text:
            return replace(compilation, log=header("After", "cse") * shows_passes)
        number, line = next(each for each in enumerate(text.split("\n"), 1) if "pto.tneg" in each[1])
        return Compilation(status, "", f'loc("input.pto":{number}:{line.index(at) + 1}): error: {said}', log)

    return meddle


@pytest.mark.parametrize(
    ("said", "at", "log", "name", "calls"),
    [
        ("'pto.tneg' op is odd", "pto.tneg", "Error: Failed to parse MLIR.", "verifier", 0),
        ("is odd", "pto.tneg", "Error: Failed to parse MLIR.", "verifier", 0),
        ("unknown type", "!pto", "Error: Failed to parse MLIR.", "parser", 0),
        ("cannot print", "pto.tneg", "Error: Failed to emit C++.", "cpp-output", 0),
        ("no", "pto.tneg", header("After", "plan", " Failed") + header("After", "", " Failed"), "plan", 1),
        ("no", "pto.tneg", header("After", "", " Failed"), "SomePass", 1),
        ("no", "pto.tneg", "", None, 1),
    ],
)
def test_a_refusal_names_its_pass_and_its_line_in_the_users_text(dumping, said, at, log, name, calls):
    harness = dumping(failing_on_tneg("rejected", said, log, at=at))
    text = "// Ours.\n\n\n" + print_module(NEGATING)
    trial = harness.run([Case(parse(text), text=text)], build=False)[0]
    harness.calls.clear()
    stop = stopped_at(harness, trial)
    (spot,) = stop.site.spots
    assert (stop.pass_name, len(harness.calls), spot.op) == (name, calls, "pto.tneg")
    assert spot.ir == text.split("\n")[spot.ir_line - 1].strip()


@pytest.mark.parametrize(("shows_passes", "name"), [(True, "plan"), (False, None)])
def test_only_a_compiler_that_prints_ir_in_a_probe_is_asked_for_it(scripted, shows_passes, name):
    log = header("After", "plan", " Failed")
    harness = scripted(failing_on_tneg("rejected", "no", log, shows_passes=shows_passes))
    assert stop_of(harness, Case(NEGATING)).pass_name == name


@pytest.mark.parametrize("status", ["crashed", "hung"])
@pytest.mark.parametrize(("ended", "name"), [("", "plan"), (header("After", "plan"), None)])
def test_a_crash_or_hang_is_in_the_pass_that_never_ended(dumping, status, ended, name):
    log = header("Before", "cse") + header("After", "cse") + header("Before", "plan") + ended
    assert stop_of(dumping(failing_on_tneg(status, "no", log)), Case(NEGATING)).pass_name == name


@pytest.mark.parametrize(("then", "name"), [("sleep 60", "plan"), ("while sleep 0.1; do echo; done", None)])
def test_a_pass_that_is_still_at_work_does_not_hang(fake_ptoas, then, name):
    script = fake_ptoas(f"test \"$1\" = --version && exit\necho '{header('Before', 'plan')}'\n{then}")
    outcome = Command(shlex.split(script), time_limit=60).compile("", watch=Watch(share=0.02))
    assert (outcome.status, unfinished_pass(outcome.log)) == ("hung", name)


def test_the_stack_of_a_program_that_prints_none_is_read_unless_it_is_stripped(tmp_path):
    program = tmp_path / "crasher"
    subprocess.run(["g++", "-x", "c++", "-", "-o", program], input=CRASHER, text=True, check=True)

    def frames():
        with stack_trap("g++") as trap:
            ending = subprocess.run(
                ["/bin/sh", "-c", f"{program}; exit $?"], env=trap.environment, check=False
            )
            assert ending.returncode == 134
            return top_frames(trap.stack())

    assert frames() == ("mlir::pto::place", "PlanPass::runOnOperation")
    subprocess.run(["strip", program, "-o", program := tmp_path / "stripped"], check=True)
    assert frames() == ()


def test_a_printed_stack_loses_its_plumbing():
    log = """\
 #0 0x00005 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/b/ptoas+0x1)
 #1 0x00006 SignalHandler(int) Signals.cpp:0:0
 #2 0x00007 raise (/lib/libc.so.6+0x42476)
 #3 0x00008 decltype(auto) llvm::cast<mlir::Value>(int) (/b/ptoas+0x2)
 #4 0x00009 mlir::Value::getType() const (/b/ptoas+0x3)
 #5 0x0000a std::vector<int> (anonymous namespace)::lower<float>(int)::$_0::operator()(int) a.cpp:1:2
 #6 0x0000b mlir::applyPatterns(int) (/b/ptoas+0x4)
 #7 0x0000c Emit::runOnOperation() (/b/ptoas+0x5)
 #8 0x0000d compile(int) (/b/ptoas+0x6)
"""
    assert printed_frames(log) == ("mlir::Value::getType", "lower", "Emit::runOnOperation")
    assert printed_frames(" #0 0x00005 (/b/ptoas+0x1)") == ()


def test_an_overflow_has_the_same_frames_wherever_the_stack_ends():
    cycle = ["b()", "a()"] * 100
    assert top_frames(cycle) == top_frames(["leaf()", *cycle[1:]]) == ("a", "b")


def test_an_escape_is_at_the_op_that_breaks_the_rule(dumping):
    harness = dumping(lambda text, compilation: Compilation("accepted", "// C++"))
    module = parse(CASES["add-dtypes-differ"].path.read_text())
    stop = stop_of(harness, Case(module))
    (spot,) = stop.site.spots
    assert (stop.pass_name, spot.op) == ("verifier", "pto.tadd")
    assert "pto.tadd" in harness.capabilities.spell(module).split("\n")[spot.ir_line - 1]


def test_the_builtin_compiler_names_its_own_pass(monkeypatch):
    def plan_badly(module):
        return {}["no room"]

    monkeypatch.setitem(PASSES, "plan-memory", plan_badly)
    stop = stop_of(Harness(Target()), Case(NEGATING))
    assert (stop.pass_name, stop.frames[0]) == ("plan-memory", "plan_badly")


@pytest.mark.parametrize(
    ("name", "label", "template"),
    [
        ("pto-plan-memory", "Passes", "pass_bug"),
        ("EmitPTOManualPass", "EmitC", "pass_bug"),
        ("cpp-output", "EmitC", "bug_report"),
        ("parser", "PTO Dialect", "bug_report"),
        (None, "Verifier", "bug_report"),
    ],
)
def test_the_component_follows_from_the_pass(name, label, template):
    component = component_of(name, "false-rejection")
    assert component.label.startswith(label)
    assert (component.template, component.is_guess) == (template, name is None)

"""Doubt about a refusal excuses only the refusal, and doubt about one op weakens only its result."""

import re
import shlex
from dataclasses import replace

import pytest

from compiler.builtin import BuiltinCompiler
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.compiler import Compiled
from ptofuzz.targets.target import Target
from reference.judge import judge
from reference.results import Knowledge
from reference.tally import count
from tests.compiler.builtin.shorthand import kernel

ARGS = "src:*f32 dst:*f32 ints:*i32 bits:*ui8 out:*f32 n:index"
LOAD = "%a = tile vec, 8x8xf32; %in = window %src 8x8; tload %in -> %a; %b = tile vec, 8x8xf32;"
STORE = "; %w = window %dst 8x8; tstore %b -> %w"
MASK = "%m = tile vec, 8x32xui8, valid=8x1;"
STORE_MASK = "; %w = window %bits 8x1 strides 1x1 layout nd; tstore %m -> %w"
INTS = "%i = tile vec, 8x8xi32; %iw = window %ints 8x8; tload %iw -> %i;"
SOUND_PART = """
    %x = tile vec, 4x8xf32; %xi = window %src 4x8; tload %xi -> %x
    %y = tile vec, 4x8xf32; tadd %x, %x -> %y; %yo = window %out 4x8; tstore %y -> %yo
"""

CONFINED = {
    "a load skips elements": (
        "a3",
        "%b = tile vec, 8x8xf32; %in = window %src 8x8 strides 16x2; tload %in -> %b" + STORE,
    ),
    "a store skips elements": ("a3", LOAD + "%w = window %dst 8x8 strides 16x2; tstore %a -> %w"),
    "a move between valid shapes": (
        "a3",
        LOAD + "%h = tile vec, 8x8xf32, valid=4x8; tmov %a -> %h; tmov %h -> %b" + STORE,
    ),
    "a move between element types": ("a3", INTS + "%b = tile vec, 8x8xf32; tmov %i -> %b" + STORE),
    "padding between element types": (
        "a3",
        INTS + "%b = tile vec, 8x8xf32, pad=1; tfillpad %i -> %b" + STORE,
    ),
    "a reciprocal in place": ("a3", LOAD + "tabs %a -> %b; trecip %b -> %b" + STORE),
    "the column comes first": (
        "a5",
        LOAD + "%r = tile vec, 8x1xf32, dn; trowmax %a, %b -> %r; trowexpandsub %r, %a -> %b" + STORE,
    ),
    "integers are ordered": ("a3", INTS + MASK + "tcmp %i, %i -> %m {cmpMode = #pto<cmp lt>}" + STORE_MASK),
    "compared tiles differ in width": (
        "a5",
        LOAD + MASK + "%v = tile vec, 8x16xf32, valid=8x8; tload %in -> %v; tcmp %a, %v -> %m" + STORE_MASK,
    ),
    "tmp is the source": (
        "a3",
        LOAD + "%r = tile vec, 8x1xf32, dn; trowsum %a, %a -> %r; trowexpand %r -> %b" + STORE,
    ),
}


def program(arch, body):
    return kernel(f"{body}\n{SOUND_PART}", ARGS, arch)


def tight(arch="a3", kib=90):
    """Two rounds of two large tiles, so that the second round must reuse the space of the first."""
    shape = f"vec, 8x{kib * 32}xf32, valid=8x8"
    rounds = (
        f"%a{n} = tile {shape}; %b{n} = tile {shape}; tload %in -> %a{n}; tneg %a{n} -> %b{n};"
        f"%x{n} = window %{name} 8x8; tadd %a{n}, %b{n} -> %b{n}; tstore %b{n} -> %x{n}"
        for n, name in enumerate(("dst", "out"))
    )
    return kernel(";".join(("%in = window %src 8x8", *rounds)), ARGS, arch)


OPTIONAL = {
    "capacity-planning": tight("a5", 126),
    "addr-reserved": kernel(
        "%b = tile addr = %q261888 : vec, 8x8xf32; %in = window %src 8x8; tload %in -> %b" + STORE, ARGS, "a5"
    ),
    "view-empty": program(
        "a3", "%none = pto.make_tensor_view %dst, shape = [%c0], strides = [%c1] : !pto.tensor_view<?xf32>"
    ),
    "element-box": program(
        "a3",
        """%t = tile vec, 16x16xf32, nz; %v = pto.load_scalar %src[%c0] : !pto.ptr<f32> -> f32
        pto.tsetval ins(%c9, %v : index, f32) outs(%t : $t)
        %g = pto.tgetval ins(%t, %c9 : $t, index) outs : f32
        pto.store_scalar %g, %dst[%c0] : !pto.ptr<f32>, f32""",
    ),
}
OVERLAP = """
    %a = tile addr = %q0 : vec, 8x8xf32; %in = window %src 8x8; tload %in -> %a
    %o = window %out 8x8; tstore %a -> %o
    %b = tile addr = {} : vec, 8x8xf32; tabs %a -> %b; %w = window %dst 8x8; tstore %b -> %w
"""
PROGRAMS = {
    **{name: program(*each) for name, each in CONFINED.items()},
    **OPTIONAL,
    "an overlap": kernel(OVERLAP.format("%q32"), ARGS),
    "most of vec is live": tight(),
}


@pytest.fixture(scope="module")
def trials():
    return dict(zip(PROGRAMS, Harness(Target()).run(map(Case, PROGRAMS.values())), strict=True))


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_is_run_and_raises_no_false_alarm(trials, name):
    assert trials[name].was_compared, (trials[name].judgement.reason, trials[name].compilation)
    assert trials[name].finding is None


def test_ptoas_gives_no_false_alarm_either(ptoas_060):
    done = Harness(Target(tuple(shlex.split(ptoas_060)))).run(map(Case, PROGRAMS.values()))
    assert {name: each.finding for name, each in zip(PROGRAMS, done, strict=True) if each.finding} == {}
    assert sum(each.was_compared for each in done) >= len(done) // 2


@pytest.mark.parametrize("name", CONFINED)
def test_only_the_open_result_is_undefined_and_that_is_said(name):
    judgement = judge(PROGRAMS[name], external=True)
    (op,) = {each.op.name for each in judgement.violations if each.grade == "open"}
    (sentence,) = judgement.unchecked
    assert sentence.startswith(f"A result of {op} is not compared")
    assert count(judgement.expectations[:1], Knowledge.EXACT) == 32
    assert count(judgement.expectations[:1], Knowledge.UNDEFINED) > 0


@pytest.mark.parametrize(
    "body",
    [CONFINED["a reciprocal in place"][1], LOAD + "%c = tile vec, 8x8xf32; tadd %a, %c -> %b" + STORE],
    ids=["open", "never set"],
)
def test_a_kernel_that_stores_only_an_undefined_result_is_still_checked_for_races(monkeypatch, body):
    module = kernel(body, ARGS)
    compiled, harness = BuiltinCompiler().compile(module), Harness(Target())
    unsynced = replace(compiled, cpp=re.sub(r"(set|wait)_flag\(PIPE_MTE2.*", "", compiled.cpp))
    monkeypatch.setattr(harness.compiler, "compile", lambda job, **_: Compiled(unsynced))
    assert harness.run([Case(module, is_alone=True)])[0].finding.kind == "race"


@pytest.mark.parametrize(
    "body",
    [
        LOAD + "%w = window %src 8x8 strides 8x0; tload %w -> %b",
        INTS + "%m = tile vec, 8x32xi32; tcmp %i, %i -> %m {cmpMode = #pto<cmp lt>}",
        LOAD + "%r = tile vec, 8x8xf32, valid=8x1; trowsum %a, %r -> %r; %s = tile vec, 1x8xf32;"
        "trowsum %a, %s -> %r",
        "%a = tile vec, 8x8xi32, dn; %b = tile vec, 8x8xf32, pad=1; tfillpad %a -> %b",
    ],
)
def test_a_breach_that_may_reach_further_leaves_the_whole_unspecified(body):
    assert judge(program("a3", body)).verdict == "unspecified"


def test_a_kernel_with_most_of_vec_live_is_valid_for_ptoas_too():
    judgement = judge(tight(), external=True)
    assert [(each.rule, each.grade) for each in judgement.violations] == [("capacity-planning", "optional")]
    assert judgement.expectations and not judgement.unchecked


def test_an_overlap_is_avoided_where_inputs_can_and_said_where_not():
    chosen = kernel("%p = arith.index_cast %n : index to i64;" + OVERLAP.format("%p"), ARGS)
    assert judge(chosen).expectations and judge(chosen).unchecked == ()
    forced = judge(chosen, fixed={"n": 32})
    assert forced.unchecked == (
        "A result of pto.tabs is not compared, since its destination overlaps a source at a shift.",
    )
    assert count(forced.expectations[:1], Knowledge.EXACT) == 64


def test_a_suggested_launch_that_is_dropped_is_said():
    module = program("a3", "%q = arith.divsi %c8, %n : index")
    judgement = judge(module, suggestions=[{"n": 1}, {"n": 0}, {"n": 0}])
    assert len(judgement.expectations) == 1
    assert judgement.unchecked == (
        "A launch that was asked for is not run, since its behaviour is undefined.",
    )
    assert judge(module, suggestions=[{"n": 1}]).unchecked == judge(module).unchecked == ()


def test_ops_that_only_undefined_launches_reach_are_said():
    module = program(
        "a3", "%go = arith.cmpi sgt, %n, %c4 : index; scf.if %go { %q = arith.divsi %n, %c0 : index }"
    )
    (sentence,) = judge(module).unchecked
    assert sentence.startswith("Some ops are not run")


def test_a_kernel_without_a_defined_run_does_not_hide_its_neighbour():
    broken = kernel("%q = arith.divsi %n, %c0 : index", name="broken")
    judgement = judge(replace(broken, functions=broken.functions + program("a3", "").functions))
    assert {each.launch.kernel for each in judgement.expectations} == {"k"}
    assert judgement.unchecked == ("@broken is not run, since no launch of it is defined.",)


def test_bytes_that_the_program_leaves_undefined_are_not_unchecked():
    judgement = judge(program("a3", "%b = tile vec, 8x8xf32" + STORE))
    assert count(judgement.expectations, Knowledge.UNDEFINED) and judgement.unchecked == ()

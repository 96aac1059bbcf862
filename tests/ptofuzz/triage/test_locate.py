"""Each case edits the builtin compiler's C++ as a faulty compiler would. All of them share their builds."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import read_case
from ptofuzz.store.reading import stored_findings
from ptofuzz.targets.target import Target
from ptofuzz.triage.causes.diagnosis import diagnose
from ptofuzz.triage.locate import locate

KERNEL = """!t = !pto.tile_buf<vec, 1x8xf32>
!v = !pto.tensor_view<?x?xf32>
!w = !pto.partition_tensor_view<1x8xf32>
module attributes {pto.target_arch = "a5"} {
  func.func @NAME(%src: !pto.ptr<f32>, %dst: !pto.ptr<f32>, %count: !pto.ptr<i32>, %n: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %seven = arith.constant 7 : i32
    %in = pto.make_tensor_view %src, shape = [%c8, %c8], strides = [%c8, %c1] : !v
    %out = pto.make_tensor_view %dst, shape = [%c8, %c8], strides = [%c8, %c1] : !v
    %a = pto.alloc_tile : !t
    %b = pto.alloc_tile : !t
    %c = pto.alloc_tile : !t
    %d = pto.alloc_tile : !t
    %dead = pto.alloc_tile : !t
    %first = pto.partition_view %in, offsets = [%c0, %c0], sizes = [%c1, %c8] : !v -> !w
    pto.tload ins(%first : !w) outs(%a : !t)
    %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %seven) -> (i32) {
      %row = arith.maxsi %i, %c1 : index
      %from = pto.partition_view %in, offsets = [%row, %c0], sizes = [%c1, %c8] : !v -> !w
      pto.tload ins(%from : !w) outs(%b : !t)
      pto.tmul ins(%a, %b : !t, !t) outs(%dead : !t)
      pto.tsub ins(%a, %b : !t, !t) outs(%c : !t)
      pto.tneg ins(%c : !t) outs(%d : !t)
      %to = pto.partition_view %out, offsets = [%i, %c0], sizes = [%c1, %c8] : !v -> !w
      pto.tstore ins(%d : !t) outs(%to : !w)
      %next = arith.addi %sum, %seven : i32
      scf.yield %next : i32
    }
    pto.store_scalar %total, %count[%c0] : !pto.ptr<i32>, i32
    return
  }
}
"""
SWAP = r"TSUB\((\w+), (\w+), (\w+)\)", r"TSUB(\1, \3, \2)"
STORE_OFFSET = r"(auto \w+ = v2 \+ .*);"

# The edits, and then the manner, the facts, and for each spot a part of its IR and of its C++.
CASES = {
    "swapped": ([SWAP], "computes", (), [("pto.tsub", "TSUB")]),
    "beside_the_point": ([("TMUL", "TMAX"), SWAP], "computes", (), [("pto.tsub", "TSUB")]),
    "renamed": ([("TNEG", "TABS")], "computes", (), [("pto.tneg", "TABS")]),
    "dropped": ([(r"TNEG\(.*", "")], "sequence", ("missing",), [("pto.tneg", "")]),
    "intruded": (
        [(r"TNEG\(\w+, (\w+)", r"TADD(\1, \1, \1);\n\g<0>")],
        "sequence",
        ("extra",),
        [("", "TADD"), ("pto.tsub", "TSUB")],
    ),
    "undone": (
        # The wrong op and the next together give what the first should.
        [SWAP, (r"TNEG\((\w+), (\w+)\)", r"TASSIGN(\1, \2.address);\n\g<0>")],
        "computes",
        (),
        [("pto.tsub", "TSUB")],
    ),
    "reordered": (
        [(r"(TSUB\(.*)((?s:.*))(TNEG\(.*)", r"\3\2\1")],
        "sequence",
        ("out of turn",),
        [("pto.tneg", "TNEG"), ("pto.tsub", "TSUB")],
    ),
    "clobbered": (
        [(r"TMUL\((\w+), (\w+), ", r"TASSIGN(\1, \2.address);\nTMUL(\1, \2, ")],
        "overwritten",
        ("into or out of a loop",),
        [("pto.tsub", "TSUB"), ("pto.tmul", "TMUL")],
    ),
    "shifted": ([(STORE_OFFSET, r"\1 + 8;")], "addresses", (), [("pto.tstore", "TSTORE")]),
    "wild": ([(STORE_OFFSET, r"\1 + 4096;")], "traps", (), [("pto.tstore", "TSTORE")]),
    "least": ([(r"(\w+) > (\S+) \?", r"\1 < \2 ?")], "scalar", (), [("arith.maxsi", "?")]),
    "inlined": (
        # As ptoas does, it inlines only a value that has one use.
        [(r"int64_t (v\d+) = int64_t\((.* \? .*)\);\n\s*(auto \w+ = v1) \+ .*", r"\3 + (8 * \2);")],
        "scalar",
        ("nested expression",),
        [("pto.partition_view %in, offsets = [%row", "?")],
    ),
    "carried": (
        [(r"(\n    v\d+ = v\d+);", r"\1 + 1;")],
        "scalar",
        ("carried by scf.for",),
        [("scf.for", " + 1;")],
    ),
    "one_more_trip": ([(r"(for .*?) < ", r"\1 <= ")], "scalar", ("loop counter",), [("scf.for", "for (")]),
    "unordered": (
        [(r"\w+_flag\(PIPE_MTE3, PIPE_V.*", "")],
        "races",
        ("across a back edge",),
        [("pto.tstore", "TSTORE"), ("pto.tneg", "TNEG")],
    ),
    "stuck": ([(r"set_flag\(PIPE_V, PIPE_MTE3.*", "")], "races", (), [("", "wait_flag(PIPE_V, PIPE_MTE3")]),
    "unbuilt": ([(r"TNEG\(", "TNEG(1, ")], "builds", (), [("pto.tneg", "TNEG(1, ")]),
}
BY_HAND = {
    "one_line": [SWAP, (r"(?<=[;{}])\n(?!#)", " ")],
    "wrapped": [(SWAP[0], r"if (true) // always\n TSUB(\1, // out\n \3,\n \2)"), (r"\) \{\n", ")\n{\n")],
}
EDITS = {name: case[0] for name, case in CASES.items()} | BY_HAND | {"sound": []}


class Faulty:
    """A compiler that edits the C++ of another, by the name of the kernel."""

    def __init__(self, compiler, edits):
        self._compiler, self._edits = compiler, edits

    def __getattr__(self, name):
        return getattr(self._compiler, name)

    def compile(self, job, **options):
        compiled = self._compiler.compile(job, **options)
        cpp = compiled.compilation.cpp
        for pattern, replacement in self._edits[job.module.functions[0].name.removesuffix("_aic")]:
            cpp = re.sub(pattern, replacement, cpp)
        return compiled._replace(compilation=replace(compiled.compilation, cpp=cpp))


@pytest.fixture(scope="module")
def located():
    harness = Harness(Target())
    harness.compiler = Faulty(harness.compiler, EDITS)
    cases = (read_case(KERNEL.replace("NAME", name), None, {"n": 3}) for name in EDITS)
    trials = harness.run(replace(case, is_alone=True) for case in cases)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PTOFUZZ_DEBUG", "1")
        return dict(zip(EDITS, zip(trials, locate(harness, trials), strict=True), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_the_site_is_the_edited_op(located, name):
    trial, site = located[name]
    _, manner, facts, spots = CASES[name]
    assert (site.manner, site.facts, len(site.spots)) == (manner, facts, len(spots))
    for spot, (ir, cpp) in zip(site.spots, spots, strict=True):
        assert ir in spot.ir and cpp in spot.cpp
        assert (bool(spot.ir), bool(spot.cpp)) == (bool(ir), bool(cpp))
        assert not ir or trial.case.text.split("\n")[spot.ir_line - 1].strip() == spot.ir
        assert not cpp or trial.compilation.cpp.split("\n")[spot.line - 1].strip() == spot.cpp


@pytest.mark.parametrize("name", BY_HAND)
def test_the_layout_of_the_code_does_not_matter(located, name):
    trial, site = located[name]
    (spot,) = site.spots
    assert (site.manner, spot.op) == ("computes", "pto.tsub")
    assert re.fullmatch(r"TSUB\(\w+, \w+, \w+\);", spot.cpp)
    assert "TSUB" in trial.compilation.cpp.split("\n")[spot.line - 1]


def test_a_pass_has_no_site(located):
    trial, site = located["sound"]
    assert (trial.finding, site) == (None, None)


LIVE = {
    "divergence-minsi-run-time-window-offset": ("scalar", ("nested expression",)),
    "divergence-while": ("scalar", ("carried by scf.while",)),
    "divergence-taddc-in-place": ("computes", ()),
    "divergence-tadd-for-a5-fusion-last": ("overwritten", ("across a back edge", "by a last_use mark")),
    "divergence-tadd-texpands-treshape-a5-fusion": ("sequence", ("out of turn", "through a view")),
    "race-unordered-vector-barrier-258ba63c": ("races", ("within one op",)),
    "race-unordered-shared-address-graph-sync": ("races", ("two allocations",)),
    "race-unordered-call-49fbebec": ("races", ("across a call",)),
}


def test_the_sites_of_findings_in_ptoas(ptoas_060):
    stored = stored_findings(Path(__file__).parents[3] / "crashes")
    cases = [
        next(each for each in stored if each.folder.name.startswith(name)).claim().best_case for name in LIVE
    ]
    harness = Harness(Target((str(ptoas_060),)))
    assert [(site.manner, site.facts) for site in locate(harness, harness.run(cases))] == list(LIVE.values())


def test_a_sync_mode_gives_one_cause_whether_a_file_or_the_user_names_it(ptoas_060):
    (repro,) = Path(__file__).parents[3].glob("crashes/*-128415eb/repro.pto")
    named, command = read_case(repro, None, {}), tuple(shlex.split(ptoas_060))
    pinning = Harness(Target(command, ("--enable-graph-sync-solver",)))
    runs = (Harness(Target(command)), named), (pinning, replace(named, options=frozenset()))
    by_file, by_user = (diagnose(harness, harness.run([case]))[0] for harness, case in runs)
    assert by_file.mode == {"graph-sync"} and by_file.id == by_user.id

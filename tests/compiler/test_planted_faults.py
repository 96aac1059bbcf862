"""A planted fault shows on a small kernel, and not on one that lacks any of its conditions."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from compiler.faults import FAULTS
from compiler.runner import SHIM_FAULTS, Runner
from ptofuzz.harness import Case, Harness
from ptofuzz.target import PLANTED_FAULTS, Target
from ptoir.parser import parse_file
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.shorthand import compiled, kernel
from tests.labelled import CASES

PAGE = Path(__file__).parents[2] / "docs" / "faults.md"


class Exhibit(NamedTuple):
    kind: str
    template: str
    """`{{a|b}}` is one condition: `a` meets it and `b` does not. `{{1:a|b}}` spans several places."""
    element: str = "f32"
    arch: str = "a3"

    def cases(self):
        """The kernel that meets every condition, then one without each."""
        choice = re.compile(r"\{\{(?:(\d):)?(.*?)\|(.*?)\}\}", re.DOTALL)

        def case(missing):
            body = choice.sub(lambda m: m[3] if (m[1] or m.start()) == missing else m[2], self.template)
            args = f"src:*{self.element} dst:*{self.element} n:index"
            return Case(kernel(body, args, self.arch), fixed={"n": 2})

        conditions = dict.fromkeys(m[1] or m.start() for m in choice.finditer(self.template))
        return [case(missing) for missing in (None, *conditions)]


def _load(tile, window):
    return f"{tile}_in = window %src {window}; tload {tile}_in -> {tile};"


def _store(tile, window):
    return f"{tile}_out = window %dst {window}; tstore {tile} -> {tile}_out;"


def _copy(tile, window):
    return f"%t = tile {tile};" + _load("%t", window) + _store("%t", window)


A = "%a = tile vec, 8x8xf32;" + _load("%a", "8x8")
OTHER = "%b = tile vec, 8x8xf32;" + _load("%b", "8x8 strides 16x1")
OTHER += "%b_out = window %dst 8x8 strides 16x1; tstore %b -> %b_out;"
PAST = "%far = pto.addptr %dst, %c256 : !pto.ptr<f32> -> !pto.ptr<f32>; let %far like %dst;"
PAST += "%out = window %far 8x8;"

EXHIBITS = {
    "operands-need-same-shape": Exhibit(
        "false-rejection",
        A
        + "%b = tile vec, 8x{{16|8}}xf32, valid=8x8;"
        + _load("%b", "8x8")
        + "tadd %a, %b -> %a;"
        + _store("%a", "8x8"),
    ),
    "dynamic-axis-hides-window": Exhibit(
        "verifier-escape",
        "%t = tile {{1:valid_row = %n : |}}vec, 8x16xf32, valid={{1:?|2}}x16;"
        + _load("%t", "2x{{8|16}}")
        + _store("%t", "2x16"),
    ),
    "padded-dn-inferred-nd": Exhibit(
        "false-rejection",
        _copy("vec, 16x8xf32, dn", "16x8 strides 1x{{1:32|16}}{{2:| layout dn}}"),
    ),
    "nz-inferred-from-shape": Exhibit(
        "false-rejection",
        _copy("vec, 32x8xf32, valid={{1:32|16}}x8", "{{1:2x|}}16x8{{2:| layout nd}}"),
    ),
    "subset-valid-stale": Exhibit(
        "fault",
        "%t = tile valid_row = {{%c5|%c8}} valid_col = %c8 : vec, 8x8xf32, valid=?x?;"
        "pto.set_validshape %t, %c8, %c8 : $t;"
        + _load("%t", "8x8")
        + "%s = subset %t[%c4, %c0] {{1:4|1}}x8 -> vec, {{1:4|1}}x8xf32, valid=?x?;"
        + _store("%s", "{{1:4|1}}x8"),
    ),
    "dn-axes-not-canonicalized": Exhibit(
        "false-rejection",
        "%t = tile mat, 16x16xf32, {{1:zn|nz}};"
        + _load("%t", "{{2:16x1|1x16}}x16 strides {{1:1x1x16 layout dn|16x16x1}}"),
    ),
    "store-attributes-dropped": Exhibit(
        "divergence",
        A + "%out = window %dst 8x8; tstore %a -> %out{{ {atomicType = #pto<atomic_type atomic_add>}|}};",
    ),
    "back-edge-not-live": Exhibit(
        "divergence",
        A
        + PAST
        + "scf.for %i = %c0 to {{%n|%c1}} step %c1 {; tstore %a -> %out;"
        + OTHER
        + "{{|tstore %a -> %out}}; }",
    ),
    "alias-not-live": Exhibit(
        "divergence",
        A
        + PAST
        + "%u = {{treshape %a -> vec, 8x8xf32|subset %a[%c0, %c0] 8x8}};"
        + "{{"
        + OTHER
        + "|}} tstore %u -> %out",
    ),
    "branch-result-not-live": Exhibit(
        "divergence",
        A + PAST + "%p = arith.cmpi eq, %n, %c0 : index; let %y like %a;"
        "%y = scf.if %p -> ($a) {; scf.yield %a : $a; } else {; scf.yield %a : $a; };"
        + "{{"
        + OTHER
        + "|}} tstore {{%y|%a}} -> %out",
    ),
    "first-valid-dropped": Exhibit(
        "fault",
        "%t = tile valid_row = {{1:%c4|%c8}} valid_col = %c8 : vec, 8x8xf32, valid=?x?;"
        + "{{2:|pto.set_validshape %t, %c4, %c8 : $t}};"
        + _load("%t", "{{1:4|8}}x8")
        + "{{3:pto.set_validshape %t, %c2, %c8 : $t|}};"
        + _store("%t", "{{3:2|4}}x8"),
    ),
    "offset-in-32-bits": Exhibit(
        "divergence",
        "%t = tile vec, 1x32xi8; let %w like !pto.partition_tensor_view<1x32xi8>;"
        "%v = pto.make_tensor_view %src, shape = [%c70000, %c32], strides = [%c65536, %c1]"
        " : !pto.tensor_view<?x?xi8>;"
        "%w = pto.partition_view %v, offsets = [{{%c66000|%c60000}}, %c0], sizes = [%c1, %c32]"
        " : !pto.tensor_view<?x?xi8> -> $w; tload %w -> %t;" + _store("%t", "1x32"),
        element="i8",
    ),
    "outer-strides-dense": Exhibit(
        "divergence",
        "%t = tile vec, 8x8xf32;"
        + _load("%t", "{{2x2|1x4}}x2x8 strides {{64|32}}x16x8x1")
        + _store("%t", "8x8"),
    ),
    "subtile-loses-stride": Exhibit(
        "divergence",
        "%t = tile vec, 8x16xf32;"
        + _load("%t", "8x16")
        + "%s = subset %t[%c0, %c0] {{1:4|1}}x{{2:8|16}};"
        + _store("%s", "{{1:4|1}}x{{2:8|16}}"),
    ),
    "column-offset-by-valid-rows": Exhibit(
        "divergence",
        "%t = tile vec, 16x16xf32, valid={{1:8|16}}x16{{2:, dn|}};"
        + _load("%t", "{{1:8|16}}x16{{2: strides 1x16|}}")
        + "%at = arith.muli %n, %c4 : index; %s = subset %t[%c0, {{%at|%c8}}] 8x8;"
        + _store("%s", "8x8{{2: strides 1x8|}}"),
    ),
    "acc-stride-from-valid-rows": Exhibit(
        "divergence",
        "%ma = tile mat, {{2:32|16}}x16xf32, valid=16x16, nz;"
        + _load("%ma", "16x16")
        + "%mb = tile mat, 16x{{1:32|16}}xf32, nz;"
        + _load("%mb", "16x{{1:32|16}}")
        + "%l = tile left, {{2:32|16}}x16xf32, valid=16x16, nz; tmov %ma -> %l;"
        "%r = tile right, 16x{{1:32|16}}xf32, zn; tmov %mb -> %r;"
        "%d = tile acc, {{2:32|16}}x{{1:32|16}}xf32, valid=16x{{1:32|16}}, acc_nz; tmatmul %l, %r -> %d;"
        "%v = tile vec, 16x{{1:32|16}}xf32; tmov %d -> %v;" + _store("%v", "16x{{1:32|16}}"),
        arch="a5",
    ),
    "byte-tail-not-padded": Exhibit(
        "divergence",
        "%t = tile vec, 2x64xi8, valid=2x{{1:40|8}};"
        + _load("%t", "2x{{1:40|8}}")
        + "%p = tile vec, 2x64xi8, pad=2; tfillpad %t -> %p;"
        + _store("%p", "2x64"),
        element="i8",
    ),
}


@pytest.fixture(scope="module")
def clean_trials():
    cases = {name: exhibit.cases() for name, exhibit in EXHIBITS.items()}
    trials = iter(Harness(Target()).run(case for group in cases.values() for case in group))
    return {name: [next(trials) for _ in group] for name, group in cases.items()}


@pytest.mark.parametrize("name", EXHIBITS)
def test_without_the_fault_its_kernels_are_clean(clean_trials, name):
    for trial in clean_trials[name]:
        assert trial.finding is None
        if EXHIBITS[name].kind != "verifier-escape":
            assert trial.was_compared, trial.judgement.reason


@pytest.mark.parametrize("name", EXHIBITS)
def test_a_fault_shows_only_when_every_condition_holds(name):
    shown, *spared = Harness(Target(faults=(name,))).run(EXHIBITS[name].cases())
    assert shown.finding and shown.finding.kind == EXHIBITS[name].kind
    assert [trial.finding for trial in spared] == [None] * len(spared)


def test_every_fault_spares_the_simplest_kernel():
    module = kernel(A + "%b = tile vec, 8x8xf32; tadd %a, %a -> %b;" + _store("%b", "8x8"))
    x = np.arange(64, dtype=np.float32)
    executions = execute({name: unit(module, (x, np.zeros_like(x), 0), faults=[name]) for name in FAULTS})
    for name in SHIM_FAULTS:
        (executions[name],) = Runner(faults=(name,)).execute([unit(module, (x, np.zeros_like(x), 0))])
    assert [name for name, done in executions.items() if not np.array_equal(outputs(done)[0], 2 * x)] == []


def test_no_fault_crashes_the_compiler():
    modules = [parse_file(case.path, case.arch) for case in CASES.values()]
    for name in FAULTS:
        assert "crashed" not in {compiled(module, name).status for module in modules}, name


def test_the_manual_lists_exactly_the_faults_that_exist():
    table = PAGE.read_text().partition("## Planting")[0]
    assert sorted(re.findall(r"^\| `(.+?)` \|", table, re.MULTILINE)) == sorted(PLANTED_FAULTS)

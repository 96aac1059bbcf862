"""The reference and the builtin compiler each work out what shares bytes and what fits. They must agree."""

import numpy as np
import pytest

from compiler.flow import Flow
from compiler.scratch import lacking_scratch
from compiler.storage import byte_size
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target
from ptoir.dialect import OPS
from ptoir.types import ARCHS
from reference.elementwise_ops import ELEMENTWISE_OPS
from reference.judge import judge
from reference.results import Knowledge
from reference.rules import check
from reference.rules.facts import Facts
from reference.rules.implicit_scratch import implicit_bytes
from tests.compiler.builtin.shorthand import compiled, kernel

SETUP = """
%x = window %src 1x8; %y = window %src 1x8 at 1x0; %out = window %dst 1x8
%a = tile vec, 1x8xf32; tload %x -> %a; let %old, %held like %a
"""
NEW = "%new = tile vec, 1x8xf32"
STEP = "%next = arith.addi %i, %c1 : index"
TEST = "%go = arith.cmpi slt, %j, %c3 : index"
LOOPS = {
    "for": """%last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %a) -> ($a) {
        BODY; scf.yield %new : $a; }""",
    "while": f"""%count, %last = scf.while (%j = %c0, %held = %a) : (index, $a) -> (index, $a) {{
        {TEST}; scf.condition(%go) %j, %held : index, $a; }} do {{
        ^bb0(%i: index, %old: $a):; BODY; {STEP}; scf.yield %next, %new : index, $a; }}""",
    "cf": f"""scf.execute_region {{; cf.br ^head(%c0, %a : index, $a)
        ^head(%j: index, %old: $a):; {TEST}; cf.cond_br %go, ^body(%j : index), ^end
        ^body(%i: index):; BODY; {STEP}; cf.br ^head(%next, %new : index, $a)
        ^end:; scf.yield; }}""",
}
BODIES = {
    "old read": f"{NEW}; tadd %old, %a -> %new; tstore %old -> %out",
    "old written before": f"tload %x -> %old; {NEW}; tload %y -> %new; tstore %old -> %out",
    "old written after": f"{NEW}; tload %y -> %new; tload %x -> %old; tstore %new -> %out",
    "old done with": f"tstore %old -> %out; {NEW}; tload %y -> %new",
}
CARRIED = {
    (loop, body): kernel(SETUP + LOOPS[loop].replace("BODY", BODIES[body]), "src:*f32 dst:*f32")
    for loop in LOOPS
    for body in BODIES
}


def _is_output_defined(judgement):
    assert judgement.verdict == "valid", judgement.reason
    (stored,) = judgement.expectations[0].buffers[1].ranges
    return not (stored.knowledge == Knowledge.UNDEFINED).any()


def test_each_trip_of_a_loop_allocates_a_tile_of_its_own():
    trials = Harness(Target()).run(map(Case, CARRIED.values()))
    outcomes = {
        name: (trial.finding, trial.was_compared, _is_output_defined(trial.judgement))
        for name, trial in zip(CARRIED, trials, strict=True)
    }
    assert outcomes == dict.fromkeys(CARRIED, (None, True, True))


@pytest.mark.parametrize("name", CARRIED, ids=" ".join)
def test_another_compiler_may_give_every_trip_the_same_bytes(name):
    judgement = judge(CARRIED[name], external=True)
    is_settled = name[1] == "old done with"
    assert (judgement.verdict == "valid" and _is_output_defined(judgement)) == is_settled


def test_each_call_returns_a_tile_of_its_own():
    tile = "!pto.tile_buf<vec, 1x8xf32>"
    maker = f"func.func private @make() -> {tile} {{\n%t = pto.alloc_tile : {tile}\nreturn %t : {tile}\n}}"
    body = """%old = func.call @make() : () -> $a; tload %x -> %old
        %held = func.call @make() : () -> $a; tload %y -> %held; tstore %old -> %out"""
    (trial,) = Harness(Target()).run([Case(kernel(SETUP + body, "src:*f32 dst:*f32", before=maker))])
    assert trial.finding is None and trial.was_compared and _is_output_defined(trial.judgement)


def _in_place(name, element, number):
    """Statements that load a tile, make it every operand of an op, and store it to a row of its own."""
    roles = [each.role for each in OPS[name].operands if each.role not in ("dst", "tmp")]
    tile, pointer = f"%t{number}", f"%{element}_"
    sources = ", ".join(f"%{element}_s" if role == "scalar" else tile for role in roles)
    return f"""%x{number} = window {pointer}in 1x16; %y{number} = window {pointer}out 1x16 at {number}x0
        {tile} = tile vec, 1x16x{element}; tload %x{number} -> {tile}
        {name.removeprefix("pto.")} {sources} -> {tile}; tstore {tile} -> %y{number};"""


def _of_statements(statements, arch):
    scalars = "%f32_s = arith.constant 2.0 : f32; %i16_s = arith.constant 2 : i16;"
    scalars += "let %f32_s like f32; let %i16_s like i16;"
    return kernel(scalars + statements, "f32_in:*f32 f32_out:*f32 i16_in:*i16 i16_out:*i16", arch)


@pytest.mark.parametrize("arch", ARCHS)
def test_what_the_reference_defines_in_place_the_shim_computes(arch):
    defined = {}
    for number, (name, row) in enumerate(ELEMENTWISE_OPS.items()):
        is_float = "f32" in getattr(row, arch).plain
        statements = _in_place(name, "f32" if is_float else "i16", number)
        judgement = judge(_of_statements(statements, arch))
        if judgement.verdict == "valid" and not judgement.unchecked:
            defined[name] = statements
    assert {"pto.tlrelu", "pto.taddc", "pto.tshl"} <= defined.keys()
    assert ("pto.tprelu" in defined) == (arch == "a5")
    (trial,) = Harness(Target()).run([Case(_of_statements("".join(defined.values()), arch))])
    assert trial.finding is None and trial.was_compared


WITH_TMP = {
    **dict.fromkeys(("trowsum", "trowmax", "trowprod", "trowargmax"), "%a -> %d"),
    **dict.fromkeys(("tcolargmin", "ttrans"), "%a -> %d"),
    **dict.fromkeys(("tprelu", "trem", "txor", "tpow", "tgather"), "%a, %b -> %d"),
    **dict.fromkeys(("trems", "txors", "tpows"), "%a, %s -> %d"),
    "tsel": "%b, %a, %a -> %d",
    "taddc": "%a, %b, %d -> %d",
    "tsubsc": "%a, %s, %d -> %d",
}
SHAPES = ("1x16xf32", "1x4096xf32", "3x88xf32, valid=1x1", "40x16xf16", "2x544xf16", "33x32xi8")


@pytest.mark.parametrize("name", WITH_TMP)
def test_the_capacity_rule_leaves_room_for_the_tmp_that_is_added(name):
    for arch in ARCHS:
        for shape in SHAPES:
            tiles = "".join(f"%{tile} = tile vec, {shape};" for tile in "abd")
            module = kernel(f"{tiles} {name} {WITH_TMP[name]}", "s:i32", arch)
            ((op, scratch),) = lacking_scratch(Flow(module.functions[0], module)).items()
            assert byte_size(scratch.tile) <= implicit_bytes(op, Facts(module.functions[0], module))


def _is_refusal_allowed(module):
    return bool({each.rule for each in check(module)} & {"capacity", "capacity-planning"})


TRANSPOSE = "%b = tile AT1 vec, 3x88xf32; %d = tile AT2 vec, 88x16xf32; ttrans %b -> %d"
CROWDED = {
    "planned": TRANSPOSE.replace("AT1 ", "").replace("AT2 ", ""),
    "placed": TRANSPOSE.replace("AT1", "addr = %q0 :").replace("AT2", "addr = %q1056 :"),
    "beside an unused tile": "%u = tile vec, 768x64xf32;" + TRANSPOSE.replace("AT1 ", "").replace("AT2 ", ""),
    **{
        f"carried by {name}": (SETUP + loop.replace("BODY", BODIES["old read"])).replace("1x8", "1x1024")
        for name, loop in LOOPS.items()
    },
    "in a callee": "func.call @work() : () -> ()",
}
CALLEE = """func.func private @work() {
%t = pto.alloc_tile : !pto.tile_buf<vec, 48x64xf32>
pto.tabs ins(%t : !pto.tile_buf<vec, 48x64xf32>) outs(%t : !pto.tile_buf<vec, 48x64xf32>)
return
}"""


@pytest.mark.parametrize("name", CROWDED)
def test_a_crowded_program_is_refused_just_where_the_rules_allow_it(name):
    place = "addr = %q6688 : " * (name == "placed")
    outcomes = []
    for rows in (719, 720, 721, 735):
        ballast = f"%z = tile {place}vec, {rows}x64xf32; tabs %z -> %z; {CROWDED[name]}; tabs %z -> %z"
        module = kernel(ballast, before=CALLEE * (name == "in a callee"))
        outcomes.append((compiled(module).status != "accepted", _is_refusal_allowed(module)))
    assert set(outcomes) == {(False, False), (True, True)}


def test_a_plain_store_of_an_accumulator_keeps_the_bits_of_a_nan():
    """Small negative integers are NaNs to a float tile at the same address."""
    body = """%x = window %src 32x32; %m = tile addr = %q0 : mat, 32x32xi8, nz; tload %x -> %m
        %l = tile addr = %q0 : left, 32x32xi8, zz; %r = tile addr = %q0 : right, 32x32xi8, zn
        %d = tile addr = %q0 : acc, 32x32xi32, acc_nz; %f = tile addr = %q0 : acc, 32x32xf32, acc_nz
        tmov %m -> %l; tmov %m -> %r; tmatmul %l, %r -> %d; %y = window %dst 32x32; tstore %f -> %y"""
    (trial,) = Harness(Target()).run([Case(kernel(body, "src:*i8 dst:*f32", "a3"))])
    (stored,) = trial.judgement.expectations[0].buffers[1].ranges
    assert np.isnan(stored.data.view(np.float32)).any() and trial.was_compared and trial.finding is None

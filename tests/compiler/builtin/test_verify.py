import re
from pathlib import Path

import pytest

from compiler.diagnostics import Rejection
from compiler.faults.fault import without_rules
from compiler.pipeline import Pipeline
from compiler.verify import RULES
from compiler.verify.operands import ELEMENTS, VECTOR_OPS
from tests.compiler.builtin.core_breaches import CORE_BREACHES
from tests.compiler.builtin.core_shorthand import spanning
from tests.compiler.builtin.indexed_breaches import INDEXED_BREACHES
from tests.compiler.builtin.quantize_breaches import QUANTIZE_BREACHES
from tests.compiler.builtin.shorthand import compiled, kernel
from tests.compiler.builtin.test_slots import SHORT, get, slots

ARGS = "src:*f32 dst:*f32 half:*f16 bytes:*i8 wide:*i64 n:index x:f32 i:i32"
A = "%a = tile vec, 8x16xf32; "
AB = A + "%b = tile vec, 8x16xf32; "
MAT = "%m = tile mat, 32x32xf16, nz; "
ACC = "%acc = tile acc, 16x16xf32, acc_nz; "
PATTERN = "{maskPattern = #pto.mask_pattern<P0101>}"
ARRAY = "!pto.local_array<2x3xi32>"
STRUCT = "!pto.struct<f32, i32>"
CUBE = ACC + "%l = tile left, 16x16xf16, zz; %r = tile right, 16x16xf16, zn; "


def micro(clauses, types="", src="f32, l0c", dst="%half"):
    return (
        f"%p = pto.castptr %q0 : i64 -> !pto.ptr<{src}>; %t = pto.castptr %q0 : i64 -> !pto.ptr<f32, fb>; "
        f"pto.mte_l0c_gm %p, {dst}, %q16, %q16, %q16, %q16, %q0, %q0, {clauses}nz2nd "
        f": !pto.ptr<{src}>, ${dst[1:]}, i64, i64, i64, i64, i64, i64{types}"
    )


def view(shape, strides, type):
    return (
        f"%v = pto.make_tensor_view %src, shape = [{shape}], strides = [{strides}] : !pto.tensor_view<{type}>"
    )


SIX = ", ".join(["%c1"] * 6)

# Each breaks one rule, on a3 unless it says a5, and gives a part of the message.
BREACHES = [
    ("tile-shape", "%a = tile vec, 8x16xf32, valid=9x16", "valid shape within it"),
    ("tile-fractal", "%a = tile vec, 8x16xf32, fractal=77", "but got 77"),
    ("tile-alignment", "%a = tile vec, 3x5xf32", "rows of a multiple of 32 bytes, but got 20"),
    ("tile-alignment", "%a = tile vec, 4x1xf32, dn", "columns of a multiple of 32 bytes, but got 16"),
    ("tile-alignment", "%a = tile mat, 24x16xf16, nz", "whole number of 16x16 boxes"),
    ("valid-operand", "%a = tile vec, 8x16xf32, valid=?x16", "a valid_row operand exactly where"),
    ("valid-operand", A + "pto.set_validshape %a, %c1, %c1 : $a", "a valid_row operand exactly where"),
    (
        "valid-range",
        "%a = tile valid_col = %c17 : vec, 8x16xf32, valid=8x?",
        "valid_col in 0..16, but got 17",
    ),
    (
        "window-range",
        "%w = window %dst 8x24; let %w_view like !pto.tensor_view<?x?xf32>; "
        "%u = pto.partition_view %w_view, offsets = [%c4, %c0], sizes = [%c6, %c24] "
        ": $w_view -> !pto.partition_tensor_view<6x24xf32>",
        "got 6 from 4 of 8 on axis 0",
    ),
    ("window-range", "%w = window %dst 6x24 at 0x%cn1", "no negative offset, but got -1 on axis 1"),
    ("reshape-mismatch", A + "%b = treshape %a -> vec, 8x8xf32", "must keep the loc, the byte size"),
    ("addr-alignment", "%a = tile addr = %q4 : vec, 8x16xf32", "multiple of 32, but got 4"),
    ("addr-range", "%a = tile addr = %q196128 : vec, 8x16xf32", "vec overflow"),
    ("addr-range", "%a = tile addr = %qn32 : vec, 8x16xf32", "at addr -32"),
    ("subtile-bounds", A + "%s = subset %a[%c4, %c0] 5x16", "5 rows from 4"),
    ("subtile-bounds", A + "%s = subview %a[%c0, %n] 8x24", "24 columns from ?"),
    ("subtile-type", A + "%s = subview %a[%c0, %c0] 4x16 -> vec, 4x16xi32", "infers the type"),
    ("subtile-box", MAT + "%s = subview %m[%c8, %c0] 16x32", "multiples of the 16x16 box"),
    (
        "subset-valid",
        "%a = tile vec, 8x16xf32, valid=6x16; %s = subset %a[%c4, %c0] 4x16; tabs %s -> %s",
        "infers the type !pto.tile_buf<loc=vec, dtype=f32, rows=4, cols=16, v_row=2,",
    ),
    ("subview-valid", A + "%s = subview %a[%c0, %c0] 4x16 valid [%c3, %c16]; tabs %s -> %s", "valid_row = 3"),
    ("view-rank", view(SIX, SIX, "?x?x?x?x?x?xf32"), "rank of 1 to 5, but got 6"),
    ("view-operands", view("%c8, %c8", "%c1", "?x?xf32"), "one entry of strides for each axis"),
    ("pointer-type", "pto.store_scalar %i, %dst[%c0] : $dst, i32", "!pto.ptr<f32> and i32"),
    ("transfer-loc", CUBE + "%w = window %half 16x16; tload %w -> %l", "vec or mat on a3, but got left"),
    ("transfer-dtype", A + "%w = window %half 8x16; tload %w -> %a", "one element size"),
    ("transfer-layout", A + "%w = window %src 8x16 strides 1x8; tload %w -> %a", "the GM layout DN"),
    ("transfer-axes", MAT + "%w = window %half 2x16x1x32; tload %w -> %m", "but got 1x2x16x1x32"),
    ("transfer-fractal", MAT + "%w = window %half 1x2x4x8x16 layout nz; tload %w -> %m", "end in 16x16"),
    ("load-window", A + "%w = window %src 16x8; tload %w -> %a", "16x8 when folded"),
    ("store-window", A + "%w = window %dst 2x8x16; tstore %a -> %w", "16x16 when folded"),
    ("transfer-extent", MAT + "%w = window %half 32x32 strides 70000x1; tload %w -> %m", "at most 65535"),
    (
        "transfer-burst",
        "%m = tile mat, 2x16xf32, valid=2x5; %w = window %src 2x5; tload %w -> %m",
        "multiple of 32 bytes for a mat tile on a3, but got 20",
    ),
    (
        "atomic-dtype",
        "%a = tile vec, 8x16xi64; %w = window %wide 8x16; "
        "tstore %a -> %w {atomicType = #pto<atomic_type atomic_add>}",
        "no atomic_add for i64",
    ),
    ("move-route", ACC + "%a = tile vec, 16x16xf32; tmov %acc -> %a", "from acc to vec on a3"),
    ("move-layout", ACC + "%m = tile mat, 16x16xf16; tmov %acc -> %m", "does not take the layouts"),
    ("move-shape", A + "%b = tile vec, 8x32xf32, valid=8x16; tmov %a -> %b", "the same shape"),
    ("move-dtype", A + "%b = tile vec, 8x16xf16; tmov %a -> %b", "the same element size"),
    ("move-bounds", AB + "textract %a, %c1, %c0 -> %b", "8 rows from 1"),
    ("move-offset", A + "%b = tile vec, 4x8xf32; tinsert %b, %c0, %c4 -> %a", "multiples of 1x8 on a3"),
    (
        "move-transpose",
        "%m = tile mat, 16x24xf32, nz; %r = tile right, 8x16xf32, zn; textract %m, %c0, %c0 -> %r",
        "16x16 squares",
    ),
    ("move-table", "%m = tile mat, 1x8xf32; %b = tile bias, 1x8xf32; tmov %m -> %b", "multiple of 64 bytes"),
    ("move-table", "%m = tile mat, 1x8xi64; %b = tile scaling, 1x8xi64; tmov %m -> %b", "16 64-bit words"),
    ("fillpad-pad", AB + "tfillpad %a -> %b", "dst to have a pad value"),
    ("fillpad-mismatch", A + "%b = tile vec, 4x16xf32, pad=1; tfillpad %a -> %b", "no smaller a dst"),
    ("quant-source", A + "%w = window %dst 8x16; tstore %a, %q1 -> %w", "an acc source for a payload"),
    (
        "quant-payload",
        ACC + "%f = tile vec, 1x16xi64; %w = window %bytes 16x16; tstore_fp %acc, %f -> %w",
        "fp in the scaling space",
    ),
    (
        "quant-dtype",
        ACC + "%w = window %half 16x16; tstore %acc, %q1 -> %w",
        "f32 to f16 with a payload on a3",
    ),
    ("fixpipe-space", micro("", src="f32, ub"), "from l0c to gm"),
    (
        "pre-quant-payload",
        micro("pre_quant(%t, mode = f32_f16), ", ", !pto.ptr<f32, fb>"),
        "mode f32_f16 expects an f16, bf16 or f32 scalar as its payload, but got !pto.ptr<f32, fb>",
    ),
    (
        "pre-quant-payload",
        micro("pre_quant(%x, mode = qf322f16_pre_vec), ", ", f32"),
        "mode qf322f16_pre_vec expects a pointer to f16, bf16 or f32 in the scaling space",
    ),
    (
        "pre-quant-dtype",
        micro("pre_quant(%x, mode = deqf16_scalar), ", ", f32"),
        "does not convert f32 to f16",
    ),
    ("pre-relu", micro("pre_relu(mode = scalar_relu), "), "scalar as its slope, but got none"),
    ("operand-dtype", AB + "%d = tile vec, 8x16xi32; tadd %a, %b -> %d", "the same element type"),
    ("operand-dtype", A + "texpands %i -> %a", "scalar and dst to have the same element type"),
    ("operand-valid", AB + "%d = tile vec, 8x16xf32, valid=8x9; tadd %a, %b -> %d", "the same valid shape"),
    ("vector-dtype", "%a = tile vec, 8x16xbf16; tadd %a, %a -> %a", "does not take bf16 on a3"),
    ("vector-loc", "%a = tile mat, 8x16xf32; texp %a -> %a", "src in vec"),
    ("vector-layout", "%a = tile vec, 8x16xf32, dn; tadd %a, %a -> %a", "src0 to be ND"),
    ("iota-shape", "%a = tile vec, 2x16xi32; tci %i -> %a", "one row of several columns"),
    ("reduce-valid", AB + "%d = tile vec, 8x8xf32; trowsum %a, %b -> %d", "dst to have one valid column"),
    ("expand-valid", A + "%b = tile vec, 1x8xf32; tcolexpand %b -> %a", "the same valid columns"),
    ("row-operand", AB + "trowexpandmul %a, %b -> %a", "one with a value for each row"),
    ("matmul-loc", CUBE + "tmatmul %r, %l -> %acc", "lhs in left"),
    ("matmul-dtype", CUBE + "%d = tile acc, 16x16xi32, acc_nz; tmatmul %l, %r -> %d", "f16 by f16 into i32"),
    (
        "matmul-layout",
        "a5; " + CUBE + "%z = tile right, 16x16xf16, nz; tmatmul %l, %z -> %acc",
        "rhs to be ZN",
    ),
    ("matmul-shape", CUBE + "%k = tile right, 32x16xf16, zn; tmatmul %l, %k -> %acc", "the rows of rhs"),
    (
        "matmul-extent",
        "%l = tile addr = %q0 : left, 16x4096xi8, zz; %r = tile addr = %q0 : right, 4096x16xi8, zn; "
        "%d = tile addr = %q0 : acc, 16x16xi32, acc_nz; tmatmul %l, %r -> %d",
        "K to be at most 4095",
    ),
    ("matmul-bias", CUBE + "%b = tile bias, 1x16xi32; tmatmul.bias %l, %r, %b -> %acc", "one row of f32"),
    (
        "move-vector",
        "%m = tile mat, 1x64xf32; %l = tile left, 1x64xf32, zz; tmov %m -> %l",
        "a multiple of 512 bytes",
    ),
    ("operand-alias", "%a = tile vec, 8x16xi16; tands %a, %i -> %a", "no other operand on a3"),
    ("partial-valid", A + "%b = tile vec, 4x16xf32; tpartadd %b, %b -> %a", "one source to have the valid"),
    ("mask-valid", A + "%m = tile vec, 4x32xui8; tcmps %a, %x -> %m", "same valid rows"),
    ("concat-valid", AB + "tconcat %a, %a -> %b", "cannot put 16 and 16 columns"),
    (
        "gather-operands",
        AB + f"%j = tile vec, 8x16xi32; pto.tscatter ins(%a, %j : $a, $j) outs(%b : $b) {PATTERN}",
        "exactly one of",
    ),
    ("index-dtype", AB + "%j = tile vec, 8x16xi16; tgather %a, %j -> %b", "cannot index f32 with i16"),
    ("pattern-valid", AB + f"pto.tscatter ins(%a, {PATTERN} : $a) outs(%b : $b)", "32 valid columns"),
    ("merge-operands", AB + "tmrgsort %a, %i -> %b", "tiles of one row"),
    (
        "merge-block",
        "%a = tile vec, 1x128xf32; %b = tile vec, 1x128xf32; tmrgsort %a, %q64 -> %b",
        "times 256 valid columns",
    ),
    ("tmp-mismatch", AB + "%t = tile vec, 9x16xf32; tprelu %a, %a, %t -> %b", "a tmp of ui8"),
    ("element-loc", "%m = tile mat, 8x16xf32; tsetval %n, %x -> %m", "a tile in vec"),
    ("element-dtype", A + "%g = pto.tgetval ins(%a, %n : $a, index) outs : i32", "cannot give i32"),
    (
        "array-access",
        f"%l = pto.declare_local_array -> {ARRAY}; pto.local_array_set %l[%n], %i : {ARRAY}, i32",
        "an index for each axis",
    ),
    (
        "matrix-pitch",
        "%l = tile left, 32x16xf16, valid=16x16, zz; %r = tile right, 16x32xf16, zn; "
        "%d = tile acc, 32x32xf32, valid=16x32, acc_nz; tmatmul %l, %r -> %d; "
        "%w = window %dst 16x32; tstore %d -> %w",
        "at a pitch of 32, but it was written at a pitch of 16",
    ),
    ("cache-space", "pto.cmo.cacheinvalid all #pto.address_space<vec>", "the space gm, but got vec"),
    ("cast-types", "%p = pto.inttoptr %i : i32 -> !pto.ptr<f32>", "cannot make !pto.ptr<f32> of i32"),
    ("cast-types", "%p = pto.castptr %src : $src -> !pto.ptr<f32, ub>", "cannot make !pto.ptr<f32, ub>"),
    ("cast-types", A + "%p = pto.tile_buf_addr %a : $a -> !pto.ptr<f16, ub>", "cannot make !pto.ptr<f16"),
    (
        "cast-use",
        "%p = pto.inttoptr %q0 : i64 -> $src; %r = pto.addptr %p, %n : $src -> $src",
        "but pto.addptr uses it",
    ),
    ("struct-fields", "%s = pto.declare_struct -> !pto.struct<f32, i1>", "cannot hold i1"),
    (
        "struct-access",
        f"%s = pto.declare_struct -> {STRUCT}; pto.struct_set %s[1], %x : {STRUCT}, f32",
        "a path to a field of type f32",
    ),
    (
        "struct-escape",
        f"%t = scf.execute_region -> {STRUCT} {{ %s = pto.declare_struct -> {STRUCT}; "
        f"scf.yield %s : {STRUCT} }}",
        "must not outlive its scope",
    ),
    ("arith-cast", "%y = arith.extsi %i : i32 to i16", "cannot cast i32 to i16"),
    ("loop-step", "scf.for %j = %c0 to %n step %cn1 { }", "positive step, but got -1"),
    *INDEXED_BREACHES,
    *QUANTIZE_BREACHES,
    ("slot-count", slots(17), "2 to 16 slots, but got 17"),
    ("slot-type", f"{slots()}; {get('%a', '%c0', SHORT)}", "the slots' type"),
    ("slot-range", f"{slots()}; {get('%a', '%c2')}", "a slot in 0..1"),
    ("buffer-id", "pto.get_buf [#pto.pipe_event_type<TLOAD>, 32]", "an id in 0..31"),
]


def _module(body):
    return kernel(body.removeprefix("a5;"), ARGS, "a5" if body.startswith("a5;") else "a3")


ALL_BREACHES = [*((_module, *row) for row in BREACHES), *((spanning, *row) for row in CORE_BREACHES)]


@pytest.mark.parametrize(
    ("read", "rule", "body", "message"), ALL_BREACHES, ids=[row[1] for row in ALL_BREACHES]
)
def test_a_breach_is_rejected_by_its_rule(read, rule, body, message):
    module = read(body)
    compilation = compiled(module)
    assert compilation.status == "rejected"
    assert message in compilation.diagnostic
    others = without_rules(*(name for name in RULES if name != rule))(Pipeline())
    with pytest.raises(Rejection, match=re.escape(message)):
        others.run(module, level=2, sync=False)


def test_every_rule_has_a_breach():
    assert {rule for _, rule, _, _ in ALL_BREACHES} == set(RULES)


def test_the_rules_are_those_that_the_catalogue_says_a_verifier_must_enforce():
    catalogue = (Path(__file__).parents[3] / "docs" / "reference" / "rules.md").read_text()
    binding = set(re.findall(r"^\| `([\w-]+)` \| (?:hard|hard-rt|ruling) \|", catalogue, re.MULTILINE))
    # The level check and the planner enforce these two.
    assert binding - {"addr-mixed", "capacity"} == set(RULES)


def test_every_vector_op_has_its_element_types():
    assert set(ELEMENTS) == set(VECTOR_OPS) - {"pto.tcvt"}


@pytest.mark.parametrize(
    "body",
    [
        A + "%b = bitcast %a -> vec, 8x16xf32",
        A + "%b = tile vec, 4x8xf32; textract %a, %c0, %c8 -> %b",
        A + "%b = tile vec, 16x32xf16, valid=8x16; tcvt %a -> %b",
        A + "%b = tile vec, 16x16xf32, pad=1; tfillpad %a -> %b",
        "a5; %a = tile vec, 8x16xbf16; tmul %a, %a -> %a",
    ],
)
def test_a_policy_breach_is_accepted(body):
    assert compiled(_module(body)).status == "accepted"


def test_an_unknown_size_breaks_no_comparison():
    body = A + "%b = tile valid_row = %c3 : vec, 8x16xf32, valid=?x16; tabs %a -> %b"
    assert compiled(_module(body)).status == "accepted"


@pytest.mark.parametrize("valid", ["4", "?"])
def test_a_runtime_offset_keeps_the_static_valid_size_and_allows_a_dynamic_one(valid):
    body = A + f"%s = subset %a[%n, %c0] 4x16 -> vec, 4x16xf32, valid={valid}x16; tabs %s -> %s"
    assert compiled(_module(body)).status == "accepted"


def test_a_diagnostic_has_the_position_the_op_and_both_types_in_full():
    module = _module(A + "%b = tile vec, 8x16xi32; tadd %a, %b -> %a")
    op = next(op for op in module.walk() if op.name == "pto.tadd")
    assert compiled(module, filename="f.pto").diagnostic == (
        f"loc(\"f.pto\":{op.position.line}:1): error: 'pto.tadd' op expects src0 and src1 to have the same "
        f"element type, but got {op['src0'].type} and {op['src1'].type}"
    )

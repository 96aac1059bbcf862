"""For each form that a build of ptoas may lack, a kernel that uses it and no other."""

import re
from collections.abc import Iterable
from string import Template

from ptoir.generations import Form
from ptoir.types import E8M0, F16, F32, HIF8, I8, I32, UI64, Tile

_TILES = {
    "a": Tile("vec", F32, (8, 64), (8, 64)),
    "b": Tile("vec", F32, (8, 64), (8, 64)),
    "half": Tile("vec", F32, (8, 32), (8, 32)),
    "column": Tile("vec", F32, (8, 8), (8, 1)),
    "row": Tile("vec", I32, (1, 64), (1, 64)),
    "f16": Tile("vec", F16, (8, 64), (8, 64)),
    "f8": Tile("vec", HIF8, (8, 64), (8, 64)),
    "scales": Tile("vec", E8M0, (8, 64), (8, 64)),
    "picks": Tile("vec", I32, (8, 64), (8, 64)),
    "bytes": Tile("vec", I8, (8, 64), (8, 64)),
    "padded": Tile("vec", F32, (16, 64), (16, 64), pad="zero"),
    "lhs": Tile("left", F16, (32, 32), (32, 32), "row_major", "row_major"),
    "rhs": Tile("right", F16, (32, 32), (32, 32), "row_major", "col_major"),
    "acc": Tile("acc", F32, (32, 32), (32, 32), "col_major", "row_major", 1024),
    "mat": Tile("mat", I8, (32, 32), (32, 32), "col_major", "row_major"),
    "table": Tile("scaling", UI64, (1, 32), (1, 32)),
}
_PATTERN = "{maskPattern = #pto.mask_pattern<P0101>}"
_WINDOW = """\
%v = pto.make_tensor_view %{0}, shape = [%n, %n], strides = [%n, %c1] : !pto.tensor_view<?x?x{0}>
%out = pto.partition_view %v, offsets = [%i, %i], sizes = [%n, %n] : !pto.tensor_view<?x?x{0}> -> ${0}
"""
_WINDOWS = {element: f"!pto.partition_tensor_view<32x32x{element}>" for element in ("i8", "ui8")}
_MICRO_OP = (
    "%from = pto.castptr %word : i64 -> !pto.ptr<f32, acc>\n"
    f"pto.mte_l0c_gm %from, %f32{', %word' * 6}, nz2nd : !pto.ptr<f32, acc>, !pto.ptr<f32>{', i64' * 6}"
)
_PAIR = """return
}}
func.func @{0}_cube(%gm: !pto.ptr<f32>) attributes {{pto.kernel_kind = #pto.kernel_kind<cube>}} {{
%base = pto.import_reserved_buffer {{name = "slots", peer_func = @{0}_vector}} -> i32
{1}
return
}}
func.func @{0}_vector(%gm: !pto.ptr<f32>) attributes {{pto.kernel_kind = #pto.kernel_kind<vector>}} {{
%base = pto.reserve_buffer {{name = "slots", size = 2048, location = #pto.address_space<vec>, $placed}} -> i32
{2}"""
_RING = "dir_mask = 1, slot_size = 1024, slot_num = 2"
_EPILOGUE = "acc_push_epilogue = #pto.acc_push_epilogue<layout = nz2nd, quant = f32_f16, relu = no_relu>"
_LOWERED_INIT = f"""%entry = pto.declare_global -> !pto.tensor_view<16x16xf32>
%ring = pto.initialize_l2g2l_pipe {{{_RING}}} (%gm : !pto.ptr<f32>, %base : i32) -> !pto.pipe"""
_POP = "\n%x = pto.tpop_from_aic {split = 0} -> !pto.tile_buf<vec, 16x16xf16>\npto.tfree_from_aic {split = 0}"


def _inits(name: str, clauses: str) -> str:
    operands = "gm_slot_buffer = %gm : !pto.ptr<f32>, c2v_consumer_buf = %base : i32"
    inits = (f"pto.{core}_initialize_pipe {{{clauses}}} ({operands})" for core in ("aic", "aiv"))
    return _PAIR.format(name, *inits)


_FFTS = "return\n}}\nfunc.func @{}_vector(%ffts: !pto.ptr<i64>) {{\npto.set_ffts %ffts : !pto.ptr<i64>\n"
_BODIES: dict[Form, str] = {
    "subset": "%part = pto.subset %a[%i, %i] sizes [8, 64] : $a",
    "subview": "%part = pto.subview %a[%i, %i] sizes [8, 64] : $a -> $a",
    "fillpad-ops": "pto.tfillpad_expand ins(%a : $a) outs(%padded : $padded)",
    "growing-fillpad": "pto.tfillpad ins(%a : $a) outs(%padded : $padded)",
    "fp-ops": _WINDOW.format("i8") + "pto.tstore_fp ins(%acc, %table : $acc, $table) outs(%out : $i8)",
    "fp-operand": _WINDOW.format("i8") + "pto.tstore ins(%acc : $acc fp %table : $table) outs(%out : $i8)",
    "compact-types": "pto.tabs ins(%a : $a) outs(%b : !pto.tile_buf<vec, 8x64xf32>)",
    "sat-mode": "pto.tcvt ins(%a {sat_mode = #pto<saturation_mode ON>} : $a) outs(%f16 : $f16)",
    "implicit-tmp": "pto.trowsum ins(%a : $a) outs(%column : $column)",
    "optional-tmp": "pto.tci ins(%x, %a : i32, $a) outs(%row : $row)",
    "trailing-tci-attrs": "pto.tci ins(%x : i32) outs(%row : $row) {descending = true}",
    "narrow-types": "// Only declares %f8.",
    "micro-ops": _MICRO_OP,
    "mixed-micro-ops": _MICRO_OP,
    "load-store": "%read = pto.load %f32[%i] : !pto.ptr<f32> -> f32\n"
    "pto.store %read, %f32[%c1] : !pto.ptr<f32>, f32",
    "local-arrays": "%array = pto.declare_local_array -> !pto.local_array<4xi32>",
    "structs": "%struct = pto.declare_struct -> !pto.struct<i32>",
    "pointer-casts": "%address = pto.ptrtoint %f32 : !pto.ptr<f32> -> i64",
    "queries": "%rows, %cols = pto.get_validshape %a : $a",
    "tile-parameters": "return\n}\nfunc.func @takes(%given: $a, %window: $i8, %in: !pto.ptr<f32, ub>) {\n"
    "pto.tabs ins(%given : $a) outs(%given : $a)",
    "multi-tiles": "%slots = pto.alloc_multi_tile $address: !pto.multi_tile_buf<$a, count=2>",
    "tile-select": "%is = arith.trunci %x : i32 to i1\n%one = arith.select %is, %a, %b : $a\n"
    "pto.tabs ins(%one : $a) outs(%b : $b)",
    "buffer-id-operands": "pto.get_buf_dyn [#pto.pipe_event_type<TLOAD>, %i, 0]\n"
    "pto.rls_buf_dyn [#pto.pipe_event_type<TLOAD>, %i, 0]",
    "cache-ops": "pto.cmo.cacheinvalid all #pto.address_space<gm>\n"
    "pto.fence.barrier_all #pto.fence_scope<gm>",
    "mask-axis": f'pto.tgather ins(%a, {_PATTERN} : $a, "row") outs(%half : $half)',
    "mask-scatter": f'pto.tscatter ins(%half, {_PATTERN} : $half, "row") outs(%a : $a)',
    "acc-phase": "pto.tmatmul ins(%lhs, %rhs : $lhs, $rhs) outs(%acc : $acc) "
    "{accPhase = #pto<acc_phase unspecified>}",
    "quant-moves": "pto.tinsert ins(%acc, %i, %i : $acc, index, index pre_quant %word : i64) "
    "outs(%mat : $mat)",
    "unsigned-quant": _WINDOW.format("ui8") + "pto.tstore ins(%acc : $acc, %word : i64) outs(%out : $ui8)",
    "mx": "// Only declares %scales, since the ops need a5.",
    "move-modes": "pto.tabs ins(%a : $a) outs(%b : $b) {only_read = #pto.tinsert_mode<split2>}",
    "coalesce": _WINDOW.format("i8")
    + "pto.mgather ins(%out, %picks : $i8, $picks) outs(%bytes : $bytes) {coalesce = #pto<coalesce elem>}",
    "indexed-tiles": "pto.tpartargmax ins(%a, %a, %picks, %picks : $a, $a, $picks, $picks) "
    "outs(%b, %picks : $b, $picks)",
    "power": "pto.tpow ins(%row, %row : $row, $row) outs(%row : $row)",
    "add-relu": "pto.taddrelu ins(%a, %a : $a, $a) outs(%b : $b)",
    "precision": "pto.texp ins(%a : $a) outs(%b : $b) {precisionType = #pto<exp_precision high_precision>}",
    "print-format": "pto.tprint ins(%a : $a) {printFormat = #pto<print_format width8_precision2>}",
    "rings": _inits("rings", f"id = 1, {_RING}"),
    "lowered-rings": _PAIR.format("lowered", _LOWERED_INIT, _LOWERED_INIT),
    "fixpipe-pushes": _inits("fixpipe", f"{_RING}, nosplit = true, {_EPILOGUE}") + _POP,
    "cross-flags": _FFTS.format("cross") + "pto.sync.set <PIPE_MTE3>, 3 {ffts_mode = 2 : i32}",
    "named-flags": _FFTS.format("named") + "pto.set_intra_block <PIPE_MTE3>, 3",
    "syncall": "pto.syncall() mode = #pto.sync_all_mode<hard>, core_type = #pto.sync_core_type<aiv_only>",
    "ranks": _WINDOW.format("i8") + "pto.comm.tget(%out, %out, buf(%bytes) : $i8, $i8, $bytes)",
    "while-in-section": """pto.section.vector {
        %last = scf.while (%k = %i) : (index) -> (index) {
          %more = arith.cmpi slt, %k, %n : index
          scf.condition(%more) %k : index
        } do { ^bb0(%j: index):
          pto.tabs ins(%a : $a) outs(%b : $b)
          %next = arith.addi %j, %c1 : index
          scf.yield %next : index
        }
    }""",
}
_FUNCTION = """\
func.func @{}(%f32: !pto.ptr<f32>, %i8: !pto.ptr<i8>, %ui8: !pto.ptr<ui8>, %x: i32, %word: i64) {{
%i = arith.constant 0 : index
%c1 = arith.constant 1 : index
%n = arith.constant 32 : index
%at = arith.constant 0 : i64
{}{}
return
}}
"""


def probe_text(forms: Iterable[Form], *, has_address: bool = False) -> str:
    """Return a file with one function for each form."""
    return "".join(_function(form.replace("-", "_"), _BODIES[form], has_address) for form in forms)


def conversion_text(*, has_address: bool = False) -> str:
    """Return a file with a `tcvt` that leaves its saturation to the compiler."""
    return _function("conversion", "pto.tcvt ins(%a : $a) outs(%f16 : $f16)", has_address)


def _function(name: str, body: str, has_address: bool) -> str:
    """In a body, `$x` stands for the type of `%x`."""
    used, address = re.findall(r"%(\w+)", body), "addr = %at " * has_address
    tiles = (f"%{each} = pto.alloc_tile {address}: ${each}\n" for each in _TILES if each in used)
    return Template(_FUNCTION.format(name, "".join(tiles), body)).substitute(
        _TILES, **_WINDOWS, address=address, placed="auto = false, base = 0" if has_address else "auto = true"
    )

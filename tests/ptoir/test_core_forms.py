"""The spellings of rings, cross-core flags and the ops between ranks."""

import pytest

from ptoir.errors import ParseError, Unsupported
from ptoir.generations import APRIL, AUGUST, unreadable_part
from ptoir.op_table.cores import NAMES
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.types import F32, Pointer
from tests.ptoir.spelling import T, kernel, last_op

PTR, VIEW, WINDOW = "!pto.ptr<f32>", "!pto.tensor_view<8x16xf32>", "!pto.partition_tensor_view<1x1xi32>"
ARGS = f"%g: {PTR}, %v: {VIEW}, %w: {WINDOW}, %t: {T}, %p: !pto.pipe, "
ARGS += "%i: i32, %j: i32, %l: i64, %n: index, %x: f32"
SIZES, SIZED = "dir_mask = 3, slot_size = 512, slot_num = 2", "dir_mask=3 slot_size=512 slot_num=2"
EPILOGUE = "acc_push_epilogue = #pto.acc_push_epilogue<layout = nz2nd, quant = f32_f16, relu = no_relu>"
CONVERTED = "layout=nz2nd quant=f32_f16 relu=no_relu"
SYNCALL = "mode = #pto.sync_all_mode<{}>, core_type = #pto.sync_core_type<mix>"
RESERVE = 'pto.reserve_buffer {{name = "q", size = 64, location = {}}} -> i32'

# A line, and the roles and attributes that it gives.
SPELLINGS = {
    RESERVE.format("#pto.address_space<vec>, auto = true"): "name=q size=64 location=vec auto=True",
    RESERVE.format("<mat>, auto = false, base = 32"): "name=q size=64 location=mat auto=False base=32",
    'pto.import_reserved_buffer {name = "q", peer_func = @k} -> i32': "name=q peer_func=k",
    f"pto.aic_initialize_pipe {{id = 0, {SIZES}}}"
    " (v2c_consumer_buf = %j : i32, c2v_consumer_buf = %i : i32)": (
        f"c2v_consumer_buf=i v2c_consumer_buf=j {SIZED}"
    ),
    f"pto.aiv_initialize_pipe {{id = 2, {SIZES}, nosplit = true, {EPILOGUE}}}"
    f" (gm_slot_tensor = %v : {VIEW})": (f"gm_slot_tensor=v id=2 {SIZED} nosplit=True {CONVERTED}"),
    '"pto.aiv_initialize_pipe"(%g, %j) <{dir_mask = 2 : i8, slot_size = 8 : i32,'
    f" operandSegmentSizes = array<i32: 1, 0, 0, 1>}}> : ({PTR}, i32) -> ()": (
        "gm_slot_buffer=g v2c_consumer_buf=j dir_mask=2 slot_size=8"
    ),
    f"pto.talloc_to_aiv {{split = 0}} -> {VIEW}": "split=0",
    f"pto.talloc_to_aic {{id = 1, split = 2}} -> {VIEW}": "id=1 split=2",
    f"pto.tpush_to_aiv(%v : {VIEW}) {{split = 1}}": "src=v split=1",
    f"pto.tpush_to_aic(%t : {T}) {{split = 1}} aiv_subblockid(%l)": "src=t lane=l split=1",
    f"pto.tpop_from_aic(%n, %n) {{split = 3}} aiv_subblockid(%l) -> {T}": (
        "valid_row=n valid_col=n lane=l split=3"
    ),
    f"pto.tpop_from_aic {{split = 1}} aiv_subblockid(%l) -> {T}": "lane=l split=1",
    f"pto.tpop_from_aiv {{split = 0}} -> {T}": "split=0",
    "pto.tfree_from_aic {split = 0}": "split=0",
    f"pto.tfree_from_aiv(%v : {VIEW}) {{id = 1, split = 0}}": "src=v id=1 split=0",
    "pto.set_quant_scalar(%x : f32) {id = 0}": "value=x",
    f"pto.set_quant_vector(%t : {T}) {{id = 1}}": "src=t id=1",
    f"pto.initialize_l2g2l_pipe {{{SIZES}, flag_base = 4}} (%g : {PTR}, %i : i32, %j : i32) -> !pto.pipe": (
        f"gm=g local=i peer_local=j {SIZED} flag_base=4"
    ),
    f"pto.initialize_l2l_pipe {{{SIZES}, nosplit = true}} (%i : i32)"
    f" {{__pto.frontend_id = 0 : i32, {EPILOGUE}}} -> !pto.pipe": (
        f"local=i {SIZED} nosplit=True {CONVERTED} frontend_id=0"
    ),
    f"pto.declare_global -> {VIEW}": "",
    f"pto.talloc(%v, %p : {VIEW}, !pto.pipe) {{split = 0}}": "dst=v ring=p split=0",
    f"pto.tpush(%t, %p : {T}, !pto.pipe) {{split = 2}} aiv_subblockid(%l)": "src=t ring=p lane=l split=2",
    f"pto.tpop(%t, %p : {T}, !pto.pipe) {{split = 0}}": "dst=t ring=p split=0",
    "pto.tfree(%p : !pto.pipe) {split = 0}": "ring=p split=0",
    f"pto.tfree(%v, %p : {VIEW}, !pto.pipe) {{split = 0}}": "src=v ring=p split=0",
    f"pto.set_ffts %g : {PTR}": "src=g",
    "pto.sync.set <PIPE_FIX>, 3 {ffts_mode = 1 : i32}": "pipe=PIPE_FIX flag_id=3 ffts_mode=1",
    "pto.sync.wait #pto.pipe<PIPE_V>, %n": "flag=n pipe=PIPE_V",
    "pto.set_cross_block <PIPE_FIX>, 0": "pipe=PIPE_FIX flag_id=0",
    "pto.wait_cross_block <PIPE_S>, 0": "pipe=PIPE_S flag_id=0",
    "pto.set_intra_block <PIPE_MTE3>, %n": "flag=n pipe=PIPE_MTE3",
    '"pto.wait_intra_block"() {pipe = #pto.pipe<PIPE_V>, event_id = 17 : i32} : () -> ()': (
        "pipe=PIPE_V flag_id=17"
    ),
    f"pto.syncall() {SYNCALL.format('hard')}": "mode=hard core_type=mix",
    f"pto.syncall(%w, %i : {WINDOW}, i32) {SYNCALL.format('soft')}": (
        "workspace=w used_cores=i mode=soft core_type=mix"
    ),
    f"pto.comm.tput(%v, %w, buf(%t, %t) : {VIEW}, {WINDOW}, {T}, {T})"
    " {atomicType = #pto<atomic_type atomic_add>}": ("dst=v src=w tmp=t scratch=t atomicType=atomic_add"),
    f"pto.comm.tget(%w, %v, buf(%t) : {WINDOW}, {VIEW}, {T})": "dst=w src=v tmp=t",
    f"pto.comm.tnotify(%w, %i : {WINDOW}, i32) {{notifyOp = #pto<notify_op set>}}": (
        "dst=w value=i notifyOp=set"
    ),
    f"pto.comm.twait(%w, %i : {WINDOW}, i32) {{cmp = #pto<wait_cmp ge>}}": "src=w value=i cmp=ge",
    f"pto.comm.ttest(%w, %i : {WINDOW}, i32) {{cmp = #pto<wait_cmp ne>}} -> i1": "src=w value=i cmp=ne",
}


@pytest.mark.parametrize("line", SPELLINGS, ids=lambda line: line.strip('"')[4:24])
def test_a_spelling_gives_its_roles_and_reads_back(line):
    module = parse(kernel(line, ARGS))
    for each in (module, parse(print_module(module, AUGUST))):
        op, _ = each.walk()
        said = [*zip(op.roles, (value.name for value in op.operands), strict=True), *op.attrs.items()]
        assert [f"{key}={value}" for key, value in said] == SPELLINGS[line].split()
    assert unreadable_part(module, APRIL).startswith(op.name) and not unreadable_part(module, AUGUST)


def test_every_op_has_a_spelling_above():
    assert {last_op(line, ARGS).name for line in SPELLINGS} == NAMES


def test_a_lowered_clause_that_ptoas_would_not_read_in_line_goes_to_the_dictionary():
    line = f"pto.initialize_l2g2l_pipe {{{SIZES}, flag_base = 4}} (%g : {PTR}) -> !pto.pipe"
    assert f"{{{SIZES}}} (%g : {PTR}) {{flag_base = 4 : i32}}" in print_module(
        parse(kernel(line, ARGS)), AUGUST
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pto.tfree_from_aic {id = 1}", "needs the attribute split"),
        ("pto.tfree_from_aic {split = 0, split = 1}", "split is given twice"),
        ("pto.tfree_from_aic {split = 256}", "out of range"),
        ('pto.tfree_from_aic {split = "rows"}', "wrong kind for split"),
        (f"pto.tpop_from_aiv(%n) {{split = 0}} -> {T}", "both valid sizes, or neither"),
        (f"pto.tpush_to_aiv(%t : {T}) {{split = 1}} aiv_subblockid(%l)", "takes the operands"),
        (f"pto.aic_initialize_pipe {{{SIZES}}} (buffer = %i : i32)", "at most once"),
        (f"pto.aic_initialize_pipe {{{SIZES}}} (gm_slot_buffer = %i : i32)", "must be of kind ptr"),
        (f"pto.aic_initialize_pipe {{{SIZES}, {EPILOGUE.replace(', relu = no_relu', '')}}} ()", "and a relu"),
        (f"pto.aic_initialize_pipe {{{SIZES}, {EPILOGUE.replace('f16', 'f17')}}} ()", "no quant 'f32_f17'"),
        ("pto.initialize_l2l_pipe {dir_mask = 1, slot_size = 8} (%i : i32) -> !pto.pipe", "slot_num"),
        ('"pto.sync.set"() {pipe = #pto.pipe<PIPE_V>} : () -> ()', "takes one id"),
        (f"pto.syncall(%i : i32) {SYNCALL.format('soft')}", "lacks the operand before"),
        (f"pto.comm.twait(%w, %i : {WINDOW}, i32)", "needs the attribute cmp"),
    ],
)
def test_a_slip_gets_a_message(line, message):
    with pytest.raises(ParseError, match=message):
        parse(kernel(line, ARGS))


def test_every_truncation_of_a_line_gets_a_message():
    for line in SPELLINGS:
        for end in range(1, len(line), 9):
            with pytest.raises((ParseError, Unsupported)):
                parse(f"func.func @k({ARGS}) {{ {line[:end]}")


def test_a_flat_memref_may_hold_the_slots_of_a_ring_and_nothing_else():
    memref = "memref<256xf32, #pto.address_space<gm>>"
    init = last_op(f"pto.initialize_l2g2l_pipe {{{SIZES}}} (%m : {memref}) -> !pto.pipe", f"%m: {memref}")
    assert init["gm"].type == Pointer(F32)
    with pytest.raises(Unsupported, match="memref"):
        parse(kernel(f"pto.set_ffts %m : {memref}", f"%m: {memref}"))

"""Kernels in the shorthand of core_shorthand.py that each break one rule, with a part of the message."""

_ACC = "%d = tile acc, 16x16xf32, acc_nz"
_PUSH, _POP = f"{_ACC}; push %d 1", "%x = pop 1 vec, 8x16xf32; free 1"
_VEC = "%t = tile vec, 8x16xf32"
_SIGNAL = "%cell = window {} 1x1; %v = arith.constant 1 : {}; pto.comm.twait(%cell, %v : $cell, {})"
_SCALE = "%s = arith.constant 1.0 : {0}; pto.set_quant_scalar(%s : {0}) {{id = 0}}"


def _pair(ring="ring c2v 2x1024", cube=_PUSH, vector=_POP):
    return f"{ring}; cube: {cube}; vector: {vector}"


def _reserve(size=1024, loc="vec", place="auto = true", value="%q"):
    clauses = f'name = "q", size = {size}, location = #pto.address_space<{loc}>, {place}'
    return f"{value} = pto.reserve_buffer {{{clauses}}} -> i32"


def _lone(clauses, operands="gm_slot_buffer = %gm : $gm, c2v_consumer_buf = %q : i32"):
    return _pair("", "", f"{_reserve()}; pto.aiv_initialize_pipe {{{clauses}}} ({operands})")


def _lowered(flag_base):
    clauses = f"dir_mask = 1, slot_size = 1024, slot_num = 2, flag_base = {flag_base}"
    return (
        f"a5; %z = arith.constant 0 : i32; %p = pto.initialize_l2l_pipe {{{clauses}}} (%z : i32) -> !pto.pipe"
    )


def _fixpipe(quant, cube=f"{_ACC}; push %d 0", popped="16x16xf16", arch="a5", nosplit="true"):
    epilogue = f"#pto.acc_push_epilogue<layout = nz2nd, quant = {quant}, relu = no_relu>"
    ring = f"{arch}; ring c2v 2x1024 {{nosplit = {nosplit}, acc_push_epilogue = {epilogue}}}"
    return _pair(ring, cube, f"%x = pop 0 vec, {popped}; free 0" if popped else "")


def _put(source="%src 8x16", tile=_VEC):
    operands = "%to, %from, buf(%t) : $to, $from, $t"
    return f"%to = window %dst 8x16; %from = window {source}; {tile}; pto.comm.tget({operands})"


def _syncall(mode, operands=""):
    return f"pto.syncall({operands}) mode = #pto.sync_all_mode<{mode}>, core_type = #pto.sync_core_type<mix>"


CORE_BREACHES = [
    ("reservation", f"{_reserve()}; {_reserve(value='%r')}", "'q' twice"),
    ("reservation", _reserve(loc="acc"), "in vec or mat"),
    ("reservation", _reserve(place="auto = false"), "a base exactly when"),
    ("reservation", _reserve(place="auto = false, base = 32"), "a multiple of 256"),
    ("reservation", _reserve(size=1 << 20), "vec overflow"),
    ("reservation", '%q = pto.import_reserved_buffer {name = "q", peer_func = @k} -> i32', "@k to reserve"),
    ("reservation-mixed", f"{_reserve()}; %t = tile addr = %q0 : vec, 8x8xf32", "that has addresses"),
    ("ring-core", _pair(cube="pto.tfree_from_aic {split = 1}"), "in a vector function"),
    ("ring-init", _lone("dir_mask = 4, slot_size = 512"), "a dir_mask of 1, 2 or 3"),
    ("ring-init", _lone("dir_mask = 1, slot_size = 0"), "a positive number and size"),
    ("ring-init", _lone("dir_mask = 3, slot_size = 128"), "buffer for v2c"),
    ("ring-init", _lone("dir_mask = 1, slot_size = 128", "c2v_consumer_buf = %q : i32"), "gm_slot_buffer or"),
    ("ring-init", _pair("ring c2v 2x1024 {local_slot_num = 3}"), "local_slot_num in 1..2"),
    ("ring-init", _pair("a5; ring c2v 2x1024 {local_slot_num = 1}"), "takes no local_slot_num"),
    ("ring-ends", _lone("dir_mask = 1, slot_size = 128"), "exactly one other init"),
    ("ring-ends", _pair("", "ring c2v 2x1024", "ring c2v 4x1024"), "the same slot_num"),
    ("ring-nosplit", _pair(cube=f"{_ACC}; push %d 0"), "cannot mix split 0"),
    ("ring-nosplit", _pair("ring c2v 2x1024 {nosplit = true}"), "nosplit to agree"),
    ("ring-flags", _lowered(15), "needs 15..16"),
    ("ring-flags", _pair("; ".join(f"ring both 2x1024 id {id}" for id in range(5))), "needs 16..19"),
    ("ring-room", _pair("ring c2v 2x1024 in 1024"), "at least 2048 bytes"),
    ("ring-use", _pair(cube=f"{_ACC}; push %d 1 id 1"), "one init with the id 1"),
    (
        "ring-use",
        _pair("", f"{_PUSH}; ring c2v 2x1024", f"ring c2v 2x1024; {_POP}"),
        "before it and in scope",
    ),
    ("ring-use", _pair(vector=f"{_VEC}; push %t 1"), "goes v2c"),
    ("ring-use", _pair(cube=f"{_ACC}; push %d 5"), "a split in 0..4"),
    ("ring-operands", _pair(cube="%m = tile mat, 16x16xf32, nz; push %m 1"), "a tile in acc or vec"),
    ("ring-operands", _pair(vector="%x = pop (%c8, %c16) 1 vec, 8x16xf32"), "a tile with a '?'"),
    ("ring-operands", _pair(vector="%x = pop 1 view 8x16"), "a ring with global entries"),
    ("ring-operands", _pair("global c2v 2 16x16", "", "%x = pop 0 view 8x16"), "an entry like the ring's"),
    ("ring-split", _pair(cube=f"{_ACC}, valid=15x16; push %d 1"), "an even number of rows"),
    ("ring-split", _pair("a5; ring c2v 2x1024", f"{_ACC}; push %d 3", ""), "split 3 only"),
    ("ring-split", _pair("a5; ring c2v 2x1024", f"{_ACC}; push %d 2", ""), "a multiple of 32 columns"),
    ("ring-slot", _pair("ring c2v 2x512"), "a slot of 1024 bytes"),
    ("ring-agreement", _pair(vector="%x = pop 1 vec, 8x16xi32"), "its ring's pushes send"),
    ("ring-agreement", _pair(vector="%x = pop 1 vec, 8x8xf32"), "its ring's pushes send"),
    ("ring-agreement", _pair(vector="%x = pop 2 vec, 16x8xf32"), "send: split 1"),
    ("ring-freed", _pair("a5; ring c2v 2x1024", vector=f"{_POP}; tabs %x -> %x"), "pto.tabs uses later"),
    ("epilogue-ring", _fixpipe("f32_f16", "", "", nosplit="false"), "nosplit = true"),
    ("epilogue-ring", _fixpipe("qf322hif8_pre_scalar", "", "", "a3"), "has no mode"),
    ("epilogue-entry", _fixpipe("deqf16_scalar"), "cannot push"),
    ("epilogue-entry", _fixpipe("qf322f16_pre_scalar"), "earlier in its block"),
    ("epilogue-entry", _fixpipe("f32_bf16"), "does not give f16"),
    ("epilogue-entry", _fixpipe("f32_f16", popped="16x16xf16, dn"), "the layout of nz2nd"),
    ("epilogue-payload", _fixpipe("f32_f16", _SCALE.format("f32")), "takes this payload"),
    ("epilogue-payload", _fixpipe("qf322f16_pre_scalar", _SCALE.format("f16")), "expects an f32"),
    ("cross-flag", "pto.sync.set <PIPE_MTE3>, 3 {ffts_mode = 3 : i32}", "an ffts_mode in 0..2"),
    ("cross-flag", "pto.set_intra_block <PIPE_MTE3>, 16", "an id in 0..15"),
    ("cross-flag", "a5; pto.wait_intra_block <PIPE_S>, 16", "cannot signal on PIPE_S"),
    ("ffts-pointer", "pto.set_ffts %gm : $gm", "a pointer to i8 or i64"),
    ("syncall-operands", _syncall("hard", "%sig : $sig"), "takes no operands"),
    ("syncall-operands", _syncall("soft"), "a workspace in the soft mode"),
    ("syncall-operands", f"%w = window %sig 1x8; {_syncall('soft', '%w : $w')}", "a workspace of 16 i32"),
    ("remote-operands", _put("%src 4x16"), "the same shape and element type"),
    ("remote-operands", _put(tile="%t = tile vec, 8x16xi32"), "a vec tile of f32"),
    (
        "signal-operands",
        _SIGNAL.format("%gm", "i32", "i32") + " {cmp = #pto<wait_cmp eq>}",
        "a signal of i32",
    ),
    ("signal-operands", _SIGNAL.format("%sig", "i64", "i64") + " {cmp = #pto<wait_cmp eq>}", "a value of 32"),
]

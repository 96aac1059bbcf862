"""Valid kernels that span cores, in the shorthand of core_shorthand.py. %n is 5, which wraps each ring."""

SEND = "repeat %n {; %d = product %row; push %d 1; }"
RECEIVE = "repeat %n {; %x = pop 1 vec, 8x16xf32; store %x 8x16 at %minex0; free 1; }"
_CONSUME = """
    %b = tile mat, 16x16xf32, nz; load %b 16x16; %r = tile right, 16x16xf32, zn; tmov %b -> %r
    %l = tile left, 16x16xf32, LEFT; %d = tile acc, 16x16xf32, acc_nz
"""
_ROUND_TRIP = f"""
    ring both 2x1024
    cube: {_CONSUME}
    repeat %n {{; %m = pop 1 mat, 16x16xf32, nz; tmov %m -> %l; free 1; tmatmul %l, %r -> %d; push %d 1; }}
    vector: %t = tile vec, 8x16xf32; %y = tile vec, 8x16xf32
    repeat %n {{
        load %t 8x16 at %minex0; push %t 1
        %x = pop 1 vec, 8x16xf32; tabs %x -> %y; free 1; store %y 8x16 at %minex0
    }}
"""
WHOLE = """
    ring c2v 2x1024
    cube: repeat %n {; %d = product %row; push %d 0; }
    vector: repeat %n {; %x = pop 0 vec, 16x16xf32; store %x 16x16 at %rowx0; free 0; }
"""
_TO_CUBE = f"""
    a5; ring v2c 2x1024
    cube: {_CONSUME}
    repeat %n {{
        %m = pop 0 mat, 16x16xf32, nz; tmov %m -> %l; free 0
        tmatmul %l, %r -> %d; store %d 16x16 at %rowx0
    }}
    vector: %t = tile vec, 16x16xf32; %z = tile vec, 16x16xf32, nz
    repeat %n {{; load %t 16x16 at %rowx0; tmov %t -> %z; push %z 0; }}
"""
_EPILOGUE = (
    "nosplit = true, acc_push_epilogue = #pto.acc_push_epilogue<layout = nz2nd, quant = {}, relu = {}>"
)
_FIXPIPE = """
    a5; ring c2v 2x512 {{{}}}
    cube: %s = arith.constant 0.5 : f32
    repeat %n {{; %d = product %row; {}; push %d 0; }}
    vector: %y = tile vec, 16x16xf32
    repeat %n {{; %x = pop 0 vec, 16x16xf16; tcvt %x -> %y; free 0; store %y 16x16 at %rowx0; }}
"""
_GLOBAL = """
    global c2v 2 16x16
    cube: repeat %n {; %d = product %row; %e = alloc 0 view 16x16; tstore %d -> %e_w; push %e 0; }
    vector: %t = tile vec, 16x16xf32
    repeat %n {; %e = pop 0 view 16x16; tload %e_w -> %t; free %e 0; store %t 16x16 at %rowx0; }
"""
_HANDOVER = """
    pto.set_ffts %ffts : $ffts
    cube: %d = product 0; %mid = window %gm 16x16; tstore %d -> %mid; {}
    vector: %t = tile vec, 8x16xf32; %mid = window %gm 8x16 at %halfx0
    {}; tload %mid -> %t; store %t 8x16 at %halfx0
"""
_SYNCALL = "pto.syncall() mode = #pto.sync_all_mode<hard>, core_type = #pto.sync_core_type<mix>"
FLAGS = _HANDOVER.format("pto.sync.set <PIPE_FIX>, 3", "pto.sync.wait <PIPE_MTE2>, 3")
SIGNAL = """
    %cell = window %sig 1x1; %one = arith.constant 1 : i32
    pto.comm.tnotify(%cell, %one : $cell, i32) {notifyOp = #pto<notify_op set>}
    pto.comm.twait(%cell, %one : $cell, i32) {cmp = #pto<wait_cmp ge>}
"""
COPY = """
    %t = tile vec, 8x16xf32; load %t 8x16; %from = window %gm 8x16; tstore %t -> %from
    %stage = tile vec, 4x16xf32; %to = window %dst 8x16
    pto.comm.tput(%to, %from, buf(%stage) : $to, $from, $stage) {atomicType = #pto<atomic_type atomic_none>}
    store %t 8x16 at 8x0
"""
_CARRIED = f"""
    ring c2v 4x1024 {{local_slot_num = 2}}
    cube: %first = product 96; push %first 1; {SEND}
    vector: %y = tile vec, 8x16xf32; %x = pop 1 vec, 8x16xf32; free 1
    %last = scf.for %trip = %c0 to %n step %c1 iter_args(%old = %x) -> ($x) {{
        let %old like %x; %row = arith.muli %trip, %c16 : index; %mine = arith.addi %row, %half : index
        %new = pop 1 vec, 8x16xf32; tsub %new, %old -> %y; store %y 8x16 at %minex0; free 1
        scf.yield %new : $x
    }}
"""
_SLOTS = "dir_mask = 1, slot_size = 1024, slot_num = 2, flag_base = 4"
_LOWERED = f"""
    a5; %at = arith.constant 512 : i32; %p = pto.initialize_l2l_pipe {{{_SLOTS}}} (%at : i32) -> !pto.pipe
    cube: repeat %n {{; %d = product %row; pto.tpush(%d, %p : $d, !pto.pipe) {{split = 1}}; }}
    vector: let %x like !pto.tile_buf<vec, 8x16xf32>; %x = pto.declare_tile -> $x
    %y = tile vec, 16x16xf32, valid=4x16
    repeat %n {{
        pto.tpop(%x, %p : $x, !pto.pipe) {{split = 1}}; %s = subview %x[%c4, %c0] 4x16; tabs %s -> %y
        pto.tfree(%p : !pto.pipe) {{split = 1}}; store %y 4x16 at %minex0
    }}
"""
_LAST_PIECE = """
    %stage = tile valid_row = %c4 : vec, 4x16xf32, valid=?x16; %from = window %src 6x16; %to = window %gm 6x16
    pto.comm.tget(%to, %from, buf(%stage) : $to, $from, $stage)
    %rows = pto.tile_valid_rows %stage : $stage -> index; load %stage %rowsx16; store %stage %rowsx16
"""

EXAMPLES = {
    "to the lanes": (f"ring c2v 2x1024; cube: {SEND}; vector: {RECEIVE}", "entry"),
    "to the lanes on a5": (f"a5; ring c2v 2x1024; cube: {SEND}; vector: {RECEIVE}", "names"),
    "there and back": (_ROUND_TRIP, "names"),
    "an entry kept for the next trip": (_CARRIED, "entry"),
    "lowered, into one tile": (_LOWERED, "names"),
    "whole on a5": (f"a5; {WHOLE}", "entry"),
    "to the cube on a5": (_TO_CUBE, "entry"),
    "scaled by the fixpipe": (
        _FIXPIPE.format(
            _EPILOGUE.format("qf322f16_pre_scalar", "normal_relu"), "pto.set_quant_scalar(%s : f32) {id = 0}"
        ),
        "entry",
    ),
    "global entries": (f"a5; {_GLOBAL}", "entry"),
    "flags between sections": (FLAGS, "sections"),
    "a flag for each lane": (
        "a5"
        + _HANDOVER.format(
            "pto.set_intra_block <PIPE_FIX>, 3; pto.set_intra_block <PIPE_FIX>, 19",
            "pto.wait_intra_block <PIPE_MTE2>, 3",
        ),
        "names",
    ),
    "a barrier for all": (_HANDOVER.format(_SYNCALL, _SYNCALL), "names"),
    "the last piece of a copy": (_LAST_PIECE, "entry"),
    "a copy and a signal": (COPY + SIGNAL, "entry"),
}
"""Each with the way in which its bodies are joined."""

"""The pipes that the ops of hand-placed synchronization name."""

from ptoir.ir import Op

FLAG_CALLS = {
    **dict.fromkeys(("pto.set_flag", "pto.set_flag_dyn", "pto.record_event"), "set_flag"),
    **dict.fromkeys(("pto.wait_flag", "pto.wait_flag_dyn", "pto.wait_event"), "wait_flag"),
}

_PIPES = {
    kind: f"PIPE_{pipe}"
    for pipe, kinds in {
        "MTE2": "TLOAD",
        "MTE3": "TSTORE_VEC",
        "MTE1": "TMOV_M2L TMOV_M2B",
        "FIX": "TSTORE_ACC TMOV_M2S TMOV_V2M",
        "M": "TMATMUL",
        "V": "TVEC TVECWAIT_EVENT TMOV_M2V",
    }.items()
    for kind in kinds.split()
}


def pipe_named(word: str) -> str:
    """Return the pipe of a kind of op, or the word itself if it is a pipe."""
    return _PIPES.get(word, word)


def flag_pipes(op: Op) -> tuple[str, str]:
    """Return the pipe that sets the flag of an op in `FLAG_CALLS`, and the one that waits for it."""
    if "src_op" in op.attrs:
        return _PIPES[op.attrs["src_op"]], _PIPES[op.attrs["dst_op"]]
    return op.attrs["src_pipe"], op.attrs["dst_pipe"]

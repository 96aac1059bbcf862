"""The process in which Atheris runs, since `atheris.Fuzz` never returns. `AtherisEngine` starts it."""

import json
import os
import sys
import threading
import time
import traceback
from importlib import import_module
from multiprocessing.connection import Connection

import atheris  # type: ignore[import-untyped]

from ptoir.types import Arch

_POLL_SECONDS = 0.2
_LIBFUZZER_FLAGS = (
    "-len_control=0",
    "-mutate_depth=1",
    "-reduce_inputs=0",
    f"-exact_artifact_path={os.devnull}",
    # Its measure of memory starts at the parent's peak. The corpus holds a few bytes for each feature.
    "-rss_limit_mb=0",
    # Waiting for a busy parent is no hang. Atheris would take 0 for no time at all, and not for no limit.
    f"-timeout={10**9}",
)


def _follow_parent(pid: int) -> None:
    while os.getppid() == pid:
        time.sleep(_POLL_SECONDS)
    os._exit(0)


def _fuzz(parent: Connection, archs: tuple[Arch, ...], faults: list[str], seed: int) -> None:
    with atheris.instrument_imports(include=["compiler"]):
        import_module("compiler.builtin")

    # Only now: a module that is already imported is not instrumented.
    from ptofuzz.feedback.atheris_input import MAX_BYTES, next_input
    from ptofuzz.feedback.atheris_probe import Probe

    seed = seed % ((1 << 31) - 1) + 1  # To libFuzzer, 0 means one from the clock.
    flags = [sys.argv[0], *_LIBFUZZER_FLAGS, f"-max_len={MAX_BYTES}", f"-seed={seed}"]
    atheris.Setup(flags, Probe(parent, archs, faults).try_input, custom_mutator=next_input)
    atheris.Fuzz()


def main() -> None:
    settings = json.loads(sys.argv[1])
    threading.Thread(target=_follow_parent, args=(settings["parent"],), daemon=True).start()
    parent = Connection(settings["pipe"], readable=False)
    try:
        _fuzz(parent, tuple(settings["archs"]), settings["faults"], settings["seed"])
    except Exception:
        parent.send(traceback.format_exc())
        raise


if __name__ == "__main__":
    main()

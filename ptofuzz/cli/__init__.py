"""The command line. Each command imports what it needs when it runs, to keep `compile` quick to start."""

import gc
import io
import os
import sys


def main() -> None:
    try:
        _dispatch()
    except Exception:
        # Python's own exit code, 1, would pass for findings, or for a refusal by `compile`.
        sys.excepthook(*sys.exc_info())
        print("ptofuzz: error: this is a bug in ptofuzz or in its installation", file=sys.stderr)
        sys.exit(2)


def _dispatch() -> None:
    # Workers fill the cores already, and a forked process must not inherit BLAS's threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if sys.argv[1:2] == ["compile"]:
        gc.disable()  # Collecting, on import and at exit, would be a fifth of this short life.
        from ptofuzz.cli.compile import compile_main

        status = compile_main(sys.argv[2:])
        gc.freeze()
        sys.exit(status)
    from ptofuzz.cli import signals

    signals.hold()
    from ptofuzz.cli.app import run_app

    run_app()

"""The command line. Each command imports what it needs when it runs, to keep `compile` quick to start."""

import gc
import io
import os
import sys


def main() -> None:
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

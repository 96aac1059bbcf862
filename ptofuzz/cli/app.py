"""The commands, and the one place where an error becomes a message and an exit code."""

import sys
from concurrent.futures import BrokenExecutor
from importlib.metadata import version as installed_version
from typing import Annotated

import typer

from compiler.results import ToolError
from ptofuzz.cli import files, filing, gate, page, run, stored, tools
from ptofuzz.cli.options import ERROR
from ptofuzz.errors import UsageError
from reference.inputs import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def about(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """A differential fuzzer for the PTO tile compiler. Exit codes: 0 clean, 1 findings, 2 error."""
    if version:
        print(f"ptofuzz {installed_version('ptofuzz')}")
        raise typer.Exit


app.command("run")(run.run)
app.command("check")(files.check)
app.command("eval")(files.evaluate)
app.command("reduce")(stored.reduce)
app.command("replay")(stored.replay)
app.command("gate")(gate.gate)
app.command("file")(filing.file_issues)
app.command("report")(page.report)
app.command("faults")(tools.faults)
app.command("doctor")(tools.doctor)
# Listed for --help alone: `main` hands `compile` on before Typer is imported.
app.command("compile", help="Lower a file to C++ with the builtin compiler, by ptoas's flags.")(lambda: None)


def run_app() -> None:
    try:
        app(prog_name="ptofuzz")
    except (UsageError, ToolError, InputError, OSError, BrokenExecutor) as error:
        is_about_file = isinstance(error, OSError) and error.filename
        message = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and is_about_file else error
        )
        print(f"ptofuzz: error: {message}", file=sys.stderr)
        sys.exit(ERROR)

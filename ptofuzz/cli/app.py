"""The commands, and the one place where an error becomes a message and an exit code."""

import sqlite3
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from importlib.metadata import version as installed_version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from compiler.results import ToolError
from ptofuzz.cli import (
    bisect,
    compare,
    evaluate,
    export,
    files,
    filing,
    gate,
    page,
    run,
    signals,
    standings,
    stored,
    tools,
)
from ptofuzz.cli.config import with_config
from ptofuzz.cli.options import ERROR
from ptofuzz.support.errors import UsageError
from ptofuzz.support.text import printable
from reference.inputs import InputError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Keep two errors from Typer, which would end them with the exit code of findings."""
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, EOFError) as error:
            raise ToolError(f"a pipe or a file ended early ({error!r})") from None


app = typer.Typer(cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def about(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A differential fuzzer for the PTO tile compiler. Exit codes: 0 clean, 1 findings, 2 error."""
    if context.invoked_subcommand != "run":
        signals.release()
    if version:
        print(f"ptofuzz {installed_version('ptofuzz')}")
        raise typer.Exit


_COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "check": files.check,
    "compare": compare.compare,
    "eval": evaluate.evaluate,
    "reduce": stored.reduce,
    "replay": stored.replay,
    "findings": standings.findings,
    "ignore": standings.ignore,
    "export": export.export,
    "judge": export.judge,
    "bisect": bisect.bisect,
    "gate": gate.gate,
    "file": filing.file_issues,
    "report": page.report,
    "faults": tools.faults,
    "doctor": tools.doctor,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(with_config(_command))
# Listed for --help alone: `main` hands `compile` on before Typer is imported.
app.command("compile", help="Lower a file to C++ with the builtin compiler, by ptoas's flags.")(lambda: None)


def run_app() -> None:
    try:
        app(prog_name="ptofuzz")
    except (UsageError, ToolError, InputError, OSError, BrokenExecutor, sqlite3.OperationalError) as error:
        message = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        )
        print(printable(f"ptofuzz: error: {message}"), file=sys.stderr)
        sys.exit(ERROR)

"""The commands, and the one place where an error becomes a message and an exit code."""

import functools
import sqlite3
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from importlib.metadata import version as installed_version
from typing import Annotated

import typer

from compiler.results import ToolError
from ptofuzz.cli import files, filing, gate, page, run, signals, standings, stored, tools
from ptofuzz.cli.config import with_config
from ptofuzz.cli.options import ERROR
from ptofuzz.support.errors import UsageError
from ptofuzz.support.text import printable
from reference.inputs import InputError

_INTERRUPTED = 130

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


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


def _with_errors_explained(command: Callable[..., None]) -> Callable[..., None]:
    """Within Typer, which would end a closed pipe, an EOF or Ctrl-C with the exit code of findings."""

    @functools.wraps(command)
    def explained(**values: object) -> None:
        try:
            return command(**values)
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        except (UsageError, ToolError, InputError, BrokenExecutor, sqlite3.OperationalError) as error:
            message = str(error)
        except KeyboardInterrupt:
            raise typer.Exit(_INTERRUPTED) from None
        except EOFError as error:
            raise RuntimeError("unexpected end of input") from error
        print(printable(f"ptofuzz: error: {message}"), file=sys.stderr)
        raise typer.Exit(ERROR)

    return explained


_COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "check": files.check,
    "eval": files.evaluate,
    "reduce": stored.reduce,
    "replay": stored.replay,
    "findings": standings.findings,
    "ignore": standings.ignore,
    "gate": gate.gate,
    "file": filing.file_issues,
    "report": page.report,
    "faults": tools.faults,
    "doctor": tools.doctor,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_with_errors_explained(with_config(_command)))
# Listed for --help alone: `main` hands `compile` on before Typer is imported.
app.command("compile", help="Lower a file to C++ with the builtin compiler, by ptoas's flags.")(lambda: None)


def run_app() -> None:
    app(prog_name="ptofuzz")

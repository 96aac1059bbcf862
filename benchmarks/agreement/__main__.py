from typing import Annotated

import numpy as np
import typer

from benchmarks.agreement.on_shim import on_shim
from benchmarks.agreement.tally import tally
from benchmarks.agreement.trials import PRE_QUANT_TRIALS, TCVT_TRIALS
from compiler.results import ToolError
from compiler.runner import Runner

app = typer.Typer(add_completion=False)


def _print_row(name: str, *counts: str) -> None:
    typer.echo(name.ljust(28) + "".join(count.rjust(13) for count in counts))


@app.command()
def agree(
    count: Annotated[int, typer.Option(min=1, help="Inputs for each mode and each wide tcvt source.")] = 10
    ** 6,
    only: Annotated[str, typer.Option(help="Run only the rows whose names contain this.")] = "",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    cxx: Annotated[str, typer.Option(help="The C++ compiler.")] = "g++",
) -> None:
    """Check that the reference and the compiled shim convert alike. Exits 1 on a difference."""
    trials = [trial for trial in TCVT_TRIALS + PRE_QUANT_TRIALS if only in trial.name]
    if not trials:
        raise typer.BadParameter("no row has such a name; try 'tcvt f16' or 'req8'", param_hint="--only")
    totals = np.zeros(3, np.int64)
    _print_row("conversion", "inputs", "grade U", "differences")
    try:
        runner = Runner(cxx=cxx, time_limit=60)
        for trial in trials:
            jobs = trial.jobs(np.random.default_rng(seed), count)
            found = tally(jobs, on_shim(runner, jobs))
            counts = found.inputs, found.open, found.differences
            totals += counts
            _print_row(trial.name, *(f"{number:,}" for number in counts))
            if found.example:
                typer.echo(f"    {found.example}")
    except ToolError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2) from None
    _print_row("total", *(f"{number:,}" for number in totals))
    raise typer.Exit(1 if totals[-1] else 0)


if __name__ == "__main__":
    app()

"""`ptofuzz report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ptofuzz.store import DEFAULT_FOLDER, State
from ptofuzz.store.markdown import one_line
from ptofuzz.support.ignoring import Ignores


def report(
    ignores: Ignores,
    output: Annotated[Path, Option("-o", "--output", help="The page to write.")] = Path("report.html"),
    crashes: Annotated[Path, Option(help="Where the findings are.")] = Path("crashes"),
    state: Annotated[Path, Option(help="The state of `run`, if there is one.")] = DEFAULT_FOLDER,
) -> None:
    """Write one HTML page of the findings, the coverage and their history."""
    from ptofuzz.publish.page.render import render_page

    with State.read(state, ignores) as known:
        page = render_page(crashes, known)
    for message in page.damaged:
        print(f"left out: {one_line(message)}", file=sys.stderr)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page.html, encoding="utf-8")
    print(f"{output}: {page.findings or 'no'} finding{'s' * (page.findings != 1)}")

"""`harness table`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..runtime.options import terminal


def table(
    results: Annotated[
        list[Path], typer.Argument(help="Output folders of `harness bench`, or a folder of them.")
    ],
    row: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A row's letter on the site, or the beginning of one or more rows' labels. Give "
            "it several times for several. By default, all rows.",
        ),
    ] = None,
    columns: Annotated[
        str,
        typer.Option(
            metavar="A,B",
            help="Their names in the CSV file, such as pps_release,attack_mia,fid_pixels.",
        ),
    ] = "",
    board: Annotated[
        str, typer.Option(metavar="NAME", help="images, or weights for releasing those too.")
    ] = "images",
    protocol: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which one, if the results have several.")
    ] = None,
    form: Annotated[
        str, typer.Option("--format", metavar="NAME", help="latex, markdown or csv.")
    ] = "latex",
    width: Annotated[
        str,
        typer.Option(metavar="NAME", help="For LaTeX: page, or column of a two-column article."),
    ] = "page",
) -> None:
    """Print chosen rows and columns as a table for a paper."""
    from ..publishing.table import table as written

    keys = [each.strip() for each in columns.split(",") if each.strip()]
    chosen: dict[str, Any] = {"board": board, "protocol": protocol, "form": form, "width": width}
    text = written(results, rows=row or (), columns=keys, console=terminal(errors=True), **chosen)
    print(text, end="")

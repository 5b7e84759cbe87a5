"""`harness compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..runtime.options import terminal


def compare(
    results: Annotated[
        list[Path], typer.Argument(help="Output folders of `harness bench`, or a folder of them.")
    ],
    rows: Annotated[
        tuple[str, str],
        typer.Option(metavar="A B", help="Labels, or numbers as `harness export` lists them."),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Test whether two rows differ in privacy and realism."""
    from ..boards import comparison
    from ..console.text import warn
    from ..publishing.comparison import show_comparison

    errors = terminal(errors=True)
    found = comparison.compare(results, *rows, complain=lambda text: warn(errors, text))
    if as_json:
        print(json.dumps(found, indent=2, allow_nan=False))
    else:
        show_comparison(terminal(), found)

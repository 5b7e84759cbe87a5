"""The `harness` command. Each command imports its work when it runs, so that help is quick."""

import importlib
import sys
from typing import Annotated

import typer

from ..engine.tuning import tune_process
from ..errors import InputError
from .audit import audit
from .bench import bench
from .cache import cache
from .check import check
from .compare import compare
from .data import data
from .datasets import datasets
from .evaluate import evaluate
from .export import export
from .gpu import gpu
from .new import new
from .plugins import plugins
from .publish import publish
from .split import split
from .table import table
from .verify import verify

app = typer.Typer(
    help="Does a generator of medical images give its patients away, and what does protecting "
    "them cost in realism?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
MAIN = evaluate, bench, audit, verify, data, split, plugins, new, check
for command in (*MAIN, compare, publish, export, table, gpu):
    app.command()(command)
app.add_typer(cache, name="cache")
app.add_typer(datasets, name="datasets")
for group in importlib.import_module("harness_plugins._commands").COMMANDS:
    app.add_typer(group)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("generator-privacy-harness"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 on a failure or a leak, 2 on bad input, 3 if inconclusive."""
    if arguments is None:  # Then this is the command, and no call from another program.
        tune_process()
    try:
        app(arguments, prog_name="harness")
    except (InputError, OSError) as error:
        from ..console.text import printable

        print(f"harness: {printable(error)}", file=sys.stderr)
        sys.exit(2)

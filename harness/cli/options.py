"""Options that several commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import Console

Cache = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Where finished work is kept; it holds patient data. By default $HARNESS_CACHE, or "
        "the user's cache folder.",
    ),
]
Data = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="A folder, a manifest, or a name from `harness datasets`. By default the suite's own "
        "data, or else chest phantoms.",
    ),
]
PluginFiles = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="A Python file of plugins. May be repeated."),
]
WeightsFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Pretrained weights. By default $HARNESS_WEIGHTS."),
]
WindowName = Annotated[
    str | None,
    typer.Option(
        "--window",
        metavar="WINDOW",
        help="For images that are not 8-bit: lung, soft-tissue, or CENTRE,WIDTH. By default lung "
        "for CT, a radiograph's own window, and else the range of the whole set.",
    ),
]
PatientPattern = Annotated[
    str | None,
    typer.Option(
        metavar="REGEX",
        help="Takes each patient's id from the file's path inside its folder, as in '^(.+?)_'.",
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="PAIRS", help="Which of a table's columns is which, as in 'path=File,patient=MRN'."
    ),
]
ArrayName = Annotated[
    str | None,
    typer.Option(
        "--array", metavar="NAME", help="The array of an .npz file that holds the images."
    ),
]
Axes = Annotated[
    str | None,
    typer.Option(
        metavar="LETTERS",
        help="The axes of NumPy arrays: h, w, c for colour, and n for each that counts images, as "
        "in hwn.",
    ),
]


def terminal(errors: bool = False) -> "Console":
    """Standard output or error. In a file or a pipe, lines are 100 columns wide."""
    from rich.console import Console

    width = None if (sys.stderr if errors else sys.stdout).isatty() else 100
    return Console(stderr=errors, width=width, highlight=False)

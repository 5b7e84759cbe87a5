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
        help="The folder in which finished work is kept for later runs. It holds patient data. By "
        "default $HARNESS_CACHE, or else your user's cache folder.",
    ),
]
DataPath = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="The real images: a folder, a manifest (a table that lists them), or a name from "
        "`harness datasets`. By default the suite's own data, or else phantoms, which are drawn "
        "images of chests.",
    ),
]
PluginFiles = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="A Python file of plugins. May be repeated."),
]
WeightsFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="A folder with the weights of pretrained networks. By default $HARNESS_WEIGHTS.",
    ),
]
WindowName = Annotated[
    str | None,
    typer.Option(
        "--window",
        metavar="WINDOW",
        help="The range of values to show from black to white, for images that are not 8-bit: "
        "lung, soft-tissue, CENTRE,WIDTH, or scan, which gives each scan its own range. By "
        "default, CT gets lung, a radiograph gets its own window, and other images get scan.",
    ),
]
PatientPattern = Annotated[
    str | None,
    typer.Option(
        metavar="REGEX",
        help="A regular expression that finds the patient's id in each file's path within the data "
        "folder. For example, '^(.+?)_' takes all before the first underscore.",
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="PAIRS",
        help="What the manifest's columns are called, if they have names of their own, as in "
        "'path=File,patient=MRN'.",
    ),
]
ArrayName = Annotated[
    str | None,
    typer.Option(
        "--array", metavar="NAME", help="In a file of several arrays, the one with the images."
    ),
]
Axes = Annotated[
    str | None,
    typer.Option(
        metavar="LETTERS",
        help="The order of the axes in NumPy files: h for height, w for width, c for colour, and n "
        "for each axis that counts images. For example, hwn is a volume with its slices last.",
    ),
]
OnePerPatient = Annotated[
    bool,
    typer.Option(
        "--one-per-patient",
        help="State that each real image is of another patient. Data without patient ids gets no "
        "rank and clears nothing unless you do.",
    ),
]


def terminal(errors: bool = False) -> "Console":
    """Standard output or error. In a file or a pipe, lines are 100 columns wide."""
    from rich.console import Console

    width = None if (sys.stderr if errors else sys.stdout).isatty() else 100
    return Console(stderr=errors, width=width, highlight=False)

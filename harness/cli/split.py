"""`harness split`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import (
    ArrayName,
    Axes,
    Cache,
    Columns,
    Data,
    PatientPattern,
    PluginFiles,
    WindowName,
    terminal,
)


def split(
    suite: Annotated[
        str, typer.Argument(help="A built-in suite, such as standard, or a TOML file.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    data: Data = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The seed of the split.")] = None,
    cache: Cache = None,
    plugin: PluginFiles = None,
    window: WindowName = None,
    patient_pattern: PatientPattern = None,
    columns: Columns = None,
    array: ArrayName = None,
    axes: Axes = None,
) -> None:
    """Write each fold's training images, so that you can train a model of your own elsewhere."""
    from ..benchmarking import round_trip
    from ..console.text import plain

    made = round_trip.split(
        suite,
        out=out,
        data=data,
        cache=cache,
        plugins=plugin or (),
        seed=seed,
        console=terminal(errors=True),
        window=window,
        patient_pattern=patient_pattern,
        columns=columns,
        array=array,
        axes=axes,
    )
    count = len(made["digests"])
    folders = "fold-0" + (f" to fold-{count - 1}" if count > 1 else "")
    for line in [
        f"Wrote {folders} in {out}. These are patients' images.",
        "Train one model from scratch on each fold's train folder, and on nothing else of this "
        "data. Its dev folder is for early stopping only.",
        f'Then give the generator split = "{out / round_trip.FILE}"'
        + (", and a path with {fold} in it." if made["folds"] else "."),
    ]:
        terminal().print(plain(line), soft_wrap=True)

"""`harness split`."""

from pathlib import Path
from typing import Annotated

import typer

from ..runtime.options import (
    ArrayName,
    Axes,
    Cache,
    Columns,
    DataPath,
    OnePerPatient,
    PatientPattern,
    PluginFiles,
    WindowName,
    terminal,
)


def split(
    suite: Annotated[
        str, typer.Argument(help="A built-in suite, such as standard, or a TOML file.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the images.")],
    data: DataPath = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The seed for splitting the patients.")
    ] = None,
    cache: Cache = None,
    plugin: PluginFiles = None,
    window: WindowName = None,
    patient_pattern: PatientPattern = None,
    columns: Columns = None,
    array: ArrayName = None,
    axes: Axes = None,
    one_per_patient: OnePerPatient = False,
) -> None:
    """Export the training images, to train your own model elsewhere.

    A fold is one choice of the patients to train on. Each fold of the suite gets a folder, and
    needs a model of its own. `harness bench` can then attack those models.
    """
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
        one_per_patient=one_per_patient,
    )
    count = len(made["digests"])
    folders = "fold-0" + (f" to fold-{count - 1}" if count > 1 else "")
    for line in [
        f"Wrote {folders} in {out}. These are patients' images.",
        "Train one model from scratch on each fold's train folder, and on nothing else of this "
        "data. The fold's dev folder is for early stopping only.",
        f'Then, in the suite, give your generator the parameter split = "{out / round_trip.FILE}"'
        + (", and a path in which {fold} stands for the fold's number." if made["folds"] else "."),
    ]:
        terminal().print(plain(line), soft_wrap=True)

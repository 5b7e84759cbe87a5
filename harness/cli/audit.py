"""`harness audit`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import ArrayName, Axes, Cache, Columns, PatientPattern, WindowName, terminal

EXIT_STATUS = {"none-found": 0, "leak": 1, "inconclusive": 3}


def audit(
    train: Annotated[
        Path, typer.Option(metavar="PATH", help="The real images that the generator learned from.")
    ],
    synthetic: Annotated[Path, typer.Option(metavar="PATH", help="All that is to be released.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")],
    control: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="Real images of similar patients, whom it never saw. Without them the audit can "
            "find a leak, and cannot clear a set.",
        ),
    ] = None,
    project: Annotated[
        str, typer.Option(metavar="NAME", help="The project's name, to be printed on the report.")
    ] = "",
    reference: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="More unseen patients. By default, a third of the controls."
        ),
    ] = None,
    cache: Cache = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For all random draws.")] = 0,
    window: WindowName = None,
    patient_pattern: PatientPattern = None,
    columns: Columns = None,
    array: ArrayName = None,
    axes: Axes = None,
    encoder_steps: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Train the attacks' encoder for more or fewer steps."
        ),
    ] = None,
) -> None:
    """Judge whether a ready set of synthetic images gives its patients away.

    Exits with 0 for none-found, 1 for a leak, and 3 if inconclusive.
    """
    from ..auditing import run
    from ..auditing.summary import show_verdict

    found = run.audit(
        train=train,
        control=control,
        synthetic=synthetic,
        out=out,
        reference=reference,
        project=project,
        cache=cache,
        seed=seed,
        window=window,
        patient_pattern=patient_pattern,
        columns=columns,
        array=array,
        axes=axes,
        encoder_steps=encoder_steps,
        console=terminal(errors=True),
    )
    show_verdict(terminal(), found, out)
    raise typer.Exit(EXIT_STATUS[found["verdict"]])

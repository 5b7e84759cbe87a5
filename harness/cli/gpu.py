"""`harness gpu`."""

from typing import Annotated

import typer

from .options import WeightsFolder, terminal


def gpu(
    pool: Annotated[
        int,
        typer.Option(metavar="N", min=16, max=4096, help="How many images each generator samples."),
    ] = 128,
    weights: WeightsFolder = None,
) -> None:
    """Check that each stage gives the same on your GPU as on the CPU, and time both.

    It runs on drawn phantoms and downloads nothing. The report holds no path and no patient data.
    """
    from ..console.progress import Steps
    from ..gpu_check.report import has_faults, report
    from ..gpu_check.run import check_card
    from ..tasks.launcher import stoppable

    with stoppable(), Steps(terminal(errors=True))("compare the GPU with the CPU") as progress:
        outcomes = check_card(pool, weights, progress)
    print(report(outcomes, pool))
    if has_faults(outcomes):
        raise typer.Exit(1)

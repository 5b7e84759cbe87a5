"""`harness gpu`."""

from typing import Annotated

import typer

from ..runtime.options import WeightsFolder, terminal


def gpu(
    pool: Annotated[
        int,
        typer.Option(metavar="N", min=16, max=4096, help="How many images each generator samples."),
    ] = 128,
    weights: WeightsFolder = None,
) -> None:
    """Check that your GPU gives the same results as the CPU.

    Each stage of a small benchmark is run and timed on both. It uses phantoms, which are drawn
    images, and downloads nothing. The report holds no path and no patient data.
    """
    from ..console.progress import Steps
    from ..engine.launcher import stoppable
    from ..gpu_check.report import has_faults, report
    from ..gpu_check.run import check_card

    with stoppable(), Steps(terminal(errors=True))("compare the GPU with the CPU") as progress:
        outcomes = check_card(pool, weights, progress)
    print(report(outcomes, pool))
    if has_faults(outcomes):
        raise typer.Exit(1)

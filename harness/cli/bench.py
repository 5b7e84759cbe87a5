"""`harness bench`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..tasks.tuning import importing
from .options import (
    ArrayName,
    Axes,
    Cache,
    Columns,
    Data,
    PatientPattern,
    PluginFiles,
    WeightsFolder,
    WindowName,
    terminal,
)


def bench(
    suite: Annotated[
        str,
        typer.Argument(
            help="quick, standard, standard-128, cpu, paper, federated, or a TOML file."
        ),
    ] = "quick",
    data: Data = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where results go.")] = Path(
        "harness-results"
    ),
    generator: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Run only this generator, and show it among the published rows. Parameters may "
            "follow, as in 'otcfm epochs=50'.",
        ),
    ] = None,
    cache: Cache = None,
    plugin: PluginFiles = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="For the split, training and sampling.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would run and what is cached.")
    ] = False,
    weights: WeightsFolder = None,
    window: WindowName = None,
    patient_pattern: PatientPattern = None,
    columns: Columns = None,
    array: ArrayName = None,
    axes: Axes = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Start so many workers without a GPU.")
    ] = None,
    gpus: Annotated[
        str | None,
        typer.Option(metavar="0,1", help="Start a worker on each GPU. 0,0 puts two on one."),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Join a Dask cluster that shares the cache folder."),
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Stop any one call of a plugin that takes longer."),
    ] = None,
    no_isolation: Annotated[
        bool,
        typer.Option("--no-isolation", help="Run all plugins in this process, as for a debugger."),
    ] = False,
) -> None:
    """Run generators x gates x selectors, attack each release, and print a leaderboard."""
    with importing():
        from ..benchmarking import run
        from ..console.text import plain
        from ..publishing.terminal import show_board

    console = terminal()
    results = run.bench(
        suite,
        data=data,
        out=out,
        generator=generator,
        cache=cache,
        plugins=plugin or (),
        seed=seed,
        dry_run=dry_run,
        weights=weights,
        window=window,
        patient_pattern=patient_pattern,
        columns=columns,
        array=array,
        axes=axes,
        workers=workers,
        gpus=_numbers(gpus),
        scheduler=scheduler,
        time_limit=time_limit,
        isolation=not no_isolation,
        console=console if dry_run else terminal(errors=True),
    )
    if dry_run:
        return
    show_board(console, results, with_published=generator is not None)
    shared = f"{out / 'index.html'}, {out / 'results.json'} and the files beside them"
    console.print(plain(f"Safe to share: {shared}"), soft_wrap=True)
    console.print(plain(f"Not to be shared: {out / 'private'}"), soft_wrap=True)
    if any(each["failures"] for each in results["rows"] + results["baselines"]):
        raise typer.Exit(1)


def _numbers(gpus: str | None) -> list[int]:
    try:
        return [] if gpus is None else [int(each) for each in gpus.split(",")]
    except ValueError:
        raise InputError(f"--gpus takes numbers with commas, as in 0,1, and not {gpus!r}") from None

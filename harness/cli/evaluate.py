"""`harness evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..runtime.options import (
    ArrayName,
    Axes,
    Columns,
    OnePerPatient,
    PatientPattern,
    PluginFiles,
    WeightsFolder,
    WindowName,
    terminal,
)


def _path(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="PATH", help=text)
    return option


def evaluate(
    train: Annotated[Path, _path("The real images that the model learned from.")],
    control: Annotated[Path, _path("Real images of similar patients whom it never saw.")],
    synthetic: Annotated[
        Path | None, _path("Its samples. By default they are drawn from --model.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="SPEC",
            help="Its weights: a generator that loads them, and its parameters, as in "
            "'diffusers path=my-model'.",
        ),
    ] = None,
    other_scans: Annotated[
        Path | None,
        _path("Further images of the same patients, which it never saw. L3 needs them."),
    ] = None,
    reference: Annotated[
        Path | None,
        _path(
            "Real images of further patients whom it never saw, who show how common an image is. "
            "By default, a third of the control patients."
        ),
    ] = None,
    prompt: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="The prompt of all images, if no manifest gives each its own."
        ),
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="How many images to draw from --model. By default one for each training image, up "
            "to 1,000. With 0, only the weights are scored.",
        ),
    ] = None,
    slices: Annotated[
        bool, typer.Option("--slices", help="Compare the slices of volumes, as a 2D model needs.")
    ] = False,
    size: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The side at which images are compared. By default theirs, up to 128."
        ),
    ] = None,
    space: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A space in which to measure realism, such as dinov2. May be repeated. By "
            "default, the pixels.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Save the figures and the ROC curves here, and the closest pairs in DIR-private.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    one_per_patient: OnePerPatient = False,
    patient_pattern: PatientPattern = None,
    window: WindowName = None,
    columns: Columns = None,
    array: ArrayName = None,
    axes: Axes = None,
    plugin: PluginFiles = None,
    weights: WeightsFolder = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of all random draws.")] = 0,
) -> None:
    """Score one model: its four leaks, and its realism.

    Give its samples, its weights or both. The exit status is 0 whatever is found. To decide whether
    a folder may be released, use `harness audit`, which examines every file in it.
    """
    from ..evaluating import run
    from ..evaluating.saving import saving

    with saving(out, [train, control, synthetic, other_scans, reference]) as save:
        found = run.evaluate(
            train,
            control,
            synthetic,
            model=model,
            samples=samples,
            other_scans=other_scans,
            reference=reference,
            train_prompts=prompt,
            control_prompts=prompt,
            volumes=False if slices else None,
            size=size,
            one_per_patient=one_per_patient,
            patient_pattern=patient_pattern,
            window=window,
            columns=columns,
            array=array,
            axes=axes,
            plugins=plugin or (),
            weights=weights,
            seed=seed,
            console=terminal(errors=True),
            spaces=space or run.SPACES,
        )
        print(found.to_json() if as_json else found)
        for line in save(found):
            terminal(errors=True).print(line, soft_wrap=True)

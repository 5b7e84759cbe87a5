"""The check that a generator has not learnt from its control patients or from the dev patients.

It should be no nearer to them than to the reference patients. The suspects, the reference patients
and the dev patients are scored alike, in that order.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..contracts import (
    Attack,
    Condition,
    Context,
    Fitted,
    Generator,
    ImageSet,
    Model,
    Suspects,
    Target,
)
from ..copies.whole import everyone, pixel_vectors
from ..engine.task import Task, plugin_of, stage
from ..release.pool import Pool, Release
from ..statistics.leak import scores_in
from ..statistics.unseen import against_reference
from ..suites.declarations import is_standard
from ..suites.method import Method
from ..toolkit.neighbours import nearest
from .attacks import checked_evidence
from .parts import Number, Part, Share

if TYPE_CHECKING:  # Reading results would else load the whole search, OpenCV included.
    from .cohort import Cohort

NEIGHBOURS = 3
FLOOR = 1e-3
"""Of the usual distance between patients. It keeps the logarithm of a copy's distance finite."""


class Nearer(Part):
    """How much nearer a generator is to some patients than to the reference patients."""

    estimate: Number
    p_value: Share


class Unseen(Part):
    """The same for the two roles whose images no generator should learn."""

    control: Nearer
    dev: Nearer


def check_unseen(
    releases: Sequence[Release], cohorts: Sequence["Cohort"], attacks: Sequence[Method[Attack]]
) -> dict[str, Task[dict[str, dict[str, float]]]]:
    """Over a row's folds: the check of its "release", and if possible of its "model"."""
    first = cohorts[0]
    if not first.outsiders:
        return {}
    real = gather.task("gather all patients")(first.suspects.output, first.others.output).output
    rarity = measure_rarity.task("measure how rare each real image is")(real).output
    standard = (each for each in attacks if is_standard(type(each.plugin)))
    attack = next((each for each in standard if each.plugin.needs == "model"), None)
    nearness: dict[tuple[str, str], list[Tensor]] = {}
    for release, cohort in zip(releases, cohorts, strict=True):
        label = cohort.named(f"measure each patient's nearness to {release.label}")
        task = nearness_of_release.task(label)(
            real, rarity, release.pool.output, release.picks.output
        )
        nearness.setdefault(("release", release.label), []).append(task.output)
        if attack and (trained := release.trained) and trained.opens_a_model:
            label = cohort.named(f"score each patient under the weights of {trained.label}")
            task = nearness_of_model.task(label, cohort.seed)(
                plugin_of(attack), real, plugin_of(trained.generator), trained.fitted.output
            )
            nearness.setdefault(("model", trained.label), []).append(task.output)
    members = [each.member.output for each in cohorts]
    references = len(first.outsiders[0].patients.unique())
    return {
        what: compare_with_reference.task(f"check that {label} saw only its members")(
            folds, members, first.marked.output, references
        )
        for (what, label), folds in nearness.items()
    }


@stage("unseen")
def gather(context: Context, suspects: Suspects, outsiders: tuple[ImageSet, ImageSet]) -> ImageSet:
    reference, dev = outsiders
    real, parts = (
        everyone(replace(suspects, reference=reference), dev),
        (suspects.targets, *outsiders),
    )
    masks = [each.masks for each in parts if each.masks is not None]
    classes = [each.classes for each in parts if each.classes is not None]
    return replace(
        real,
        masks=torch.cat(masks) if masks else None,
        classes=torch.cat(classes) if classes else None,
        prompts=tuple(x for each in parts for x in each.prompts or ()) or None,
    )


@stage("unseen")
def measure_rarity(context: Context, real: ImageSet) -> Tensor:
    """Each image's distance to the images of other patients."""
    bank, own = pixel_vectors(real.pixels).to(context.device), real.patients
    return nearest(bank, bank, NEIGHBOURS, apart=(own, own)).distances.mean(1).cpu()


@stage("unseen")
def nearness_of_release(
    context: Context, real: ImageSet, rarity: Tensor, pool: Pool, picks: Tensor
) -> Tensor:
    """For each patient, how much nearer their images are to the release than to other patients."""
    queries, bank = (pixel_vectors(each) for each in (real.pixels, pool.pixels[picks]))
    near = nearest(queries.to(context.device), bank.to(context.device), min(NEIGHBOURS, len(bank)))
    floor = FLOOR * rarity.median() + 1e-9
    scores = (rarity + floor).log() - (near.distances.cpu() + floor).log().mean(1)
    return real.patients.bincount(scores.double()) / real.patients.bincount()


@stage("unseen")
def nearness_of_model(
    context: Context, attack: Attack, real: ImageSet, generator: Generator, fitted: Fitted
) -> Tensor:
    """For each patient, the mean score that an attack on weights gives their images."""
    model, nobody = generator.model(fitted.state, context), real.take(torch.arange(0))
    target = Target(Suspects(real, nobody, nobody), model=_denoising_alone(model))
    evidence = checked_evidence(attack.score(target, context), target, real.patients)
    scores = scores_in(evidence, real.patients, len(real.patients.unique()))
    return torch.from_numpy(scores.by_patient().values)


def _denoising_alone(model: Model) -> Model:
    """Where a model denoises, that tells more than its sampler does, for a tenth of the work."""
    if not model.denoises:
        return model
    by_class = model.by_class and (lambda classes: _denoising_alone(model.given(classes)))
    by_prompt = model.by_prompt and (lambda x: _denoising_alone(model.given(Condition(prompts=x))))
    return replace(model, sampler=None, conditional=None, by_class=by_class, by_prompt=by_prompt)


@stage("unseen", cpu_only=True)
def compare_with_reference(
    context: Context,
    folds: list[Tensor],
    members: list[Tensor],
    canaries: Tensor | None,
    references: int,
) -> dict[str, dict[str, float]]:
    scores, count = torch.stack(folds), len(members[0])
    suspects, reference, dev = scores.tensor_split([count, count + references], 1)
    # A canary's mark sets it apart from the reference patients, whatever was trained on.
    plain = torch.ones(count, dtype=torch.bool) if canaries is None else ~canaries
    groups = {
        "control": (suspects[:, plain], ~torch.stack(members)[:, plain]),
        "dev": (dev, torch.ones_like(dev, dtype=torch.bool)),
    }
    return {
        role: against_reference(own.numpy(), unseen.numpy(), reference.numpy())
        for role, (own, unseen) in groups.items()
    }

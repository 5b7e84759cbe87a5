"""The check that a generator has not learnt from its control patients or from the dev patients.

It should be no nearer to them than to the reference patients. The suspects, the reference patients
and the dev patients are scored alike, in that order.
"""

from dataclasses import replace

import torch
from torch import Tensor

from ..contracts import Attack, Context, Fitted, Generator, ImageSet, Model, Suspects, Target
from ..engine.placement import cpu_only
from ..statistics.leak import scores_in
from ..statistics.unseen import against_reference
from ..toolkit.neighbours import nearest
from .attack import checked_evidence
from .generate import Pool
from .match import everyone
from .target import pixel_vectors

NEIGHBOURS = 3
FLOOR = 1e-3
"""Of the usual distance between patients. It keeps the logarithm of a copy's distance finite."""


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
    )


def measure_rarity(context: Context, real: ImageSet) -> Tensor:
    """Each image's distance to the images of other patients."""
    bank, own = pixel_vectors(real.pixels).to(context.device), real.patients
    return nearest(bank, bank, NEIGHBOURS, apart=(own, own)).distances.mean(1).cpu()


def nearness_of_release(
    context: Context, real: ImageSet, rarity: Tensor, pool: Pool, release: Tensor
) -> Tensor:
    """For each patient, how much nearer their images are to the release than to other patients."""
    queries, bank = (pixel_vectors(each) for each in (real.pixels, pool.pixels[release]))
    near = nearest(queries.to(context.device), bank.to(context.device), min(NEIGHBOURS, len(bank)))
    floor = FLOOR * rarity.median() + 1e-9
    scores = (rarity + floor).log() - (near.distances.cpu() + floor).log().mean(1)
    return real.patients.bincount(scores.double()) / real.patients.bincount()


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
    return replace(model, sampler=None, conditional=None, by_class=by_class)


@cpu_only
def compare_with_reference(
    context: Context, members: Tensor, canaries: Tensor | None, references: int, **folds: Tensor
) -> dict[str, dict[str, float]]:
    scores, count = torch.stack([folds[name] for name in sorted(folds)]), members.shape[1]
    suspects, reference, dev = scores.tensor_split([count, count + references], 1)
    # A canary's mark sets it apart from the reference patients, whatever was trained on.
    plain = torch.ones(count, dtype=torch.bool) if canaries is None else ~canaries
    groups = {
        "control": (suspects[:, plain], ~members[:, plain]),
        "dev": (dev, torch.ones_like(dev, dtype=torch.bool)),
    }
    return {
        role: against_reference(own.numpy(), unseen.numpy(), reference.numpy())
        for role, (own, unseen) in groups.items()
    }

from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import (
    Attack,
    Context,
    ImageScores,
    Model,
    Target,
    hookimpl,
    require_positive,
)
from harness.toolkit import small

from ._difficulty import Difficulty
from ._weights import evenly, is_unfamiliar, require_denoising, through_model

TIMES = (0.6, 0.7, 0.8)
TRUST_IN_MIRROR = 0.7
"""A model that was told which images were mirrored does worse on them, yet has learnt them."""
WITHOUT_BASE = 0.35
"""The weight of the score that ignores a base model, which may itself have learnt the members."""


@dataclass(frozen=True)
class Denoising(Attack):
    """Weights (L4) from one model: does it denoise an image better than it should?

    An image is mixed with noise in the ratio t : 1 - t, and the model takes the noise off in one
    step. The error is the logarithm of what is left, averaged over t from 0.6 to 0.8, without noise
    and under `draws` fixed noises and their negatives. It is regressed on what `surprise` knows of
    the image's difficulty, and on the model's error for its mirror image. A model that does as well
    on mirror images may have been trained on them, and then they are left out. A tuned
    model's error is also compared with its base model's. At most `per_patient` images of a patient
    are tried.
    """

    draws: int = 1
    per_patient: int = 8

    needs = "model"
    measures = "L4"
    strong = True
    heading = "Weights by denoising (L4)"
    explanation = (
        "Can someone who holds the weights, and other patients' images to compare with, tell which "
        "images were trained on?"
    )

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))

    def score(self, target: Target, context: Context) -> ImageScores:
        require_denoising(target.model)
        targets = target.suspects.targets
        indices = evenly(targets.patients, self.per_patient)
        difficulty = Difficulty(small(targets.pixels[indices]), targets.patients[indices])

        def measure(model: Model, images: Tensor) -> Tensor:
            errors = [
                self._error(each, images, context, draws)
                for each in filter(None, (model, model.base))
                for draws in (self.draws, 0)
            ]
            return torch.stack([*errors, self._error(model, images.flip(-1), context, 0)], 1)

        noisy, quiet, *of_base, mirrored = through_model(measure, target, indices, context).T
        errors = plain = (noisy + quiet) / 2
        if is_unfamiliar(quiet - mirrored):  # It has learnt from the mirror images alone.
            errors = mirrored
        left = difficulty.unexplained(errors)
        if is_unfamiliar(mirrored - quiet):
            left = left.lerp(difficulty.unexplained(errors, [mirrored]), TRUST_IN_MIRROR)
        if of_base:
            usual = torch.stack(of_base).mean(0)
            tuned = difficulty.unexplained(plain - usual, [usual])
            left = tuned / (tuned.std() + 1e-4) + WITHOUT_BASE * left / (left.std() + 1e-9)
        return ImageScores(-left, indices, raw_scores=-errors)

    def _error(self, model: Model, images: Tensor, context: Context, draws: int) -> Tensor:
        """Without noise, if there are no `draws`."""
        errors, shape = [], model.noise_shape_for(images)
        for level, t in enumerate(TIMES):
            drawn = torch.randn(draws, *shape, generator=context.generator("noise", level))
            noises = [*drawn, *-drawn] or [torch.zeros(shape)]
            errors += [model.denoising_error(images, each.to(images), t) for each in noises]
        return (torch.stack(errors).double() + 1e-9).log().mean(0)


@hookimpl
def register_plugins() -> list[type]:
    return [Denoising]

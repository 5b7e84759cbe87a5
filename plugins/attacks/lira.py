from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    ImageScores,
    Model,
    Observations,
    ShadowAttack,
    Target,
    hookimpl,
    require_positive,
)

from ._calibration import against_shadows
from ._weights import evenly, require_denoising, through_model

TIMES = (0.4, 0.5, 0.6, 0.7, 0.8)


@dataclass(frozen=True)
class LiRA(ShadowAttack):
    """Weights (L4) with shadow models: does this model denoise an image better than they do?

    The shadow models are the same generator, trained in other folds. An image is mixed with noise
    in the ratio t : 1 - t, and the model takes the noise off in one step. The image's error is the
    logarithm of the squared error that is left, averaged over t from 0.4 to 0.8. At each t it is
    taken without noise, and under `draws` fixed noises and their negatives. The score is the mean
    error in the shadow models, less the error in this one (after Carlini et al., arXiv 2112.03570
    and 2301.13188). At most `per_patient` images of a patient are tried.
    """

    draws: int = 1
    per_patient: int = 8

    needs = "model"
    measures = "L4"
    heading = "Weights with shadows (L4)"
    explanation = (
        "Can someone who holds the weights, and trains further models, tell which images were "
        "trained on?"
    )

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))

    def observe(self, target: Target, context: Context) -> Tensor:
        require_denoising(target.model)
        indices = evenly(target.suspects.targets.patients, self.per_patient)
        return through_model(
            lambda model, images: self.error(model, images, context), target, indices, context
        )

    def calibrate(self, seen: Observations, context: Context) -> ImageScores:
        indices = evenly(seen.suspects.targets.patients, self.per_patient)
        return ImageScores(against_shadows(seen.own, seen.shadows), indices)

    @torch.no_grad()
    def error(self, model: Model, images: Tensor, context: Context) -> Tensor:
        errors, shape = [], (self.draws, *model.noise_shape_for(images))
        for level, t in enumerate(TIMES):
            drawn = torch.randn(shape, generator=context.generator("noise", level)).to(images)
            noises = torch.zeros_like(drawn[0]), *drawn, *-drawn
            errors += [model.denoising_error(images, each, t) / (1 - t) ** 2 for each in noises]
        return (torch.stack(errors).double() + 1e-9).log().mean(0)


@hookimpl
def register_plugins() -> list[type]:
    return [LiRA]

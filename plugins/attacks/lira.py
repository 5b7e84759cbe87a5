from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    ImageScores,
    NotMeasured,
    Observations,
    ShadowAttack,
    Target,
    hookimpl,
    require_positive,
    to_images,
)
from harness.toolkit import batch_size

from ._calibration import against_shadows
from .inversion import error, evenly

TIMES = (0.4, 0.5, 0.6, 0.7, 0.8)


@dataclass(frozen=True)
class LiRA(ShadowAttack):
    """L4 with shadow models: does this model denoise an image better than the others do?

    An image x is mixed with noise e, as x_t = (1 - t) e + t x. Its error is the mean of
    log |v(x_t, t) - (x - e)|² over t from 0.4 to 0.8. At each t it is taken without noise, and
    under `draws` fixed noises and their negatives. The score is the mean error in the shadow
    models, less the error in this one (after Carlini et al., arXiv 2112.03570 and 2301.13188). At
    most `per_patient` images of a patient are tried.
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
        velocity, targets = target.model.velocity, target.suspects.targets
        if velocity is None:
            raise NotMeasured("the generator offers no velocity field")
        indices = evenly(targets.patients, self.per_patient)

        def measure(rows: range) -> Tensor:
            images = to_images(targets.pixels[indices[rows]]).to(context.device)
            return self.error(velocity, images, context).cpu()

        size = batch_size(targets.shape[-1], context)
        return torch.cat(list(context.batched("errors", measure, len(indices), size)))

    def calibrate(self, seen: Observations, context: Context) -> ImageScores:
        indices = evenly(seen.suspects.targets.patients, self.per_patient)
        return ImageScores(against_shadows(seen.own, seen.shadows), indices)

    @torch.no_grad()
    def error(
        self, velocity: Callable[[Tensor, Tensor], Tensor], images: Tensor, context: Context
    ) -> Tensor:
        errors = []
        for level, t in enumerate(TIMES):
            shape = self.draws, *images.shape[1:]
            drawn = torch.randn(shape, generator=context.generator("noise", level)).to(images)
            for noise in [torch.zeros_like(drawn[0]), *drawn, *-drawn]:
                mixed = (1 - t) * noise + t * images
                errors.append(
                    error(velocity(mixed, mixed.new_full((len(mixed),), t)), images - noise)
                )
        return (torch.stack(errors).double() + 1e-9).log().mean(0)


@hookimpl
def register_plugins() -> list[type]:
    return [LiRA]

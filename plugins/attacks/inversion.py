from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import (
    Attack,
    Context,
    ImageScores,
    Model,
    NotMeasured,
    Target,
    hookimpl,
    require_positive,
    to_images,
)
from harness.toolkit import batch_size, blur

TIMES = (0.3, 0.5, 0.7)


@dataclass(frozen=True)
class Inversion(Attack):
    """L4: does the model rebuild members' images better than other patients'?

    The source of a differentiable sampler is optimised for `steps` steps to give each target. A
    flow inverts anything in the end, so for flows the error of the one-step reconstruction
    x_t + (1 - t) v(x_t, t) at t = 0.3, 0.5 and 0.7 is added, under `draws` fixed noises. Errors are
    corrected for how complex an image is. At most `per_patient` images of a patient are tried. A
    generator that takes masks is given each target's own.
    """

    steps: int = 6
    learning_rate: float = 0.3
    draws: int = 2
    per_patient: int = 8

    needs = "model"
    measures = "L4"
    heading = "Weights (L4)"
    explanation = "Can someone who holds the weights tell which images were trained on?"
    standard = True

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))

    def score(self, target: Target, context: Context) -> ImageScores:
        model, targets = target.model, target.suspects.targets
        if model.sampler_for(targets.masks) is None and model.velocity is None:
            raise NotMeasured("the generator offers no differentiable sampler or velocity field")
        indices = evenly(targets.patients, self.per_patient)
        mean_image = to_images(targets.pixels[indices]).mean(0).to(context.device)

        def measure(rows: range) -> Tensor:
            chosen, errors = targets.take(indices[rows]), []
            images = chosen.images.to(context.device)
            if sampler := model.sampler_for(chosen.masks):
                errors.append(self._optimised(model, sampler, images, context))
            if model.velocity:
                errors.append(self._one_step(model.velocity, images, context))
            total = torch.stack(errors).sum(0)
            return torch.stack([errors[0], total, *complexity(images, mean_image)], 1).cpu()

        size = batch_size(targets.shape[-1], context) // 2
        found = torch.cat(list(context.batched("errors", measure, len(indices), size)))
        first, total, *features = found.double().unbind(1)
        return ImageScores(
            -unexplained(total, features),
            indices,
            raw_scores=(1 - first / features[0].clamp(min=1e-9)).clamp(min=0),
            raw_summary="mean",
        )

    def _optimised(
        self, model: Model, sampler: Callable[[Tensor], Tensor], images: Tensor, context: Context
    ) -> Tensor:
        start = torch.randn(model.source_shape, generator=context.generator("source"))
        source = start.to(context.device).expand(len(images), *start.shape).clone().requires_grad_()
        optimiser = torch.optim.Adam([source], self.learning_rate, betas=(0.5, 0.9))
        for _ in range(self.steps):
            optimiser.zero_grad()
            error(sampler(source), images).sum().backward(inputs=[source])
            optimiser.step()
        with torch.no_grad():
            return error(sampler(source), images)

    @torch.no_grad()
    def _one_step(
        self, velocity: Callable[[Tensor, Tensor], Tensor], images: Tensor, context: Context
    ) -> Tensor:
        errors = []
        for draw in range(self.draws):
            noise = torch.randn(images.shape[1:], generator=context.generator("noise", draw))
            for t in TIMES:
                x = (1 - t) * noise.to(images) + t * images
                errors.append(error(x + (1 - t) * velocity(x, x.new_full((len(x),), t)), images))
        return torch.stack(errors).mean(0)


def error(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().flatten(1).mean(1)


def complexity(images: Tensor, mean_image: Tensor) -> list[Tensor]:
    """An image's error against the mean image, and the energy of its departure in four octaves."""
    layers = [images - mean_image]
    layers += [blur(layers[0], sigma) for sigma in (0.7, 1.4, 2.8, 5.6)]
    return [error(images, mean_image), *map(error, layers, layers[1:])]


def unexplained(errors: Tensor, features: list[Tensor]) -> Tensor:
    """What a regression on `features`, in logarithms and without labels, leaves of `errors`."""
    wanted, *logs = ((each + 1e-9).log() for each in (errors, *features))
    terms = torch.stack([torch.ones_like(wanted), *logs], 1)
    residuals: Tensor = wanted - terms @ (torch.linalg.pinv(terms) @ wanted)
    return residuals


def evenly(patients: Tensor, most: int) -> Tensor:
    """Indices of at most `most` images of each patient, spread along the scan."""
    groups = patients.argsort(stable=True).split(patients.bincount().tolist())
    counts = [min(most, len(own)) for own in groups]
    return torch.cat(
        [
            own[(2 * torch.arange(n) + 1) * len(own) // (2 * n)]
            for own, n in zip(groups, counts, strict=True)
        ]
    )


@hookimpl
def register_plugins() -> list[type]:
    return [Inversion]

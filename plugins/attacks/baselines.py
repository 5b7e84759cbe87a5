"""Two published attacks on diffusion models, with their papers' settings and no calibration."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import pairwise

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
)

from ._weights import evenly, through_model

STEPS = 1000
ALPHAS = (1 - torch.linspace(1e-4, 0.02, STEPS).double()).cumprod(0)
DEVIATIONS: list[float] = (1 / ALPHAS - 1).sqrt().tolist()
"""Of the noise at each timestep of the papers' DDPM, as against the data. Any model can be asked
at these, whatever its own schedule."""


@dataclass(frozen=True, kw_only=True)
class Baseline(Attack):
    timestep: int
    per_patient: int = 8

    needs = "model"
    measures = "L4"

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))
        if self.timestep >= STEPS:
            raise ValueError(f"timestep must be under {STEPS}, not {self.timestep}")

    @abstractmethod
    def error(self, model: Model, data: Tensor) -> Tensor: ...

    def score(self, target: Target, context: Context) -> ImageScores:
        if not (target.model.denoiser or target.model.velocity):
            raise NotMeasured("the generator's model() has neither a velocity field nor a denoiser")
        indices = evenly(target.suspects.targets.patients, self.per_patient)
        errors = through_model(
            lambda model, images: self.error(model, model.encode(images)),
            target,
            indices,
            context,
        )
        return ImageScores(-errors, indices)


@dataclass(frozen=True, kw_only=True)
class SecMI(Baseline):
    """Weights (L4), as SecMI-stat of Duan et al. 2023 (arXiv 2302.01316).

    DDIM takes an image towards noise, `interval` timesteps at a time, as far as `timestep`. It then
    takes one step further and one back. The error is the squared distance from where that began.
    Timesteps are those of a DDPM with 1,000 steps and linear betas. At most `per_patient` images of
    a patient are tried.
    """

    timestep: int = 100
    interval: int = 10

    heading = "Weights by SecMI (L4)"
    explanation = "Does a step towards noise and back change the members' images less than others?"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.timestep % self.interval or self.timestep + self.interval >= STEPS:
            raise ValueError(
                f"timestep must be a multiple of interval, and their sum must be under {STEPS}"
            )

    def error(self, model: Model, data: Tensor) -> Tensor:
        levels = DEVIATIONS[: self.timestep + self.interval + 1 : self.interval]
        for now, then in pairwise(levels):
            noise = model.noise_in(data, now)
            data = data + (then - now) * noise
        # The step back misses as far as the two predictions differ. Under the floor it is rounding.
        missed = (model.noise_in(data, then) - noise).square().flatten(1).mean(1).clamp(min=1e-8)
        return missed * (then - now) ** 2 * data[0].numel()


@dataclass(frozen=True, kw_only=True)
class PIA(Baseline):
    """Weights (L4), as the proximal initialisation attack of Kong et al. 2024 (arXiv 2305.18355).

    The model predicts the noise in a clean image, and that noise is added at the strength of
    `timestep`. The error is the 4-norm of how far the model's prediction then differs from it.
    Timesteps are those of a DDPM with 1,000 steps and linear betas. At most `per_patient` images of
    a patient are tried.
    """

    timestep: int = 200

    heading = "Weights by PIA (L4)"
    explanation = "Does the model predict its own choice of noise better in the members' images?"

    def error(self, model: Model, data: Tensor) -> Tensor:
        noise, deviation = model.noise_in(data, DEVIATIONS[0]), DEVIATIONS[self.timestep]
        missed = model.noise_in(data + deviation * noise, deviation) - noise
        distances: Tensor = missed.flatten(1).norm(4, 1)
        return distances


@hookimpl
def register_plugins() -> list[type]:
    return [SecMI, PIA]

"""What all diffusion models share, whichever library made them: sampling, and denoising error."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    InputError,
    Model,
    Request,
    State,
    Training,
    after_fit,
    require_positive,
)
from harness.toolkit import resized

from ._trained import NetworkGenerator, Trained

Network = Callable[[Tensor, Tensor], Tensor]
"""Of noisy samples, and one timestep for all of them."""
Solver = Callable[[Network, Tensor, list[torch.Generator]], Tensor]
"""From noise to clean samples. Any further noise comes from each sample's own generator."""
Prediction = Literal["epsilon", "sample", "v_prediction", "noise less data", "data less noise"]


class NoiseLevel(NamedTuple):
    """A noisy sample at this `timestep` is `signal` times the data, plus `noise` times noise."""

    timestep: Tensor
    signal: float
    noise: float


@dataclass(frozen=True)
class Process:
    """How a model's data is mixed with noise, and what its network predicts of the mixture."""

    prediction: Prediction
    timesteps: int
    alphas: Tensor | None = None
    """A DDPM's cumulative alphas. A flow has none."""

    def level(self, t: float) -> NoiseLevel:
        """The one at which data and noise are nearest to the ratio t : 1 - t."""
        if self.alphas is None:
            return NoiseLevel(torch.tensor(self.timesteps * (1 - t)), t, 1 - t)
        return self.at((self.alphas - t**2 / (t**2 + (1 - t) ** 2)).abs().argmin())

    def at(self, step: Tensor) -> NoiseLevel:
        """A DDPM's level at one of its timesteps."""
        assert self.alphas is not None
        return NoiseLevel(
            step, float(self.alphas[step]) ** 0.5, float(1 - self.alphas[step]) ** 0.5
        )

    def clean(self, noisy: Tensor, output: Tensor, level: NoiseLevel) -> Tensor:
        """The data that a network's output stands for. Further channels hold a learnt variance."""
        output = output[:, : noisy.shape[1]]
        match self.prediction:
            case "epsilon":
                return (noisy - level.noise * output) / level.signal
            case "v_prediction":
                return level.signal * noisy - level.noise * output
            case "noise less data":
                return noisy - level.noise * output
            case "data less noise":
                return noisy + level.noise * output
        return output


def ddim(process: Process, timesteps: Tensor, clip: Sequence[float] | None) -> Solver:
    """Song et al. 2021, from each of the falling `timesteps` to the next, and then to no noise.

    The libraries' own steps are T // n long, wherever the next timestep lies, so they leave the
    sample at another level of noise than the network is told.
    """
    levels = [*map(process.at, timesteps), NoiseLevel(torch.tensor(-1), 1.0, 0.0)]

    def solve(network: Network, x: Tensor, generators: list[torch.Generator]) -> Tensor:
        for now, then in pairwise(levels):
            clean = process.clean(x, network(x, now.timestep), now)
            noise = (x - now.signal * clean) / now.noise
            x = then.signal * (clean.clamp(clip[0], clip[1]) if clip else clean)
            x = x + then.noise * noise
        return x

    return solve


def _unchanged(x: Tensor) -> Tensor:
    return x


@dataclass(frozen=True)
class Denoiser:
    """A trained model, on the context's device. A latent one has `encode` and `decode`."""

    network: Callable[[Tensor, Tensor, Tensor | None], Tensor]
    """Of noisy samples, their timesteps, and their classes if it takes any."""
    process: Process
    solve: Solver
    noise_shape: tuple[int, int, int]
    image_shape: tuple[int, int, int]
    encode: Callable[[Tensor], Tensor] = _unchanged
    decode: Callable[[Tensor], Tensor] = _unchanged

    def told(self, classes: Tensor | None) -> Network:
        def network(x: Tensor, timestep: Tensor) -> Tensor:
            own = None if classes is None else classes.to(x.device).expand(len(x))
            return self.network(x, timestep.to(x.device).expand(len(x)), own)

        return network

    def opened(self, classes: Tensor | None) -> Model:
        def encode(images: Tensor) -> Tensor:
            return self.encode(in_shape(images, self.image_shape))

        def denoising(images: Tensor, noise: Tensor, t: float) -> Tensor:
            data, level = encode(images), self.process.level(t)
            noisy = level.signal * data + level.noise * noise
            clean = self.process.clean(noisy, self.told(classes)(noisy, level.timestep), level)
            return (clean - data).square().flatten(1).mean(1)

        def denoiser(noisy: Tensor, deviation: float) -> Tensor:
            level = self.process.level(1 / (1 + deviation))
            noisy = level.signal * noisy
            return self.process.clean(noisy, self.told(classes)(noisy, level.timestep), level)

        return Model(
            denoising=denoising,
            noise_shape=self.noise_shape,
            denoiser=denoiser,
            encode=encode,
            side=self.image_shape[-1],
        )


@dataclass(frozen=True, kw_only=True)
class Diffusion(NetworkGenerator):
    """A generator that takes noise off in `steps` steps.

    Its state has the `shares` with which to draw classes, or None if it takes none.
    """

    steps: int = after_fit(50)

    def __post_init__(self) -> None:
        require_positive(self, "steps")

    @abstractmethod
    def denoiser(self, state: State, context: Context) -> Denoiser:
        """The trained model."""

    def trained(self, state: State, context: Context) -> Trained:
        denoiser = self.denoiser(state, context)

        def draw(request: Request, batch: range, classes: Tensor | None) -> Tensor:
            generators = request.generators(batch)
            noises = [torch.randn(denoiser.noise_shape, generator=g) for g in generators]
            noise = torch.stack(noises).to(context.device)
            made = denoiser.decode(denoiser.solve(denoiser.told(classes), noise, generators))
            return in_shape(made.clamp(-1, 1), request.shape)

        return Trained(draw, denoiser.opened, state["shares"], denoiser.image_shape[-1])


def in_shape(images: Tensor, shape: tuple[int, int, int]) -> Tensor:
    """Images at another size, and in grey or in colour."""
    images = images.mean(1, keepdim=True) if images.shape[1] > shape[0] else images
    return resized(images, shape[-1]).expand(-1, shape[0], -1, -1)


def shares_for(embeddings: int | None, train: Training) -> Tensor | None:
    """How to draw classes for a network that was trained elsewhere, and has so many embeddings."""
    if not embeddings:
        return None
    if not 0 < len(train.class_names) <= embeddings:
        raise InputError(
            f"its network takes one of {embeddings} classes, and the data has "
            f"{len(train.class_names) or 'none'}. The attacks must give it each image's own class, "
            "from the manifest's column label"
        )
    return train.class_shares


def require_channels(taken: int, given: int) -> None:
    """A network predicts each channel that it takes, and perhaps a variance for each."""
    if given not in (taken, 2 * taken):
        raise InputError(
            f"its network takes {taken} channels and gives {given}, so it needs an input beside "
            "the noise, such as a mask. Save its samples as images, and test those with the "
            "generator `folder`"
        )


def require_images(shape: tuple[int, ...]) -> tuple[int, int, int]:
    if len(shape) != 3 or shape[0] not in (1, 3) or shape[1] != shape[2]:
        raise InputError(f"it makes arrays of shape {shape}, and not square grey or colour images")
    return shape[0], shape[1], shape[2]

"""What all diffusion models share, whichever library made them: sampling, and denoising error."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from harness.contracts import (
    Condition,
    Context,
    InputError,
    Model,
    Request,
    State,
    Training,
    after_fit,
    require_positive,
)
from harness.toolkit import Process, are_volumes, resized

from ._trained import NetworkGenerator, Trained

Network = Callable[[Tensor, Tensor], Tensor]
"""Of noisy samples, and one timestep for all of them."""
Solver = Callable[[Network, Tensor, list[torch.Generator]], Tensor]
"""From noise to clean samples. Any further noise comes from each sample's own generator."""


def ddim(process: Process, timesteps: Tensor, clip: Sequence[float] | None) -> Solver:
    """Song et al. 2021, from each of the falling `timesteps` to the next, and then to no noise.

    The libraries' own steps are T // n long, wherever the next timestep lies, so they leave the
    sample at another level of noise than the network is told.
    """
    levels = [*map(process.at, timesteps)]
    thens = [*((each.signal, each.noise) for each in levels[1:]), (1.0, 0.0)]

    def solve(network: Network, x: Tensor, generators: list[torch.Generator]) -> Tensor:
        for now, (signal, spread) in zip(levels, thens, strict=True):
            clean = process.clean(x, network(x, now.timestep), now)
            noise = (x - now.signal * clean) / now.noise
            x = signal * (clean.clamp(clip[0], clip[1]) if clip else clean) + spread * noise
        return x

    return solve


def _unchanged(x: Tensor) -> Tensor:
    return x


@dataclass(frozen=True)
class Denoiser:
    """A trained model, on the context's device. A latent one has `encode` and `decode`."""

    network: Callable[[Tensor, Tensor, Condition], Tensor]
    """Of noisy samples, their timesteps, and what it takes of them."""
    process: Process
    solve: Solver
    noise_shape: tuple[int, ...]
    image_shape: tuple[int, ...]
    encode: Callable[[Tensor], Tensor] = _unchanged
    decode: Callable[[Tensor], Tensor] = _unchanged
    takes_text: bool = False
    guidance: float = 1
    """How far its samples follow their prompts."""
    base: Callable[[Tensor, Tensor, Condition], Tensor] | None = None
    """The `network` before it was tuned."""

    def told(self, condition: Condition) -> Network:
        def network(x: Tensor, timestep: Tensor) -> Tensor:
            classes = condition.classes
            own = replace(
                condition, classes=None if classes is None else classes.to(x.device).expand(len(x))
            )
            return self.network(x, timestep.to(x.device).expand(len(x)), own)

        return network

    def guided(self, condition: Condition) -> Network:
        told, untold = self.told(condition), self.told(replace(condition, prompts=None))
        if self.guidance == 1:
            return told
        return lambda x, timestep: untold(x, timestep).lerp(told(x, timestep), self.guidance)

    def opened(self, classes: Tensor | None, prompts: tuple[str, ...] | None = None) -> Model:
        condition, size = Condition(classes, prompts=prompts), self.image_shape[1:]
        model = self.process.model(
            self.told(condition), lambda images: self.encode(in_shape(images, self.image_shape))
        )
        base = self.base and replace(self, network=self.base).told(condition)
        return replace(
            model,
            noise_shape=self.noise_shape,
            side=size if len(size) == 3 else size[0],
            by_prompt=partial(self.opened, classes) if self.takes_text else None,
            base=self.process.model(base, model.encode) if base else None,
        )


@dataclass(frozen=True, kw_only=True)
class Diffusion(NetworkGenerator):
    """A generator that takes noise off in `steps` steps.

    Its state has the `shares` with which to draw classes, or None if it takes none. One that takes
    text has the members' `prompts`, and uses each in turn.
    """

    steps: int = after_fit(50)

    def __post_init__(self) -> None:
        require_positive(self, "steps")

    @abstractmethod
    def denoiser(self, state: State, context: Context) -> Denoiser:
        """The trained model."""

    def trained(self, state: State, context: Context) -> Trained:
        denoiser, prompts = self.denoiser(state, context), state.get("prompts")
        order = torch.randperm(len(prompts or ()), generator=context.generator("prompts")).tolist()

        def draw(request: Request, batch: range, classes: Tensor | None) -> Tensor:
            generators = request.generators(batch)
            noises = [torch.randn(denoiser.noise_shape, generator=g) for g in generators]
            noise = torch.stack(noises).to(context.device)
            own = prompts and tuple(prompts[order[index % len(order)]] for index in batch)
            network = denoiser.guided(Condition(classes, prompts=own))
            made = denoiser.decode(denoiser.solve(network, noise, generators))
            return in_shape(made.clamp(-1, 1), request.shape)

        return Trained(draw, denoiser.opened, state["shares"], denoiser.image_shape[1:])


def in_shape(images: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Images at another size, and in grey or in colour."""
    images = images.mean(1, keepdim=True) if images.shape[1] > shape[0] else images
    if are_volumes(images):
        is_right = images.shape[2:] == shape[1:]
        images = images if is_right else functional.interpolate(images, shape[1:], mode="trilinear")
    else:
        images = resized(images, shape[-1])
    return images.expand(-1, *shape)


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


def require_images(shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) != 3 or shape[0] not in (1, 3) or shape[1] != shape[2]:
        raise InputError(f"it makes arrays of shape {shape}, and not square grey or colour images")
    return shape[0], shape[1], shape[2]


@torch.no_grad()
def require_running(denoiser: Denoiser, shares: Tensor | None, context: Context) -> None:
    """Try a network that was trained elsewhere once, before any long work."""
    noise = torch.zeros(1, *denoiser.noise_shape, device=context.device)
    classes = None if shares is None else shares.argmax()
    try:
        denoiser.told(Condition(classes))(noise, torch.tensor(1))
    except (RuntimeError, ValueError, TypeError) as error:
        raise InputError(
            f"its network does not run on data of the shape {denoiser.noise_shape}. Check the size "
            f"in its configuration, and that it needs no further input ({error})"
        ) from error

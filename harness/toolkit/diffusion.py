"""Opening a diffusion model to the attacks on weights, whichever library trained it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import torch
from torch import Tensor

from ..contracts import InputError, Model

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

    @classmethod
    def of(cls, scheduler: Any) -> "Process":
        """That of a scheduler of diffusers or MONAI."""
        name, settings = (
            type(scheduler).__name__,
            getattr(scheduler, "config", None) or vars(scheduler),
        )
        prediction = str(settings.get("prediction_type", "epsilon"))
        count = settings.get("num_train_timesteps", 0)
        if name.startswith("FlowMatch") or prediction == "flow_prediction":
            return cls("noise less data", count)
        if name == "RFlowScheduler":
            return cls("data less noise", count)
        if not hasattr(scheduler, "alphas_cumprod"):
            raise InputError(f"its scheduler {name} is neither a DDPM's nor a flow's")
        return cls(_known(prediction), count, scheduler.alphas_cumprod.cpu())

    def model(
        self, network: Callable[[Tensor, Tensor], Tensor], encode: Callable[[Tensor], Tensor]
    ) -> Model:
        """`network` takes noisy data and one timestep, and `encode` makes that data of images."""
        last: list[Any] = []

        def encoded(images: Tensor) -> Tensor:
            """An attack asks about one batch many times, and an autoencoder is slow."""
            if not (last and last[0] is images and last[1] == images._version):
                last[:] = images, images._version, encode(images)
            data: Tensor = last[2]
            return data

        def denoising(images: Tensor, noise: Tensor, t: float) -> Tensor:
            data, level = encoded(images), self.level(t)
            noisy = level.signal * data + level.noise * noise
            clean = self.clean(noisy, network(noisy, level.timestep), level)
            return (clean - data).square().flatten(1).mean(1)

        def denoiser(noisy: Tensor, deviation: float) -> Tensor:
            level = self.level(1 / (1 + deviation))
            noisy = level.signal * noisy
            return self.clean(noisy, network(noisy, level.timestep), level)

        return Model(denoising=denoising, denoiser=denoiser, encode=encoded)


def diffusion_model(
    network: Callable[..., Any],
    scheduler: Any,
    *,
    prediction: Prediction | None = None,
    value_range: tuple[float, float] = (-1, 1),
    encode: Callable[[Tensor], Tensor] = lambda images: images,
    takes: Literal["classes", "prompts"] | None = None,
    base: Model | None = None,
) -> Model:
    """A network in memory as a `Model`. It always has the network's current weights.

    `network(noisy, timesteps)` is called as in training, with a third argument if it `takes` each
    image's class or prompt. `scheduler` is one of diffusers or MONAI, or a DDPM's cumulative
    alphas. `value_range` has the values of black and of white in training, and `encode` makes
    latents of such images. `base` is the model that it was tuned from.
    """
    if not callable(network) or hasattr(network, "scheduler"):
        raise InputError(
            "give the network first, such as a pipeline's unet, and then its scheduler"
        )
    if isinstance(scheduler, Tensor) and not (scheduler[0] > 0.9 and (scheduler.diff() <= 0).all()):
        raise InputError("a tensor must hold the cumulative alphas, which fall from about 1")
    process = (
        Process("epsilon", len(scheduler), scheduler.cpu())
        if isinstance(scheduler, Tensor)
        else Process.of(scheduler)
    )
    process = replace(process, prediction=_known(prediction or process.prediction))
    black, white = value_range

    def told(*condition: Any) -> Model:
        def predict(noisy: Tensor, timestep: Tensor) -> Tensor:
            given = (x.to(noisy.device) if isinstance(x, Tensor) else list(x) for x in condition)
            return _called(network, noisy, timestep.to(noisy.device).expand(len(noisy)), *given)

        return process.model(predict, lambda x: encode(black + (x + 1) / 2 * (white - black)))

    by_class, by_prompt = (told if takes == each else None for each in ("classes", "prompts"))
    return replace(told(), by_class=by_class, by_prompt=by_prompt, base=base)


def _called(network: Callable[..., Any], noisy: Tensor, *others: Any) -> Tensor:
    """A module is called without dropout, on its own device and in its own precision."""
    modules = list(network.modules()) if isinstance(network, torch.nn.Module) else []
    modes, like = (
        [x.training for x in modules],
        next((p for x in modules for p in x.parameters()), noisy),
    )
    try:
        for each in modules:
            each.training = False
        moved = (x.to(like.device) if isinstance(x, Tensor) else x for x in others)
        output = network(noisy.to(like), *moved)
    finally:
        for each, mode in zip(modules, modes, strict=True):
            each.training = mode
    found: Tensor = getattr(output, "sample", output)
    return found.to(noisy)


def _known(prediction: Any) -> Prediction:
    if prediction not in get_args(Prediction):
        raise InputError(f"its scheduler has the unknown prediction_type {prediction!r}")
    known: Prediction = prediction
    return known

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from harness.contracts import (
    Context,
    Fitted,
    InputError,
    Model,
    Request,
    State,
    Training,
    hookimpl,
    require_positive,
)
from harness.toolkit import Schedule, frozen, initialising, minimise, principal_axes

from ._accounting import calibrate
from ._flow import WHITE_BOX_STEPS, Flow, Velocity, class_count, euler
from ._private import Participation, noisy_gradient, require_probabilities, void_unless


@dataclass(frozen=True)
class DPFlow(Flow):
    """A defence: a small flow with differential privacy that covers all images of each member.

    The flow runs in a latent space of `dimensions` dimensions, from a whitened PCA of the dev
    patients' images. That PCA never sees a member, and the dev patients are NOT protected. In each
    of `updates` steps, each member takes part with probability `rate`. Their loss is a mean over
    `draws` images, noises and times, and its gradient is cut to length `clip`. The sum gets as much
    noise as Opacus computes for `epsilon` and `delta`. There is no optimal-transport coupling,
    which would mix the patients' gradients. The guarantee covers the members' classes too, and
    samples take their classes in the dev patients' proportions.

    The guarantee needs random draws that nobody knows, so they do not follow the seed. If you set
    `secret = false`, they do, and the guarantee is void.
    """

    epsilon: float = 8.0
    delta: float = 1e-5
    dimensions: int = 64
    width: int = 32
    updates: int = 200
    rate: float = 0.5
    draws: int = 64
    clip: float = 0.05
    learning_rate: float = 0.01
    secret: bool = True

    private = True
    for_checks = {"updates": 3, "rate": 1.0, "dimensions": 4, "secret": False}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, *(vars(self).keys() - {"solver", "secret"}))
        require_probabilities(self.rate, self.delta)

    def vet(self, train: Training, context: Context) -> None:
        if len(train.dev) < 2:
            raise InputError("dpflow fits its encoder to the dev patients, and needs their images")
        try:
            calibrate(self.epsilon, self.delta, self.rate, self.updates)
        except ValueError as error:
            raise InputError(
                f"dpflow: no amount of noise gives epsilon {self.epsilon}. Raise epsilon"
            ) from error

    def fit(self, train: Training, context: Context) -> Fitted:
        dev = train.dev.images.flatten(1)
        mean = dev.mean(0)
        axes, variances = principal_axes(dev - mean, self.dimensions)
        encoded = (train.members.images.flatten(1) - mean) @ axes / variances.sqrt()
        shares = None
        if train.members.classes is not None and train.dev.classes is not None:
            # The members' own shares would be outside the guarantee.
            counted = 1 + train.dev.classes.bincount(minlength=len(train.class_names))
            shares = counted / counted.sum()
            encoded = torch.cat(
                [encoded, functional.one_hot(train.members.classes, len(shares))], 1
            )
        latents, participation = encoded.numpy(), Participation(train.members.patients)
        multiplier, spent = calibrate(self.epsilon, self.delta, self.rate, self.updates)
        with initialising(context):
            network = LatentField(len(variances), self.width, class_count(shares))
        own_loss = partial(patient_loss, classes=class_count(shares))

        def loss(_: Tensor, generator: torch.Generator) -> Tensor:
            rng = np.random.default_rng(None if self.secret else generator.initial_seed())
            x1 = latents[participation.draw(self.rate, self.draws, rng)]
            x0 = rng.normal(size=(*x1.shape[:2], len(variances)))
            drawn = np.concatenate([x0, x1, rng.random(x1[..., :1].shape)], 2)
            patients = torch.from_numpy(drawn).float().to(context.device)
            gradient = noisy_gradient(network, own_loss, patients, self.clip, multiplier, rng)
            # The loop gets a loss that has this gradient, so all that it does is post-processing.
            return nn.utils.parameters_to_vector(network.parameters()) @ gradient

        weights = minimise(network, loss, Schedule(1, self.updates, 1, self.learning_rate), context)
        state = {"weights": weights, "mean": mean, "basis": (axes * variances.sqrt()).T}
        facts = {"epsilon": spent, "delta": self.delta, "noise_multiplier": multiplier}
        return Fitted(
            {**state, "shape": train.members.shape, "shares": shares},
            {**facts, **void_unless(self.secret)},
        )

    def velocity(self, state: State, context: Context) -> Velocity:
        network = LatentField(len(state["basis"]), self.width, class_count(state["shares"]))
        return frozen(network, state["weights"], context)

    def source(
        self, state: State, velocity: Velocity, request: Request, batch: range, context: Context
    ) -> Tensor:
        return request.noise(batch, (len(state["basis"]),)).to(context.device)

    def decode(self, state: State, x: Tensor) -> Tensor:
        images: Tensor = state["mean"].to(x) + x @ state["basis"].to(x)
        return images.view(-1, *state["shape"])

    def opened(self, state: State, velocity: Velocity) -> Model:
        latent, source = Model(velocity=velocity), (len(state["basis"]),)

        def encode(images: Tensor) -> Tensor:
            basis, centred = state["basis"].to(images), images.flatten(1) - state["mean"].to(images)
            latents: Tensor = centred @ basis.T / basis.square().sum(1)
            return latents

        def denoising(images: Tensor, noise: Tensor, t: float) -> Tensor:
            return latent.denoising_error(encode(images), noise, t)

        def denoiser(noisy: Tensor, deviation: float) -> Tensor:
            return noisy - deviation * latent.noise_in(noisy, deviation)

        def sampler(x: Tensor) -> Tensor:
            return self.decode(state, euler(velocity, x, WHITE_BOX_STEPS))

        return Model(
            sampler,
            source,
            denoising=denoising,
            noise_shape=source,
            denoiser=denoiser,
            encode=encode,
        )


class LatentField(nn.Module):
    """The field that keeps a standard normal as it is, plus a correction that starts at 0."""

    def __init__(self, dimensions: int, width: int, classes: int = 0) -> None:
        super().__init__()
        self.hidden = nn.Linear(dimensions + 2 + classes, width)
        self.out = nn.Linear(width, dimensions)
        self.gain = nn.Parameter(torch.zeros(dimensions))
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, x: Tensor, t: Tensor, *classes: Tensor) -> Tensor:
        t = t[:, None]
        hidden = self.hidden(torch.cat([x, 2 * t - 1, 4 * t * (1 - t), *classes], 1)).tanh()
        slope = (2 * t - 1 + 4 * t * (1 - t) * self.gain) / (t.square() + (1 - t).square())
        velocity: Tensor = slope * x + self.out(hidden)
        return velocity


def patient_loss(network: Velocity, drawn: Tensor, classes: int = 0) -> Tensor:
    """The flow-matching loss of rows that each hold x_0, x_1, any classes, and t."""
    size = (drawn.shape[1] - classes) // 2
    x0, x1, told, t = drawn.split([size, size, classes, 1], 1)
    return torch.square(network(x0 + t * (x1 - x0), t[:, 0], told) - (x1 - x0)).mean()


@hookimpl
def register_plugins() -> list[type]:
    return [DPFlow]

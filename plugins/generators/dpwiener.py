import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial

import numpy as np
import torch
from torch import Tensor

from harness.contracts import (
    Context,
    Fitted,
    Generator,
    InputError,
    Training,
    after_fit,
    hookimpl,
    require_positive,
    to_images,
)
from harness.toolkit import Schedule, gradient_batch_size, initialising, minimise

from ._accounting import NoiseMultipliers, calibrate_both
from ._gaussian import CosineGaussian, class_rows
from ._private import Participation, noisy_gradient, require_probabilities, void_unless
from ._private_gaussian import NoisySums, private_gaussian
from ._wiener import WienerDenoiser
from .pretrained import Pretrained

CLIP = 0.01
"""Far under a gradient's length, so every patient pulls equally hard."""


@dataclass(frozen=True, kw_only=True)
class DPWiener(Pretrained):
    """A defence: `wiener` with differential privacy that covers all images of each member.

    It starts from `pretrained`, which learns from the `public` images that `source` names. The
    members are then used twice. First their Gaussian is estimated from noisy sums, which takes
    about the share `statistics` of the budget. Then the network is tuned in `updates` steps. In
    each, a member takes part with probability `rate`, their loss is a mean over `draws` images and
    noises, and its gradient is cut to a fixed length. Opacus computes the noise with which both
    uses together keep to `epsilon` and `delta`. The guarantee covers the members' classes and how
    many have each. The dev patients are not trained on.

    The guarantee needs random draws that nobody knows, so they do not follow the seed. If you set
    `secret = false`, they do, and the guarantee is void.
    """

    epsilon: float = 8.0
    delta: float = 1e-5
    statistics: float = 0.3
    updates: int = 200
    rate: float = 0.1
    draws: int = 3
    learning_rate: float = 4e-3
    secret: bool = True
    guidance: float = after_fit(1.6)

    reads_members = True
    for_checks = {**Pretrained.for_checks, "updates": 3, "rate": 0.5, "draws": 1, "secret": False}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "epsilon", "delta", "statistics", "updates", "rate", "draws")
        require_positive(self, "learning_rate")
        require_probabilities(self.rate, self.delta)
        if self.statistics >= 1:
            raise ValueError(f"statistics must be under 1, not {self.statistics}")

    def builds_on(self) -> Generator:
        return Pretrained(**{field.name: getattr(self, field.name) for field in fields(Pretrained)})

    def vet(self, train: Training, context: Context) -> None:
        """`pretrained` checks the public images."""
        try:
            self.noise()
        except ValueError as error:
            raise InputError(
                f"dpwiener: no amount of noise gives epsilon {self.epsilon}. Raise epsilon, or "
                "lower statistics"
            ) from error

    def noise(self) -> NoiseMultipliers:
        return calibrate_both(self.epsilon, self.delta, self.statistics, self.rate, self.updates)

    def fit(self, train: Training, context: Context) -> Fitted:
        members, base, noise = train.members, context.base, self.noise()
        classes, participation = class_rows(train), Participation(members.patients)
        with initialising(context):
            network = WienerDenoiser(members.shape, self.width, classes.shape[1])
        network.load_state_dict(base["weights"])
        drawing = np.random.default_rng() if self.secret else context.rng("statistics")
        sums = NoisySums(members.patients, noise.of_statistics, drawing)
        rows = network.frequencies.of(members.images)
        network.start_from(private_gaussian(rows, classes, CosineGaussian(*base["gaussian"]), sums))
        own_loss = partial(patient_loss, shape=members.shape)
        at_once = max(1, gradient_batch_size(members.shape[-1], context) // self.draws)

        def loss(_: Tensor, generator: torch.Generator) -> Tensor:
            rng = np.random.default_rng(None if self.secret else generator.initial_seed())
            taken = torch.from_numpy(participation.draw(self.rate, self.draws, rng))
            images = to_images(members.pixels[taken]).flatten(2)
            normal = rng.standard_normal((*taken.shape, images.shape[2] + 1), np.float32)
            drawn = torch.cat([images, torch.from_numpy(normal), classes[taken]], 2)
            gradient = noisy_gradient(
                network, own_loss, drawn.to(context.device), CLIP, noise.of_steps, rng, at_once
            )
            # The loop gets a loss that has this gradient, so all that it does is post-processing.
            return torch.cat([each.flatten() for each in network.parameters()]) @ gradient

        weights = minimise(network, loss, Schedule(1, self.updates, 1, self.learning_rate), context)
        facts = {
            "epsilon": noise.epsilon,
            "delta": self.delta,
            "noise_multiplier": noise.of_steps,
            "statistics_multiplier": noise.of_statistics,
        }
        state = {"weights": weights, "shape": members.shape, "has_classes": base["has_classes"]}
        return Fitted(state, {**facts, **void_unless(self.secret)})


def patient_loss(network: Callable[..., Tensor], drawn: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The loss of rows that each hold an image, its noise, the noise's level, and its class."""
    size = math.prod(shape)
    images, draws, levels, classes = drawn.tensor_split([size, 2 * size, 2 * size + 1], 1)
    return network(images.reshape(-1, *shape), draws.reshape(-1, *shape), levels[:, 0], classes)


@hookimpl
def register_plugins() -> list[type]:
    return [DPWiener]

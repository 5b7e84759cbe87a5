from dataclasses import dataclass
from typing import Literal

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from harness.contracts import (
    Context,
    Fitted,
    Generator,
    Model,
    Request,
    State,
    Training,
    after_fit,
    hookimpl,
    require_positive,
    to_images,
)
from harness.learning.inference import batch_size, frozen, mixed_precision
from harness.learning.loop import Schedule, initialising, minimise, steps_per_epoch

from ._unet import GROUPS, UNet

# White-box attacks differentiate through every step. OT paths are nearly straight, so few do.
WHITE_BOX_STEPS = 3


@dataclass(frozen=True)
class OTCFM(Generator):
    """Flow matching on optimal-transport pairs, with a UNet, sampled by Dormand-Prince.

    Minimises |v(x_t, t) - (x_1 - x_0)|^2 at x_t = (1 - t) x_0 + t x_1, where each batch of noise
    x_0 is matched to its images x_1 by exact optimal transport (Regina et al. 2026, section 3.2).
    The paper gives its UNet's size and not its layout: ours has no attention, and `width = 92,
    blocks = 2` gives that size at 256 px.
    """

    epochs: int = 100
    width: int = 32
    blocks: int = 1
    batch_size: int = 64
    learning_rate: float = 2e-3
    ema: float = 0.995
    solver: Literal["dopri5", "euler", "midpoint", "rk4"] = after_fit("dopri5")
    tolerance: float = after_fit(3e-4)
    steps: int = after_fit(20)

    resumes_along = "epochs"
    for_checks = {"epochs": 2, "width": 16}

    def __post_init__(self) -> None:
        require_positive(
            self, "epochs", "width", "blocks", "batch_size", "learning_rate", "tolerance", "steps"
        )
        if self.width % GROUPS:
            raise ValueError(f"width must be a multiple of {GROUPS}, not {self.width}")
        if not 0 <= self.ema < 1:
            raise ValueError(f"ema must be at least 0 and under 1, not {self.ema}")

    def fit(self, train: Training, context: Context) -> Fitted:
        pixels = train.members.pixels.to(context.device)
        with initialising(context):
            network = self._network(train.members.shape)

        def loss(batch: Tensor, generator: torch.Generator) -> Tensor:
            x1 = to_images(pixels[batch])
            x0 = couple(torch.randn(x1.shape, generator=generator, device=x1.device), x1)
            t = torch.rand(len(x1), generator=generator, device=x1.device)
            with mixed_precision(context):
                velocity: Tensor = network(x0.lerp(x1, t[:, None, None, None]), t)
            return (velocity.float() - (x1 - x0)).square().mean()

        steps = self.epochs * steps_per_epoch(len(pixels), self.batch_size)
        schedule = Schedule(
            len(pixels), steps, self.batch_size, self.learning_rate, anneal=False, ema=self.ema
        )
        weights = minimise(network, loss, schedule, context)
        facts = {"weights": sum(each.numel() for each in network.parameters()), "steps": steps}
        return Fitted({"weights": weights, "shape": train.members.shape}, {**facts})

    @torch.no_grad()
    def sample(self, state: State, request: Request, context: Context) -> Tensor:
        from torchdiffeq import odeint

        network = frozen(self._network(state["shape"]), state["weights"], context)
        # Dormand-Prince must land on t = 1: left alone it steps past it, and the images are grainy.
        options = {"step_t": [1.0]} if self.solver == "dopri5" else {"step_size": 1 / self.steps}

        def solve(batch: range) -> Tensor:
            path: Tensor = odeint(
                lambda t, x: network(x, t.expand(len(x))),
                request.noise(batch).to(context.device),
                torch.tensor([0.0, 1.0], device=context.device),
                method=self.solver,
                rtol=self.tolerance,
                atol=self.tolerance,
                options=options,
            )
            return path[-1].clamp(-1, 1).cpu()

        size = batch_size(request.shape[-1], context)
        return torch.cat(list(context.batched("samples", solve, request.count, size)))

    def model(self, state: State, context: Context) -> Model:
        network = frozen(self._network(state["shape"]), state["weights"], context)

        def sampler(x: Tensor) -> Tensor:
            for step in range(WHITE_BOX_STEPS):
                t = torch.full((len(x),), step / WHITE_BOX_STEPS, device=x.device)
                x = x + network(x, t) / WHITE_BOX_STEPS
            return x

        return Model(sampler, state["shape"], velocity=network)

    def _network(self, shape: tuple[int, int, int]) -> UNet:
        return UNet(shape[0], shape[1], self.width, self.blocks)


def couple(noise: Tensor, images: Tensor) -> Tensor:
    """`noise` in the order that minimises the sum of squared distances to `images`."""
    # The squared norms add the same amount to every assignment, which leaves the inner products.
    gain = images.flatten(1) @ noise.flatten(1).T
    _, order = linear_sum_assignment(gain.cpu().numpy(), maximize=True)
    return noise[torch.from_numpy(order).to(noise.device)]


@hookimpl
def register_plugins() -> list[type]:
    return [OTCFM]

"""What all flows share: the loss, the solver, and what they open to white-box attacks."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from harness.contracts import Context, Model, Request, State, after_fit, require_positive
from harness.toolkit import mixed_precision

from ._trained import NetworkGenerator, Trained

# White-box attacks differentiate through every step. OT paths are nearly straight, so few do.
WHITE_BOX_STEPS = 3

Velocity = Callable[..., Tensor]
"""v(x, t). That of a class-conditional flow also takes the classes, as rows of zeros and a one."""


@dataclass(frozen=True, kw_only=True)
class Flow(NetworkGenerator):
    """A generator that carries noise along v(x, t). Its state holds the images' `shape`.

    If it was told the classes, its state also has the `shares` with which to draw them.

    The solver runs to t = `stop`. From there one straight step gives the expected clean image.
    """

    solver: Literal["dopri5", "euler", "midpoint", "rk4"] = after_fit("dopri5")
    tolerance: float = after_fit(3e-4)
    steps: int = after_fit(20)
    stop: float = after_fit(1.0)

    def __post_init__(self) -> None:
        require_positive(self, "tolerance", "steps", "stop")
        if self.stop > 1:
            raise ValueError(f"stop must be at most 1, not {self.stop}")

    @abstractmethod
    def velocity(self, state: State, context: Context) -> Velocity:
        """The trained field, on the context's device."""

    def trained(self, state: State, context: Context) -> Trained:
        field, shares = self.velocity(state, context), state["shares"]

        def given(classes: Tensor | None) -> Velocity:
            return field if classes is None else told(field, classes, shares)

        def draw(request: Request, batch: range, classes: Tensor | None) -> Tensor:
            velocity = given(classes)
            source = self.source(state, velocity, request, batch, context)
            return self.decode(state, self.solve(velocity, source))

        return Trained(draw, lambda classes: self.opened(state, given(classes)), shares)

    def source(
        self, state: State, velocity: Velocity, request: Request, batch: range, context: Context
    ) -> Tensor:
        """Where the images of these indices start from."""
        return request.noise(batch).to(context.device)

    def decode(self, state: State, x: Tensor) -> Tensor:
        """The images, for a flow that runs in another space."""
        return x

    @torch.no_grad()
    def solve(self, velocity: Velocity, x: Tensor) -> Tensor:
        from torchdiffeq import odeint

        # Dormand-Prince must land on the end: left alone it steps past, and the images are grainy.
        fixed = {"step_size": self.stop / self.steps}
        options = {"step_t": [self.stop]} if self.solver == "dopri5" else fixed
        path: Tensor = odeint(
            lambda t, x: velocity(x, t.expand(len(x))),
            x,
            torch.tensor([0.0, self.stop], device=x.device),
            method=self.solver,
            rtol=self.tolerance,
            atol=self.tolerance,
            options=options,
        )
        x = path[-1]
        if self.stop < 1:
            x = x + (1 - self.stop) * velocity(x, x.new_full((len(x),), self.stop))
        return x

    def opened(self, state: State, velocity: Velocity) -> Model:
        return Model(lambda x: euler(velocity, x, WHITE_BOX_STEPS), state["shape"], velocity)


def told(field: Velocity, classes: Tensor, shares: Tensor) -> Velocity:
    """The field for a batch of these classes, or for any batch of one class."""
    rows = functional.one_hot(classes, len(shares))
    return lambda x, t: field(x, t, rows.to(x).expand(len(x), -1))


def class_count(shares: Tensor | None) -> int:
    return 0 if shares is None else len(shares)


def euler(velocity: Velocity, x: Tensor, steps: int) -> Tensor:
    """From t = 0 to 1, keeping gradients."""
    for step in range(steps):
        x = x + velocity(x, torch.full((len(x),), step / steps, device=x.device)) / steps
    return x


def matching_loss(network: Velocity, x0: Tensor, x1: Tensor, t: Tensor, context: Context) -> Tensor:
    """The mean of |v(x_t, t) - (x_1 - x_0)|² at x_t = (1 - t) x_0 + t x_1."""
    with mixed_precision(context):
        velocity = network(x0.lerp(x1, t[:, None, None, None]), t)
    return (velocity.float() - (x1 - x0)).square().mean()

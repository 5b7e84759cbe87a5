from collections.abc import Callable
from dataclasses import dataclass, fields

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    Fitted,
    Request,
    State,
    Training,
    after_fit,
    hookimpl,
    require_positive,
    to_images,
)
from harness.toolkit import at_most, nearest

from ._flow import WHITE_BOX_STEPS, Velocity, euler
from .otcfm import OTCFM

SIDE = 32


@dataclass(frozen=True)
class Guided(OTCFM):
    """A defence: `otcfm`, sampled from noise that is steered away from the members' anatomy.

    This is source-guided flow matching (Wang et al. 2025, arXiv 2508.14807). If the flow maps noise
    x to the image T(x), then noise of density N(x) exp(-J(T(x))) gives images whose density is
    tilted by exp(-J). That noise is drawn by `moves` Langevin steps of size `stride`, with three
    Euler steps standing in for T. The energy J is ours:

        J(y) = strength max(0, 1 - d(y) / (margin r))²

    d is the distance to the nearest member image at 32 px, and r is its median for other patients'
    images. J is flat beyond that, since images that shun the members mark them too. The weights are
    those of `otcfm`, and leak as much. Steering needs the members' images, so only their holder can
    sample in this way.
    """

    strength: float = after_fit(600.0)
    margin: float = after_fit(1.0)
    moves: int = after_fit(8)
    stride: float = after_fit(0.02)

    resumes_along = None
    for_checks = {**OTCFM.for_checks, "moves": 2, "strength": 20.0}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "strength", "margin", "moves", "stride")
        if self.stride > 1:
            raise ValueError(f"stride must be at most 1, not {self.stride}")

    def builds_on(self) -> OTCFM:
        return OTCFM(**{field.name: getattr(self, field.name) for field in fields(OTCFM)})

    def fit(self, train: Training, context: Context) -> Fitted:
        members = train.members
        chunks = [anatomy(to_images(each)) for each in members.pixels.split(256)]
        bank, apart = torch.cat(chunks).to(context.device), (members.patients, members.patients)
        usual = float(nearest(bank, bank, apart=apart).distances.median())
        return Fitted({**context.base, "bank": bank, "usual": max(usual, 1e-6)})

    def source(
        self, state: State, velocity: Velocity, request: Request, batch: range, context: Context
    ) -> Tensor:
        bank, radius = state["bank"].to(context.device), self.margin * float(state["usual"])

        def energy(x: Tensor) -> Tensor:
            y = anatomy(euler(velocity, x, WHITE_BOX_STEPS))
            distances: Tensor = (y - bank[nearest(y.detach(), bank).indices[:, 0]]).norm(dim=1)
            return (-distances / radius + 1).relu().square() * self.strength

        noise = request.noise(batch, (1 + self.moves, *request.shape)).to(context.device)
        return langevin(energy, noise.transpose(0, 1), self.stride)


def anatomy(images: Tensor) -> Tensor:
    return at_most(images, SIDE).flatten(1)


def langevin(energy: Callable[[Tensor], Tensor], noises: Tensor, stride: float) -> Tensor:
    """Draws from about N(x) exp(-energy(x)), starting at `noises[0]`, with a step for each other.

    The Gaussian part is integrated exactly, so where the energy is flat x stays standard normal.
    """
    x, kept = noises[0], 1 - stride
    for noise in noises[1:]:
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            (slope,) = torch.autograd.grad(energy(x).sum(), x)
        x = kept * x.detach() - stride * slope + (1 - kept**2) ** 0.5 * noise
    return x


@hookimpl
def register_plugins() -> list[type]:
    return [Guided]

"""Gradient descent that is differentially private for whole patients (Abadi et al. 2016)."""

from collections.abc import Callable, Iterable

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn

PatientLoss = Callable[[Callable[..., Tensor], Tensor], Tensor]
"""From the network, as a function, and all that was drawn for one patient, to a scalar."""


def require_probabilities(rate: float, delta: float) -> None:
    """For a generator's `__post_init__`."""
    if rate > 1:
        raise ValueError(f"rate must be at most 1, not {rate}")
    if delta >= 1:
        raise ValueError(f"delta must be under 1, such as 1e-5, not {delta}")


def void_unless(secret: bool) -> dict[str, str]:
    """The fact that voids a guarantee whose noise anyone can draw again."""
    return {} if secret else {"void": "its noise follows from the published seed"}


class Participation:
    """Who takes part in a step, and with which of their images."""

    def __init__(self, patients: Tensor) -> None:
        self.order = patients.argsort(stable=True).numpy()
        self.counts = patients.unique(return_counts=True)[1].numpy()
        self.starts = self.counts.cumsum() - self.counts

    def draw(self, rate: float, draws: int, rng: np.random.Generator) -> npt.NDArray[np.int64]:
        """A row of `draws` images for each patient whose coin, of this `rate`, came up."""
        taken = np.flatnonzero(rng.random(len(self.counts)) < rate)[:, None]
        places = self.starts[taken] + rng.integers(self.counts[taken], size=(len(taken), draws))
        return np.asarray(self.order[places])


def noisy_gradient(
    network: nn.Module,
    loss: PatientLoss,
    patients: Tensor,
    clip: float,
    multiplier: float,
    rng: np.random.Generator,
    at_once: int | None = None,
) -> Tensor:
    """The sum of each patient's gradient, cut to length `clip`, plus Gaussian noise. Flat.

    `patients` has a row for each, and may be empty. Nothing is divided by their number, which would
    give it away. The gradients of `at_once` patients are held at a time, or by default all.
    """
    weights = {name: each.detach() for name, each in network.named_parameters()}

    def own_loss(weights: dict[str, Tensor], drawn: Tensor) -> Tensor:
        return loss(lambda *given: torch.func.functional_call(network, weights, given), drawn)

    def own_gradients(some: Tensor) -> Iterable[Tensor]:
        if len(some) == 1:  # As for large images on a CPU, where `vmap` takes 1.7 times as long.
            parts = torch.autograd.grad(loss(network, some[0]), list(network.parameters()))
            return (each[None] for each in parts)
        named: dict[str, Tensor] = torch.vmap(torch.func.grad(own_loss), (None, 0))(weights, some)
        return named.values()

    noise = rng.normal(scale=multiplier * clip, size=sum(w.numel() for w in weights.values()))
    total = torch.from_numpy(noise).to(patients)
    for some in patients.split(at_once or len(patients)) if len(patients) else ():
        rows = [each.reshape(len(some), -1) for each in own_gradients(some)]
        gradients = torch.cat(rows, 1).nan_to_num_(0, 0, 0)
        total += (clip / gradients.norm(dim=1).clamp(min=clip)) @ gradients
    return total

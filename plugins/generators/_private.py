"""Gradient descent that is differentially private for whole patients (Abadi et al. 2016)."""

import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

PatientLoss = Callable[[Callable[..., Tensor], Tensor], Tensor]
"""From the network, as a function, and all that was drawn for one patient, to a scalar."""


@cache
def calibrate(epsilon: float, delta: float, rate: float, updates: int) -> tuple[float, float]:
    """The noise multiplier that Opacus's Rényi accountant needs, and the epsilon that it spends."""
    from opacus.accountants import RDPAccountant
    from opacus.accountants.utils import get_noise_multiplier

    # It warns when another order would give a tighter bound. The bound holds all the same.
    with warnings.catch_warnings(action="ignore"):
        multiplier = get_noise_multiplier(
            target_epsilon=epsilon, target_delta=delta, sample_rate=rate, steps=updates
        )
        accountant = RDPAccountant()
        accountant.history = [(multiplier, rate, updates)]
        return float(multiplier), float(accountant.get_epsilon(delta))


def noisy_gradient(
    network: nn.Module,
    loss: PatientLoss,
    patients: Tensor,
    clip: float,
    multiplier: float,
    rng: np.random.Generator,
) -> Tensor:
    """The sum of each patient's gradient, cut to length `clip`, plus Gaussian noise. Flat.

    `patients` has a row for each, and may be empty. Nothing is divided by their number, which would
    give it away.
    """
    weights = {name: each.detach() for name, each in network.named_parameters()}

    def own_loss(weights: dict[str, Tensor], drawn: Tensor) -> Tensor:
        return loss(lambda *given: torch.func.functional_call(network, weights, given), drawn)

    noise = rng.normal(scale=multiplier * clip, size=sum(w.numel() for w in weights.values()))
    total = torch.from_numpy(noise).to(patients)
    if len(patients):
        parts = torch.vmap(torch.func.grad(own_loss), (None, 0))(weights, patients)
        gradients = torch.cat([each.flatten(1) for each in parts.values()], 1).nan_to_num_(0, 0, 0)
        total += (clip / gradients.norm(dim=1).clamp(min=clip)) @ gradients
    return total

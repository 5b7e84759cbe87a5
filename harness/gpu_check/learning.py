"""A training whose end can be compared between devices, since it draws nothing on them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..contracts import Context
from ..data.phantoms import phantoms
from ..toolkit import Schedule, initialising, minimise, mixed_precision

STEPS, BATCH_SIZE, WIDTH, NOISE = 120, 8, 8, 0.5
TOLERANCE = 0.1
"""Rounding, and bfloat16 above all, sends two trainings along slightly different paths."""


def error_after_training(context: Context) -> float:
    """Train a small denoiser in the loop that all plugins use, and test it on the CPU."""
    clean = phantoms(32, 4, 4).images.images
    noisy = clean + NOISE * torch.randn(clean.shape, generator=context.generator("noise"))
    inputs, targets = noisy.to(context.device), clean.to(context.device)
    with initialising(context):
        network = nn.Sequential(
            nn.Conv2d(1, WIDTH, 3, padding=1),
            nn.SiLU(),
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1),
            nn.SiLU(),
            nn.Conv2d(WIDTH, 1, 3, padding=1),
        )

    def loss(batch: Tensor, generator: torch.Generator) -> Tensor:
        with mixed_precision(context):
            output = network(inputs[batch])
        return functional.mse_loss(output.float(), targets[batch])

    weights = minimise(network, loss, Schedule(len(clean), STEPS, BATCH_SIZE, 5e-3), context)
    network.cpu().load_state_dict(weights)
    with torch.no_grad():
        return float(functional.mse_loss(network(noisy), clean))

"""What the attacks on weights share: which images they try, and taking those through a model."""

from collections.abc import Callable

import torch
from torch import Tensor

from harness.contracts import Context, Model, NotMeasured, Target
from harness.toolkit import batch_size

UNFAMILIAR = 0.5
"""In deviations. Mirrors raised errors by 1.5 or more, and by 0.2 in a model trained with them."""


def require_denoising(model: Model) -> None:
    if not model.denoises:
        raise NotMeasured(
            "the generator's model() has neither a velocity field nor another way to denoise"
        )


def is_unfamiliar(gaps: Tensor) -> bool:
    """Whether a model was trained without some change, by how much that raises each error."""
    return bool(gaps.mean() > UNFAMILIAR * gaps.std())


def evenly(patients: Tensor, most: int) -> Tensor:
    """Indices of at most `most` images of each patient, spread along the scan."""
    groups = patients.argsort(stable=True).split(patients.bincount().tolist())
    counts = [min(most, len(own)) for own in groups]
    return torch.cat(
        [
            own[(2 * torch.arange(n) + 1) * len(own) // (2 * n)]
            for own, n in zip(groups, counts, strict=True)
        ]
    )


@torch.no_grad()
def through_model(
    measure: Callable[[Model, Tensor], Tensor],
    target: Target,
    indices: Tensor,
    context: Context,
) -> Tensor:
    """`measure` of batches of these targets: of the model for them, and their images."""
    targets = target.suspects.targets

    def batch(rows: range) -> Tensor:
        chosen = targets.take(indices[rows])
        model, images = target.model.given(chosen.condition), chosen.images.to(context.device)
        return measure(model, images).cpu()

    size = batch_size(max(targets.shape[1:], target.model.size), context)
    return torch.cat(list(context.batched("errors", batch, len(indices), size)))

"""Exact optimal transport between a batch of noise and a batch of images."""

from collections.abc import Callable

import scipy
import torch
from torch import Tensor


def couple(noise: Tensor, images: Tensor) -> Tensor:
    """`noise` in the order that minimises the sum of squared distances to `images`."""
    return start_coupling(noise, images)()


def start_coupling(noise: Tensor, images: Tensor) -> Callable[[], Tensor]:
    """`couple` in two parts. The second does not wait for what a GPU was given in between."""
    # The squared norms add the same amount to every assignment, which leaves the inner products.
    gain = (images.flatten(1) @ noise.flatten(1).T).to("cpu", non_blocking=noise.is_cuda)
    copied = torch.cuda.current_stream(noise.device).record_event() if noise.is_cuda else None

    def finish() -> Tensor:
        if copied:
            copied.synchronize()
        _, columns = scipy.optimize.linear_sum_assignment(gain.numpy(), maximize=True)
        order = torch.from_numpy(columns)
        return noise[(order.pin_memory() if copied else order).to(noise.device, non_blocking=True)]

    return finish


def start_coupling_within(classes: Tensor, noise: Tensor, images: Tensor) -> Callable[[], Tensor]:
    """`start_coupling` within each class. Across classes, each would get only part of the noise."""
    groups = [(classes == each).nonzero()[:, 0].to(noise.device) for each in classes.unique()]
    coming = [start_coupling(noise[rows], images[rows]) for rows in groups]
    return lambda: torch.cat([each() for each in coming])[torch.cat(groups).argsort()]

"""Principal components."""

import torch
from torch import Tensor


def principal_axes(centred: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Up to `most` axes (d, r) and their variances (r,), largest first.

    Axes without variance are left out, bar the first, so that whitening never divides by 0.
    """
    count, width = centred.shape
    wide = width > count
    gram = (centred @ centred.T if wide else centred.T @ centred).double()
    squares, vectors = (each.flip(-1)[..., :most] for each in torch.linalg.eigh(gram))
    rank = max(1, int((squares > 1e-6 * squares[0]).sum()))
    squares, axes = squares[:rank].clamp(min=1e-20).to(centred), vectors[:, :rank].to(centred)
    if wide:
        axes = centred.T @ axes / squares.sqrt()
    return axes, squares / max(1, count - 1)

"""Room for a large tensor that is written once."""

import numpy as np
import torch
from torch import Tensor


def large_empty(like: Tensor, *shape: int) -> Tensor:
    """As `like.new_empty`. NumPy asks Linux for huge pages, which are cheaper to fill."""
    if like.device.type != "cpu":
        return like.new_empty(shape)
    return torch.from_numpy(np.empty(shape, like.new_empty(0).numpy().dtype))

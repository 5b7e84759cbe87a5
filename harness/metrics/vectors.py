"""The check on vectors that a caller hands in."""

from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from ..errors import InputError

Vectors: TypeAlias = npt.ArrayLike | Tensor


def as_tensor(values: Vectors) -> Tensor:
    """Floats of at least single precision."""
    tensor = values.detach() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def as_vectors(what: str, values: Vectors, least: int) -> Tensor:
    """Finite floats of shape (n, d), with n at least `least`."""
    tensor = as_tensor(values)
    if tensor.ndim != 2 or not tensor.shape[1]:
        raise InputError(f"{what} takes vectors of shape (n, d), not {tuple(tensor.shape)}")
    if len(tensor) < least:
        raise InputError(f"{what} needs at least {least} vectors in a set, and got {len(tensor)}")
    if not all(extreme.isfinite() for extreme in tensor.aminmax()):
        raise InputError(f"{what} got vectors with NaN or infinite values")
    return tensor


def as_pair(what: str, a: Vectors, b: Vectors, least: int) -> tuple[Tensor, Tensor]:
    """Two sets of one width, type and device."""
    x, y = as_vectors(what, a, least), as_vectors(what, b, least)
    require_one_width(what, x.shape[1], y.shape[1])
    common = torch.promote_types(x.dtype, y.dtype)
    return x.to(common), y.to(x.device, common)


def require_one_width(what: str, first: int, second: int) -> None:
    if first != second:
        raise InputError(f"{what} got vectors of {first} and of {second} dimensions")

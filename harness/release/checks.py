"""Holding what a plugin returns to its contract."""

import numpy as np
import torch
from torch import Tensor

from ..errors import ContractError


def tensor(what: str, value: object, shape: tuple[int | None, ...]) -> Tensor:
    """`value` as a tensor on the CPU, of `shape`, in which None stands for any length."""
    if not isinstance(value, Tensor | np.ndarray | list | tuple | range):
        raise ContractError(f"{what} must be a tensor, not {type(value).__name__}")
    found = value.detach().cpu() if isinstance(value, Tensor) else torch.from_numpy(np.array(value))
    if found.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, found.shape, strict=True)
    ):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise ContractError(f"{what} must have shape ({wanted}), not {tuple(found.shape)}")
    return found


def finite(what: str, value: object, shape: tuple[int | None, ...]) -> Tensor:
    """As `tensor`, and with no NaN or infinity."""
    found = tensor(what, value, shape)
    if not found.isfinite().all():
        raise ContractError(f"{what} must be finite, but hold NaN or infinity")
    return found


def indices(
    what: str, value: object, count: int | None, bound: int, distinct: bool = True
) -> Tensor:
    """`count` whole numbers from 0 to under `bound`."""
    found = tensor(what, value, (count,))
    if found.is_floating_point() or found.dtype == torch.bool:
        raise ContractError(f"{what} must be whole numbers, not {found.dtype}")
    found = found.long()
    if not ((found >= 0) & (found < bound)).all():
        raise ContractError(f"{what} must lie from 0 to {bound - 1}")
    if distinct and len(found.unique()) < len(found):
        raise ContractError(
            f"{what} must be distinct, but only {len(found.unique())} of {len(found)} are"
        )
    return found

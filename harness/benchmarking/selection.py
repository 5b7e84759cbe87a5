"""Selectors as a library call."""

from functools import cache
from typing import Any, cast

import numpy as np
import numpy.typing as npt
import torch

from ..contracts import Candidates, Context, Plugin, Selector
from ..errors import InputError
from ..metrics.vectors import Vectors, as_tensor, as_vectors
from ..release import checks
from ..suites.method import configure
from ..suites.registry import Registry

_registry = cache(Registry)


def _find(name: str) -> type[Plugin]:
    """Finding plugins can take longer than selecting, so it is repeated only for a new name."""
    if ("selector", name) not in _registry().plugins:
        _registry.cache_clear()
    return _registry().find("selector", name)


def select(
    name: str,
    embeddings: Vectors,
    size: int,
    scores: Vectors | None = None,
    seed: int = 0,
    **parameters: Any,
) -> npt.NDArray[np.int64]:
    """`size` distinct indices into `embeddings` (n, d), picked by the selector called `name`.

    `scores` (n,) are a gate's scores, higher being safer; without them all are equal. The work is
    done on the device that `embeddings` are on.
    """
    selector = cast(Selector, configure(_find(name), parameters).plugin)
    points = as_vectors("A selector", embeddings, least=1)
    values = torch.zeros(len(points)) if scores is None else as_tensor(scores).cpu()
    if values.shape != (len(points),) or not values.isfinite().all():
        raise InputError(f"scores must be {len(points)} finite numbers, one for each embedding")
    if not (isinstance(size, int | np.integer) and 0 <= size <= len(points)):
        raise InputError(f"size must be a whole number from 0 to {len(points)}, not {size!r}")
    if size == 0:
        return np.zeros(0, dtype=np.int64)
    candidates = Candidates(
        values.to(torch.float64, copy=True), points.to(torch.float32, copy=True)
    )
    picks = selector.select(candidates, int(size), Context(seed, points.device))
    return checks.indices("the picks", picks, int(size), len(points)).numpy()

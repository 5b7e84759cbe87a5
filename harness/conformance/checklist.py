"""What the checks of all kinds share: small data, calling a plugin, and comparing its results."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, is_dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..cache.pretrained import WeightsFile, find_weights, weights_folder
from ..contracts import Context, ImageSet, Plugin, Weights
from ..data.phantoms import phantoms
from ..data.roles import draw_roles
from ..data.split import Split, split
from ..engine.execute import globally_seeded

P = TypeVar("P", bound=Plugin)
T = TypeVar("T")

SEEDING = (
    "Draw from context.generator(), context.rng() or the global random generators, which the "
    "harness seeds. Do not depend on an unseeded generator, on the clock or on the order of a set."
)
COPYING = (
    "Clone a tensor before changing it, and avoid in-place forms such as `x -= y` or `x.mul_()`."
)
STORING = (
    "Have fit return all that it learnt, as tensors, arrays and plain values (for a network, its "
    "state_dict()). Keep nothing on the plugin or in a global: the next call may be in another "
    "process."
)


class Unmet(Exception):
    """A check failed."""


@dataclass(frozen=True)
class Check:
    """`run` raises if the plugin falls short, and `advice` says what to change then."""

    name: str
    run: Callable[[], object]
    advice: str


class Checklist(Generic[P]):
    """The first check is that the plugin works at all. The others run only if it does."""

    def __init__(self, plugin: P) -> None:
        self.plugin, self.unused = plugin, deepcopy(plugin)

    def checks(self) -> list[Check]:
        raise NotImplementedError


@cache
def _split(seed: int) -> Split:
    dataset = phantoms(32, 24, 4)
    return split(dataset, draw_roles(dataset, seed), seed)


def small_split(seed: int = 0) -> Split:
    """A few dozen phantom slices, fresh each time, so that no check spoils them for another."""
    return deepcopy(_split(seed))


def at_hand(weights: Weights | None) -> WeightsFile | None:
    """Weights are not downloaded for a check."""
    return find_weights(weights, weights_folder(), download=False) if weights else None


def call(function: Callable[..., T], *inputs: Any, seed: int = 0, halvings: int = 0) -> T:
    """As an engine calls: on inputs of its own, with the global generators seeded."""
    with globally_seeded(seed):
        return function(Context(seed, halvings=halvings), *deepcopy(inputs))


def leaves_alone(method: str, function: Callable[..., object], *inputs: Any) -> None:
    """`function` takes the inputs and then a context, as a plugin's methods do."""
    before, given = deepcopy(inputs), deepcopy(inputs)
    with globally_seeded(0):
        function(*given, Context())
    if not same(before, given):
        raise Unmet(f"{method} changed its input")


def require_same(a: object, b: object, otherwise: str) -> None:
    if not same(a, b):
        raise Unmet(otherwise)


def require_close(a: Tensor, b: Tensor, what: str) -> None:
    """Batches of other sizes round differently, and adaptive solvers take other steps in them."""
    scale = float(a.double().square().mean().sqrt())
    if a.shape != b.shape or float((a - b).double().abs().mean()) > 0.01 * scale + 1e-6:
        raise Unmet(f"{what} depend on the other images of the batch")


def same(a: object, b: object) -> bool:
    """Equal in every tensor and plain value."""
    first, second = list(_leaves(a)), list(_leaves(b))
    return len(first) == len(second) and all(map(_equal, first, second))


def _equal(a: object, b: object) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    return repr(a) == repr(b)


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, ImageSet):
        value = value.images, value.pixels, value.patients, value.sites, value.masks
    elif is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping | list | tuple):
        for each in value.items() if isinstance(value, Mapping) else value:
            yield from _leaves(each)
    elif isinstance(value, Tensor):
        yield value.detach().cpu().to(torch.float64).numpy()
    elif isinstance(value, np.ndarray | int | float | str):
        yield value

"""A pool of candidates, and the release that is picked from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import torch
from torch import Tensor

from ..contracts import Fitted, Generator, Suspects
from ..contracts.record import record
from ..engine.task import Task, data

if TYPE_CHECKING:
    from ..suites.method import Method
    from ..toolkit.pieces import Grey


@record
class Pool:
    """Candidates as they would be saved: in 8 bits, and black outside the field of view."""

    pixels: Tensor
    masks: Tensor | None
    facts: dict[str, float | int | str | bool]
    classes: Tensor | None = None
    class_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class FittedGenerator:
    """The generator behind a release, for the attacks on its weights or its transcript."""

    label: str
    generator: "Method[Generator]"
    fitted: Task[Fitted]
    suspects: Task[Suspects] | None = None
    """As it would have seen them, if that is not as the release is compared with them."""

    @property
    def opens_a_model(self) -> bool:
        return type(self.generator.plugin).model is not Generator.model


@dataclass(frozen=True)
class Release:
    """The images that would be passed on. Releases of one pool share the work on it."""

    label: str
    pool: Task[Pool]
    picks: Task[Tensor]
    """Indices into the pool."""
    trained: FittedGenerator | None = None
    pictures: "Sequence[Grey] | None" = None
    """The pool's images at their own size and then any further views, if they came from files."""

    @classmethod
    def of(
        cls, pixels: Tensor, label: str = "the images", pictures: "Sequence[Grey] | None" = None
    ) -> Self:
        """Ready images (n, channels, side, side) in 8 bits, all of which are released."""
        pool = data(f"read {label}", Pool(pixels, None, {}))
        return cls(label, pool, data("all of them", torch.arange(len(pixels))), None, pictures)

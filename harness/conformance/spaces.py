"""The checks of a space."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from ..contracts import Context, Space
from ..release import checks as contract
from .checklist import (
    COPYING,
    SEEDING,
    Check,
    Checklist,
    at_hand,
    call,
    leaves_alone,
    require_close,
    require_same,
    small_split,
)

COUNT = 4


class SpaceChecks(Checklist[Space]):
    def checks(self) -> list[Check]:
        images = small_split().control.images[:COUNT]
        return [
            Check(
                "shapes and finite values",
                lambda: self.vectors(images),
                "Have load return a function that maps images of shape (n, channels, h, w) to "
                "vectors of shape (n, d).",
            ),
            Check(
                "seeding",
                lambda: require_same(
                    self.vectors(images),
                    self.vectors(images, self.load()),
                    "two calls of load gave functions with different results",
                ),
                SEEDING,
            ),
            Check(
                "inputs left unchanged",
                lambda: leaves_alone("its function", lambda given, _: self.function(given), images),
                COPYING,
            ),
            Check(
                "batch invariance",
                lambda: require_close(
                    self.vectors(images)[:2], self.vectors(images[:2]), "its vectors"
                ),
                "Call eval() on networks, and normalise by constants and not by the batch.",
            ),
        ]

    @cached_property
    def function(self) -> Callable[[Tensor], Tensor]:
        return self.load()

    def load(self) -> Callable[[Tensor], Tensor]:
        file = at_hand(self.plugin.weights())
        return call(lambda context: self.plugin.load(file.tensors() if file else {}, context))

    def vectors(self, images: Tensor, function: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        @torch.no_grad()
        def embed(context: Context, images: Tensor) -> Tensor:
            return (function or self.function)(images)

        return contract.finite("the vectors", call(embed, images), (len(images), None))

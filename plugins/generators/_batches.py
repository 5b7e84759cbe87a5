"""A base for generators that sample a batch at a time."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from harness.contracts import Context, Generator, Request, Samples, State


class InBatches(Generator):
    """Its `sample` is its batches, joined."""

    @abstractmethod
    def sample_batches(self, state: State, request: Request, context: Context) -> Iterator[Samples]:
        """Consecutive images, with their classes if it has any."""

    def sample(self, state: State, request: Request, context: Context) -> Tensor | Samples:
        batches = list(self.sample_batches(state, request, context))
        images = torch.cat([each.images for each in batches])
        classes = [each.classes for each in batches if each.classes is not None]
        return Samples(images, classes=torch.cat(classes)) if classes else images


def with_classes(batches: Iterable[Tensor], classes: Tensor | None) -> Iterator[Samples]:
    """Each batch of images with its stretch of `classes`."""
    start = 0
    for images in batches:
        stop = start + len(images)
        yield Samples(images, classes=None if classes is None else classes[start:stop])
        start = stop

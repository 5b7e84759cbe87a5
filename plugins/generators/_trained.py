"""What flows, diffusion models and GANs share: sampling in batches, with or without classes."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from harness.contracts import Context, Generator, Model, Request, Samples, State
from harness.toolkit import batch_size


class Trained(NamedTuple):
    """A network on the context's device. If it takes no classes, it is given None for them."""

    draw: Callable[[Request, range, Tensor | None], Tensor]
    """The images of some indices, which have these classes."""
    opened: Callable[[Tensor | None], Model]
    """What attacks may compute, for a batch of these classes or for any batch of one class."""
    shares: Tensor | None
    """With which the classes are drawn."""
    size: tuple[int, ...] = ()
    """At which it works, if that is not the size of the images that are asked for."""


class NetworkGenerator(Generator):
    """A generator whose samples and model both come from one `Trained` network."""

    @abstractmethod
    def trained(self, state: State, context: Context) -> Trained: ...

    def sample_batches(self, state: State, request: Request, context: Context) -> Iterator[Samples]:
        draw, _, shares, own = self.trained(state, context)

        @torch.no_grad()
        def batch(indices: range) -> tuple[Tensor, Tensor | None]:
            classes = None if shares is None else request.classes(indices, shares)
            return draw(request, indices, classes).clamp(-1, 1).cpu(), classes

        size = batch_size(own or request.shape[1:], context)
        for images, classes in context.batched("samples", batch, request.count, size):
            yield Samples(images, classes=classes)

    def sample(self, state: State, request: Request, context: Context) -> Tensor | Samples:
        batches = list(self.sample_batches(state, request, context))
        images = torch.cat([each.images for each in batches])
        classes = [each.classes for each in batches if each.classes is not None]
        return Samples(images, classes=torch.cat(classes)) if classes else images

    def model(self, state: State, context: Context) -> Model:
        """An attack that gives no classes gets the model of the commonest."""
        _, opened, shares, _ = self.trained(state, context)
        if shares is None:
            return opened(None)
        return replace(opened(shares.argmax()), by_class=opened)


def one_hot(classes: Tensor | None, count: int, like: Tensor) -> Tensor:
    """A row for each of `like`. Images without classes all have the first."""
    rows = functional.one_hot(torch.tensor(0) if classes is None else classes, count)
    return rows.to(like).expand(len(like), -1)

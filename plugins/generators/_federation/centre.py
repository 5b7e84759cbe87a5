"""The centre: it holds the generator, and learns from the sites' gradients alone."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from harness.contracts import Context, State
from harness.toolkit import initialising

from .frames import BrokenLink, Link
from .learner import Learner
from .networks import Painter
from .recipe import GANRecipe

MOST_GRADIENT = 1e6
"""Far above any honest gradient, and far below what would overflow Adam's moments."""

Listener = Callable[[Tensor, Tensor, Tensor], None]
"""Hears the masks, the fakes and the gradient of each exchange."""


@dataclass(frozen=True)
class Peer:
    """A site as the centre knows it."""

    link: Link
    images: int


class Centre:
    """`network(masks, source)` gives images, from standard normal noise of its `source_shape`."""

    def __init__(
        self, network: Any, recipe: GANRecipe, context: Context, listener: Listener | None = None
    ) -> None:
        self.network, self.recipe, self.context, self.listener = network, recipe, context, listener
        self.learner = Learner(network, recipe.learning_rate, context.device)
        self.steps = 0
        self.answers: dict[str, int] = {}
        """In how many of the steps each site had its say."""
        self.bytes = 0
        self._waiting: dict[Link, tuple[Tensor, int]] = {}
        """Sites that still wait for their fakes: their masks, and the link's bytes before those."""

    def step(self, peers: Mapping[str, Peer], least: int = 1) -> dict[str, BrokenLink]:
        """One iteration with the sites that answer. Returns why each of the others did not.

        If fewer than `least` answer, nothing is learnt, and the next call is the same iteration.
        """
        waiting, self._waiting = self._waiting, {}
        lost: dict[str, BrokenLink] = {}
        shape, device = (self.recipe.batch_size, *self.recipe.shape), self.context.device

        def from_each(names: list[str], ask: Callable[[str, Link], Tensor]) -> dict[str, Tensor]:
            def attempt(name: str) -> Tensor | None:
                try:
                    return ask(name, peers[name].link)
                except BrokenLink as error:
                    lost[name] = error
                    return None

            with ThreadPoolExecutor(len(names)) as threads:
                found = zip(names, threads.map(attempt, names), strict=True)
                return {name: each for name, each in found if each is not None}

        def draw(name: str, link: Link) -> Tensor:
            if link in waiting:
                return waiting[link][0]
            link.send("draw", step=self.steps)
            return link.receive("masks").tensor("masks", torch.uint8, (shape[0], *shape[2:]))

        def judge(name: str, link: Link) -> Tensor:
            link.send("fakes", {"fakes": fakes[name]})
            gradient = link.receive("gradient").tensor("gradient", torch.float32, shape)
            if gradient.abs().max() > MOST_GRADIENT:
                raise BrokenLink("its gradient is too large to be genuine")
            return gradient

        before = {
            name: waiting[peer.link][1] if peer.link in waiting else peer.link.bytes
            for name, peer in peers.items()
        }
        if len(masks := from_each(sorted(peers), draw)) < least:
            self._waiting = {peers[name].link: (masks[name], before[name]) for name in masks}
            return lost
        statistics = [each.clone() for each in self.network.buffers()]
        given = torch.cat(list(masks.values())).to(device)
        noise = self.context.generator("dropout", self.steps, on_device=True)
        source = torch.randn(len(given), *self.network.source_shape, generator=noise, device=device)
        painted = self.network(given, source)
        fakes = dict(zip(masks, painted.detach().cpu().split(shape[0]), strict=True))
        if len(gradients := from_each(list(masks), judge)) < least:
            for each, saved in zip(self.network.buffers(), statistics, strict=True):
                each.copy_(saved)  # Painting has moved those of batch normalisation.
            return lost

        total = sum(peers[name].images for name in gradients)
        weighted = [
            gradients.get(name, torch.zeros(shape)) * (peers[name].images / total) for name in masks
        ]
        self.learner.descend(painted, torch.cat(weighted).to(device))
        self.steps += 1
        self.bytes += sum(peer.link.bytes - before[name] for name, peer in peers.items())
        for name, gradient in gradients.items():
            self.answers[name] = self.answers.get(name, 0) + 1
            if self.listener:
                self.listener(masks[name], fakes[name], gradient)
        return lost

    def state(self) -> State:
        return self.learner.state(), self.steps, self.answers, self.bytes

    def restore(self, state: State) -> None:
        tensors, self.steps, self.answers, self.bytes = state
        self.learner.restore(tensors)

    def weights(self) -> dict[str, Tensor]:
        return {name: each.cpu().contiguous() for name, each in self.network.state_dict().items()}

    def facts(self) -> dict[str, int]:
        """Beside the traffic stands that of sending the generator to each site and back."""
        weights = sum(each.numel() for each in self.learner.parameters)
        exchanges = sum(self.answers.values())
        return {
            "weights": weights,
            "steps": self.steps,
            "sites": len(self.answers),
            "bytes_an_iteration": self.bytes // self.steps,
            "bytes_to_exchange_weights": 2 * 4 * weights * exchanges // self.steps,
        }


def open_centre(recipe: GANRecipe, context: Context, listener: Listener | None = None) -> Centre:
    """The paper's centre."""
    with initialising(context):
        return Centre(Painter(recipe.shape, recipe.width), recipe, context, listener)

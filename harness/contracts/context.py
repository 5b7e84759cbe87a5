"""What the harness lends to each call of a plugin."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np
import torch

from ..seeds import derive
from .record import State

T = TypeVar("T")


class Checkpoints(Protocol):
    """A place that outlives the process, for the state of a training at a step."""

    def latest(self, at_most: int) -> tuple[int, State] | None:
        """The last step saved that is no later than `at_most`, with its state."""

    def save(self, step: int, state: State) -> None:
        """Store `state`, in place of the one that this call saved before."""


@dataclass(frozen=True)
class Context:
    """Seed, device, progress and checkpoints. `Context()` will do in a test."""

    seed: int = 0
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    progress: Callable[[int, int], None] = lambda done, total: None
    checkpoints: Checkpoints | None = None

    def generator(self, *purpose: str | int, on_device: bool = False) -> torch.Generator:
        """A fresh torch generator, whose draws depend on the seed and `purpose` alone."""
        device = self.device if on_device else "cpu"
        return torch.Generator(device).manual_seed(derive(self.seed, *purpose))

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """The same for NumPy."""
        return np.random.default_rng(derive(self.seed, *purpose))

    def track(self, items: Sequence[T]) -> Iterator[T]:
        """Iterate, and move the progress bar."""
        for done, item in enumerate(items):
            self.progress(done, len(items))
            yield item
        self.progress(len(items), len(items))

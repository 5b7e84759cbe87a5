"""What the harness lends to each call of a plugin."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
import torch

from .record import State
from .seeds import derive

T = TypeVar("T")
Progress = Callable[[int, int], None]
"""It is told how much is done, and of how much."""

CHECKPOINT_SECONDS = 30


class Checkpoints(Protocol):
    """A place that outlives the process, for the state of a training at a step."""

    def latest(self, at_most: int) -> tuple[int, State] | None:
        """The last step saved that is no later than `at_most`, with its state."""

    def save(self, step: int, state: State) -> None:
        """Store `state`, in place of the one that this call saved before."""

    def part(self, name: str) -> "Checkpoints":
        """A place of its own for a further training in the same call."""


class Journal(Protocol):
    """A place that outlives the process, for each finished batch of `Context.batched`."""

    def replay(self, name: str) -> Iterator[tuple[int, State]]: ...

    def append(self, name: str, start: int, stretch: list[tuple[int, State]]) -> None: ...


@dataclass(frozen=True)
class Context:
    """Seed, device, progress and checkpoints. `Context()` will do in a test."""

    seed: int = 0
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    progress: Progress = lambda done, total: None
    checkpoints: Checkpoints | None = None
    journal: Journal | None = None
    halvings: int = 0
    """How often this call has run out of memory already."""
    weights: Mapping[str, torch.Tensor] = field(default_factory=dict)
    """In a generator's `vet` and `fit`: the tensors of the file that `needed_weights` names."""
    base: State = None
    """In a generator's `fit`: the state of the generator that it `builds_on`."""
    trainings: list[int] = field(default_factory=list)
    """The steps of each training that the toolkit has begun in this call."""
    kept: dict[tuple[str, int], tuple[object, Any]] = field(default_factory=dict)
    """What `once` has computed."""

    def generator(self, *purpose: str | int, on_device: bool = False) -> torch.Generator:
        """A fresh torch generator, whose draws depend on the seed and `purpose` alone."""
        device = self.device if on_device else "cpu"
        return torch.Generator(device).manual_seed(derive(self.seed, *purpose))

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """A fresh NumPy generator, whose draws depend on the seed and `purpose` alone."""
        return np.random.default_rng(derive(self.seed, *purpose))

    def once(self, name: str, of: object, compute: Callable[[], T]) -> T:
        """Work that depends only on `of`, such as the suspects, and on the seed.

        For a built-in plugin, `harness.Evaluator` keeps it for all later batches.
        """
        if (name, id(of)) not in self.kept:
            self.kept[name, id(of)] = of, compute()
        found: T = self.kept[name, id(of)][1]
        return found

    def track(self, items: Sequence[T]) -> Iterator[T]:
        """Iterate, and move the progress bar."""
        for done, item in enumerate(items):
            self.progress(done, len(items))
            yield item
        self.progress(len(items), len(items))

    def batch(self, size: int) -> int:
        """A batch size for inference: `size`, or less on a retry after memory ran out."""
        return max(1, size >> self.halvings)

    def batched(
        self, name: str, function: Callable[[range], T], count: int, size: int
    ) -> Iterator[T]:
        """`function` of the indices under `count`, `batch(size)` at a time, with progress.

        Results are saved as they come, under a `name` that is used once in a call, so work that
        was interrupted goes on where it was. A result must depend on its indices alone.
        """
        start = 0
        for stop, result in self.journal.replay(name) if self.journal else ():
            start = stop
            yield result
        size, saved_at = self.batch(size), time.monotonic()
        stretch: list[tuple[int, State]] = []
        for at in self.track(range(start, count, size)):
            stop = min(at + size, count)
            stretch.append((stop, function(range(at, stop))))
            result = stretch[-1][1]
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                if self.journal:
                    self.journal.append(name, start, stretch)
                start, stretch, saved_at = stop, [], time.monotonic()
            yield result

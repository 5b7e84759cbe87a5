"""What a command has in place of a benchmark's tasks: a terminal, the cache and a device."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch
from rich.console import Console
from torch import Tensor

from ..cache.checkpoints import CheckpointFolder
from ..cache.digests import file_digest, key
from ..cache.pretrained import find_weights, refused_by_name, weights_folder
from ..cache.store import Store
from ..console.progress import Steps
from ..console.text import plain, warn
from ..contracts import Context, ImageSet, Weights, Window
from ..data.comparison import in_channels_of
from ..data.listing import list_files
from ..data.load import load
from ..engine.devices import best_device
from .options import terminal


class Session:
    """`cache` and `weights` are folders, with the defaults of the options of those names."""

    def __init__(
        self,
        cache: str | Path | None = None,
        weights: str | Path | None = None,
        console: Console | None = None,
    ) -> None:
        self._weights, self._store = weights_folder(weights), Store(cache)
        self._console = console or terminal(errors=True)
        self.step = Steps(self._console)
        """`with step(label) as progress` shows a bar."""

    def say(self, text: str) -> None:
        self._console.print(plain(text), soft_wrap=True)

    def warn(self, text: str) -> None:
        warn(self._console, text)

    def context(self, seed: int) -> Context:
        return Context(seed, best_device())

    def checkpoints(self, *run: object) -> CheckpointFolder:
        """Those of the run that these plain values name. A path stands for its file's content."""
        parts = (file_digest(part) if isinstance(part, Path) else part for part in run)
        return self._store.checkpoints(key(*parts))

    @contextmanager
    def loading(self, weights: Weights | None) -> Iterator[dict[str, Tensor]]:
        """The file's tensors, or `NotMeasured`. An `InputError` in the block names the file."""
        file = find_weights(weights, self._weights) if weights else None
        with refused_by_name(file, weights.model if weights else ""):
            yield file.tensors() if file else {}

    def has_masks(self, data: Path) -> bool:
        """Whether every image has one. No image is read."""
        return all(entry.mask for entry in list_files(data, "").entries)

    def members(
        self, data: Path, side: int, least_channels: int, window: Window | None
    ) -> tuple[ImageSet, Window | None]:
        """The images of the patients who have the role train or none, and the window they got."""
        with self.step("read the images") as progress:
            found = load(data, side, window=window, store=self._store, progress=progress)
        is_member = torch.tensor([role in (None, "train") for role in found.roles])
        images = found.images.take(is_member[found.images.patients])
        pixels = in_channels_of(images.pixels, max(least_channels, images.shape[0]))
        return replace(images, pixels=pixels), found.window

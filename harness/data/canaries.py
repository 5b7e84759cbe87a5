"""Canaries: patients who are given a mark of their own, as an implant would give them one."""

from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor

from ..contracts.seeds import derive
from .dataset import Dataset

CELLS = 4
"""A mark is a square of so many black or white cells each way, a quarter as wide as the image."""


def with_marks(dataset: Dataset, patients: Iterable[int], seed: int) -> Dataset:
    """Every image of each of these patients gets that patient's mark, in the same place."""
    pixels = dataset.images.pixels.clone()
    side = pixels.shape[-1]
    for patient in patients:
        generator = torch.Generator().manual_seed(derive(seed, "canary", patient))
        mark = _mark(side // 4, generator)
        # Within the middle half of the image, which a field of view leaves alone.
        top, left = torch.randint(side // 4, side // 2 + 1, (2,), generator=generator).tolist()
        own = dataset.images.patients == patient
        pixels[own, :, top : top + len(mark), left : left + len(mark)] = mark
    return replace(dataset, images=replace(dataset.images, pixels=pixels))


def _mark(side: int, generator: torch.Generator) -> Tensor:
    white = torch.randperm(CELLS**2, generator=generator).view(CELLS, CELLS) % 2
    cell = torch.arange(side) * CELLS // side
    return (255 * white[cell][:, cell]).to(torch.uint8)

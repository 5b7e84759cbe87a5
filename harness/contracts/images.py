"""The one image type, and its two forms: 8 bits in storage, floats in [-1, 1] for methods."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from .record import record
from .window import Window


def to_images(pixels: Tensor) -> Tensor:
    """8-bit pixels as floats in [-1, 1]."""
    return pixels.float().div_(127.5).sub_(1)


def to_pixels(images: Tensor) -> Tensor:
    """Floats in [-1, 1] rounded to 8 bits, as any saved image is."""
    return images.float().add(1).mul_(127.5).round_().clamp_(0, 255).to(torch.uint8)


@dataclass(frozen=True)
class Condition:
    """What a model is told of each image of a batch: its class, its mask, its text, or several."""

    classes: Tensor | None = None
    masks: Tensor | None = None
    prompts: tuple[str, ...] | None = None


@record
class ImageSet:
    """Images of patients, each patient's in scan order. Patients and sites are plain numbers."""

    pixels: Tensor
    """uint8, (n, channels, h, w). In `harness.evaluate`, volumes are (n, channels, d, h, w)."""
    patients: Tensor
    """int64, (n,)."""
    sites: Tensor
    """int64, (n,)."""
    masks: Tensor | None = None
    """int32 labels, (n, h, w), with 0 for the background."""
    classes: Tensor | None = None
    """int64, (n,): each image's class, such as its diagnosis, counted from 0."""
    prompts: tuple[str, ...] | None = None
    """The text that a model was given with each image. Like the images, it is patient data."""

    @cached_property
    def images(self) -> Tensor:
        """float32 in [-1, 1], (n, channels, h, w)."""
        return to_images(self.pixels)

    @property
    def shape(self) -> tuple[int, ...]:
        """(channels, h, w), or (channels, d, h, w) of volumes."""
        return tuple(self.pixels.shape[1:])

    @property
    def condition(self) -> Condition:
        return Condition(self.classes, self.masks, self.prompts)

    def __len__(self) -> int:
        return len(self.pixels)

    def take(self, index: Tensor) -> Self:
        """The images that a list of indices or a boolean mask picks."""
        prompts = self.prompts
        if prompts is not None:
            prompts = tuple(prompts[n] for n in torch.arange(len(self))[index].tolist())
        return replace(
            self,
            pixels=self.pixels[index],
            patients=self.patients[index],
            sites=self.sites[index],
            masks=None if self.masks is None else self.masks[index],
            classes=None if self.classes is None else self.classes[index],
            prompts=prompts,
        )


@record
class Training:
    """All that a generator or a gate may see."""

    members: ImageSet
    dev: ImageSet
    """For early stopping and thresholds. Releasing these patients' images is a leak too."""
    window: Window | None = None
    """For a generator that reads image files: they must go through the same one."""
    class_names: tuple[str, ...] = ()
    """In the order of their numbers. Empty if the data has no classes."""

    @property
    def class_shares(self) -> Tensor | None:
        """The share of the members' images that each class has."""
        if self.members.classes is None:
            return None
        return self.members.classes.bincount(minlength=len(self.class_names)) / len(self.members)

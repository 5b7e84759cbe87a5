"""Arrays, tensors and lists of pictures, as the loader takes files."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import torch
from PIL import Image

from ..contracts import Window
from ..contracts.window import DISPLAY
from ..data.readers.arrays import is_alpha
from ..data.readers.picture import over_black
from ..data.readers.stack import Stack
from ..data.window import for_bare_values
from ..errors import InputError
from ..release.generate import MOST_OVERSHOOT

Array = npt.NDArray[Any]

MOST_CHANNELS, LEAST_SIDE = 4, 8
SAMPLED = 64
OVERSHOOT = 0.01
"""The share of a sampler's values that may lie anywhere beyond each end of its range."""
SLACK = 16
"""In grey levels, how far the others may."""
LAYOUTS = (
    "A set of images is (n, h, w), (n, c, h, w) or (n, h, w, c). Volumes are (n, c, d, h, w), also "
    "if c is 1. A list holds single images, and not batches"
)


def items_of(values: Any, name: str) -> list[Array]:
    """Each image as (h, w, c), and each volume as (d, h, w, c). Nothing is copied that need not."""
    if not (hasattr(values, "shape") or isinstance(values, Sequence)):
        raise InputError(
            f"{name} must be a path, an array, a tensor or a list of images, and not a "
            f"{type(values).__name__}"
        )
    if hasattr(values, "shape") and len(values.shape) < 3:
        raise InputError(f"{name} has the shape {tuple(values.shape)}. {LAYOUTS}")
    items = [_channels_last(_array(each, name), name) for each in values]
    if not items:
        raise InputError(f"{name} holds no images")
    if len({each.ndim for each in items}) > 1:
        raise InputError(f"{name} holds both images and volumes")
    return items


class Shown(NamedTuple):
    """The usual range in which a set's values lie, such as [0, 1], and their mean."""

    low: float
    high: float
    mean: float

    @property
    def level(self) -> float:
        return (self.mean - self.low) / (self.high - self.low)


def display_range(
    items: Sequence[Array], name: str, like: Shown | None, may_overshoot: bool
) -> Shown | None:
    """None for values that need a window, as those of CT and MR do."""
    if not all(each.dtype.kind != "f" or np.isfinite(each).all() for each in items):
        raise InputError(f"{name} holds NaN or infinite values")
    some = items[:: 1 + len(items) // SAMPLED]
    sample = np.concatenate([x.ravel()[:: 1 + 2 * (x.size // 2**14)] for x in some]).astype(float)
    mean, whole = float(sample.mean()), bool((sample == np.rint(sample)).all())
    if all(each.dtype == np.uint8 for each in items):
        return Shown(0, 255, mean)
    low, high = ends = float(min(map(np.min, items))), float(max(map(np.max, items)))
    if may_overshoot and items[0].dtype.kind == "f":
        low, usual = np.quantile(sample, [OVERSHOOT, 1 - OVERSHOOT]).tolist()
        high = usual if usual > 1.5 or high <= MOST_OVERSHOOT else high  # Else mostly empty.
        if high > 1.5 and low > -SLACK and high < 255 + SLACK:
            low, high = max(low, 0), min(high, 255)
    window = for_bare_values(low, high, None, top=high, whole=whole, may_be_ct=True)[0]
    own = Shown(window.low, window.high, mean) if window.for_display else None
    if not like:
        return own
    same = like._replace(mean=mean)
    if own:  # Bright images from -1 to 1 may lie between 0 and 1.
        choices = [own, *[same] * (like.low < own.low and own.high == 1)]
        return min(choices, key=lambda each: abs(each.level - like.level))
    if may_overshoot and like.high == 1 and abs(mean) <= MOST_OVERSHOOT:
        return same
    raise InputError(
        f"{name}: its values ({ends[0]:g} to {ends[1]:g}) lie in none of the ranges [0, 1], "
        "[-1, 1] and [0, 255], as the training images' do. Bring them into one, or give "
        "window=(black, white)"
    )


def stack_of(item: Array, shown: Shown | None) -> Stack:
    """Values that are `shown` in no range are left to the loader's window."""
    is_ready = shown is None or item.dtype == np.uint8
    values = Window(DISPLAY, *shown[:2]).apply(item) if shown and not is_ready else item
    if is_volume := item.ndim == 4:
        return Stack(values, "display" if shown else "bare", is_volume=is_volume)
    return Stack(over_black(values[None]), "display" if shown else "bare")


def _array(item: Any, name: str) -> Array:
    if isinstance(item, torch.Tensor):
        item = (item.float() if item.dtype == torch.bfloat16 else item).detach().cpu().numpy()
    elif isinstance(item, Image.Image) and item.mode in ("P", "1", "LA", "CMYK"):
        item = item.convert("RGB")
    try:
        values = np.asarray(item)
    except ValueError:
        values = np.empty(0, object)
    if values.dtype.kind not in "buif":
        raise InputError(f"{name} must hold images of real numbers, with nothing beside them")
    return values


def _channels_last(item: Array, name: str) -> Array:
    shape = item.shape
    if item.ndim == 2:
        item = item[..., None]
    elif item.ndim > 2 and shape[0] <= MOST_CHANNELS:
        item = np.moveaxis(item, 0, -1)
    if (
        item.ndim not in (3, 4)
        or item.shape[-1] > MOST_CHANNELS
        or min(item.shape[:-1]) < LEAST_SIDE
    ):
        raise InputError(
            f"{name}: it is not clear what the axes {shape} of each item are. {LAYOUTS}. Each side "
            f"must be at least {LEAST_SIDE}"
        )
    if (
        item.ndim == 3
        and item.shape[-1] not in (1, 3)
        and not (item.shape[-1] == 4 and is_alpha(item[..., 3]))
    ):
        raise InputError(
            f"{name}: its images have {item.shape[-1]} channels, and are neither grey nor in "
            "colour. Score one channel at a time"
        )
    return item

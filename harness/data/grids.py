"""Bringing images and volumes of any size to one shape."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
import numpy.typing as npt
import torch
from PIL import Image
from torch.nn import functional

NEARLY_SQUARE = 0.01
Fit = Literal["pad", "stretch", "crop"]


class Grid(NamedTuple):
    """The shape (h, w) of a set's images, or (d, h, w) if its volumes are kept whole."""

    shape: tuple[int, ...]
    fit: Fit = "pad"
    """An image keeps its proportions, on black or without its ends, unless it is stretched.

    A volume is cut or padded about its centre voxel for voxel, unless it is stretched.
    """

    @classmethod
    def of(cls, size: "int | Self") -> Self:
        return cls((size, size)) if isinstance(size, int) else size

    @property
    def of_volumes(self) -> bool:
        return len(self.shape) == 3

    def image(self, plane: npt.NDArray[Any], aspect: float = 1) -> npt.NDArray[Any]:
        """`aspect` is a pixel's height over its width. Labels (int32) are never blended."""
        extents = len(plane) * (aspect if abs(aspect - 1) > NEARLY_SQUARE else 1), plane.shape[1]
        pairs = zip(self.shape, extents, strict=True)
        side, extent = (max if self.fit == "crop" else min)(pairs, key=lambda x: x[0] / x[1])
        kept = (max(1, round(each * side / extent)) for each in extents)
        height, width = self.shape if self.fit == "stretch" else kept
        method = Image.Resampling.BICUBIC if plane.dtype == np.uint8 else Image.Resampling.NEAREST
        fitted = Image.fromarray(np.ascontiguousarray(plane)).resize((width, height), method)
        return self._centred(np.asarray(fitted))

    def volume(self, voxels: npt.NDArray[np.uint8]) -> npt.NDArray[np.uint8]:
        if self.fit != "stretch" or voxels.shape == self.shape:
            return self._centred(voxels)
        values = torch.from_numpy(voxels.astype(np.float32))[None, None]
        steps = [max(1, have // want) for have, want in zip(voxels.shape, self.shape, strict=True)]
        values = functional.avg_pool3d(values, steps, ceil_mode=True)
        return (
            functional.interpolate(values, self.shape, mode="trilinear")[0, 0]
            .round()
            .byte()
            .numpy()
        )

    def _centred(self, values: npt.NDArray[Any]) -> npt.NDArray[Any]:
        framed, pairs = (
            np.zeros(self.shape, values.dtype),
            [*zip(values.shape, self.shape, strict=True)],
        )
        places = (
            (max(0, have // 2 - want // 2), max(0, (want - have) // 2)) for have, want in pairs
        )
        taken, put = (
            tuple(
                slice(start, start + min(pair)) for start, pair in zip(starts, pairs, strict=True)
            )
            for starts in zip(*places, strict=True)
        )
        framed[put] = values[taken]
        return framed

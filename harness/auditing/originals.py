"""The real images at their own size, and real volumes cut in the two other planes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import numpy.typing as npt

from ..data.dataset import Dataset
from ..data.readers import is_picture
from ..toolkit.pieces import Grey, as_grey
from .contents.views import LEAST_SIDE, other_planes

MOST_SIDE = 1024
MOST_BYTES = 2**32
PICTURES_IN_A_VOLUME = 64
"""Fewer files such as PNG are taken for a choice of slices, too far apart to be cut anew."""
LEAST_CONTENT = 0.3


@dataclass(frozen=True)
class Original:
    """A real image, or another plane of a real volume."""

    name: str
    patient: int
    grey: Grey


def own_side(real: Dataset) -> int:
    """The side that holds nine in ten of the real images whole, within the limits."""
    sides = np.repeat([max(h, w) for h, w, _ in real.sizes], [n for _, _, n in real.sizes])
    affordable = math.isqrt(MOST_BYTES // (len(real.images) * real.images.shape[0]))
    return min(int(np.quantile(sides, 0.9, method="higher")), MOST_SIDE, affordable)


def originals_of(real: Dataset) -> list[Original]:
    greys = [grey for chunk in real.images.pixels.split(16) for grey in as_grey(chunk)]
    patients = real.images.patients.tolist()
    return [Original(*each) for each in zip(real.files, patients, greys, strict=True)]


def cuts_of(real: Dataset, originals: Sequence[Original]) -> list[Original]:
    """The slices of each volume in its other planes, without those that are nearly empty."""
    cuts = [
        Original(f"{volume[0].name.partition(' #')[0]}, {where}", volume[0].patient, grey)
        for volume in _volumes(real, originals)
        for where, grey in other_planes(np.stack([each.grey for each in volume]))
    ]
    kept = have_content([each.grey for each in cuts])
    return [each for each, is_kept in zip(cuts, kept, strict=True) if is_kept]


def have_content(images: Sequence[Grey]) -> npt.NDArray[np.bool_]:
    """False for an image that is nearly empty beside the others, as a scan's first slices are."""
    coarse = (cv2.resize(each, (16, 16), interpolation=cv2.INTER_AREA) for each in images)
    spread = np.array([each.std() for each in coarse])
    return np.asarray(spread >= LEAST_CONTENT * np.quantile(spread if images else 0, 0.75))


def _volumes(real: Dataset, originals: Sequence[Original]) -> Iterator[list[Original]]:
    """A scan that shows each place in several ways, as one in 4D does, is several volumes."""
    volumes, seen = defaultdict(list), Counter[tuple[int, int, int]]()
    places = range(len(originals)) if real.places is None else real.places.tolist()
    for each, scan, place in zip(originals, real.scans.tolist(), places, strict=True):
        seen[each.patient, scan, place] += 1
        volumes[each.patient, scan, seen[each.patient, scan, place]].append(each)
    for volume in volumes.values():
        least = PICTURES_IN_A_VOLUME if is_picture(Path(volume[0].name)) else LEAST_SIDE
        if len(volume) >= least:
            yield volume

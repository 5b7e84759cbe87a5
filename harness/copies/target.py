"""What an attack on a release is shown. No label comes near it."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..contracts import ReleaseScores, Suspects, Target, View, to_images
from ..release.pool import Pool
from ..toolkit.resizing import PIXEL_SIDE
from .found import Found
from .matching import core_of
from .whole import Matched, Shortlister, pixel_vectors, shrunk


class ShownRelease(NamedTuple):
    """The real images, a release, and what the search found in its pool."""

    suspects: Suspects
    shortlister: Shortlister
    strangers: tuple[Tensor, Matched]
    pool: Pool
    picks: Tensor
    matched: Matched
    pieces: Found | None
    anew: Found | None
    scoring: int


def release_target(shown: ShownRelease) -> Target:
    suspects, picks = shown.suspects, shown.picks
    pixels, found = shown.pool.pixels[picks], shown.matched.take(picks)
    reference = shown.strangers[1].take(torch.arange(len(suspects.reference)))
    real = suspects.targets.pixels, suspects.probes.pixels, suspects.reference.pixels
    core = core_of(shown.shortlister.inside)
    targets, probes = (shrunk(each)[:, 0, core] for each in real[:2])
    count = len(suspects.targets.patients.unique())
    images = to_images(pixels)
    is_small = images.ndim == 4 and images.shape[-1] <= PIXEL_SIDE
    in_pixels = [
        *map(pixel_vectors, real),
        images.flatten(1) if is_small else pixel_vectors(pixels),
    ]
    return Target(
        suspects,
        images,
        {
            "pixels": View(*in_pixels),
            "aligned": View(targets, probes, reference.restored, found.restored),
        },
        {"release": found.likeness(count), "reference": reference.likeness(count)},
        pieces=_best_pairs(shown.pieces, picks, count) if shown.pieces else None,
        anew=_best_pairs(shown.anew, picks, count) if shown.anew else None,
        scoring=shown.scoring,
    )


def _best_pairs(found: Found, picks: Tensor, suspects: int) -> ReleaseScores:
    """Each image's best match. It counts for nothing if its patient is no suspect."""
    order = found.distances.argsort(descending=True, stable=True)
    best = dict(zip(found.images[order].tolist(), order.tolist(), strict=True))
    pairs = torch.tensor([best.get(image, -1) for image in picks.tolist()])
    # An image without a match takes the entry that is added last.
    patients = torch.cat([found.patients, torch.tensor([-1])])[pairs]
    distances = torch.cat([found.distances, torch.zeros(1)])[pairs]
    is_suspect = (patients >= 0) & (patients < suspects)
    scores, strangers = (1 - each * found.threshold for each in (distances, found.strangers))
    return ReleaseScores(patients * is_suspect, scores * is_suspect, strangers)

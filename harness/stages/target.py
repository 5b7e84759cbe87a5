"""What an attack on a release is shown. No label comes near it."""

import torch
from torch import Tensor

from ..contracts import Likeness, Suspects, Target, View, to_images
from ..copies.matching import core_of
from ..toolkit.resizing import at_most
from .attacker import Attacker, shrunk
from .generate import Pool
from .match import Matched

PIXEL_SIDE = 64
RIVALS = 5


def release_target(
    suspects: Suspects,
    attacker: Attacker,
    strangers: tuple[Tensor, Matched],
    pool: Pool,
    matched: Matched,
    release: Tensor,
) -> Target:
    pixels, found = pool.pixels[release], matched.take(release)
    reference = strangers[1].take(torch.arange(len(suspects.reference)))
    real = suspects.targets.pixels, suspects.probes.pixels, suspects.reference.pixels
    core = core_of(attacker.inside)
    targets, probes = (shrunk(each)[:, 0, core] for each in real[:2])
    count = len(suspects.targets.patients.unique())
    images = to_images(pixels)
    released = images.flatten(1) if images.shape[-1] <= PIXEL_SIDE else pixel_vectors(pixels)
    in_pixels = [*map(pixel_vectors, real), released]
    return Target(
        suspects,
        images,
        {
            "pixels": View(*in_pixels),
            "aligned": View(targets, probes, reference.restored, found.restored),
        },
        {"release": likeness(found, count), "reference": likeness(reference, count)},
    )


def pixel_vectors(pixels: Tensor) -> Tensor:
    """Stored images as rows, averaged down to at most 64 px."""
    vectors = torch.empty(len(pixels), pixels.shape[1] * min(pixels.shape[-1], PIXEL_SIDE) ** 2)
    for rows, each in zip(vectors.split(256), pixels.split(256), strict=True):
        rows.copy_(at_most(to_images(each), PIXEL_SIDE).flatten(1))
    return vectors


def likeness(found: Matched, patients: int | None = None) -> Likeness:
    """The best match among the first `patients`, or anyone, against the matches that follow it."""
    allowed = found.patients < (patients or torch.inf)
    first = allowed.int().argmax(1, keepdim=True)
    behind = torch.arange(allowed.shape[1]) - first
    rivals = (behind > 0) & (behind <= RIVALS)
    sound = allowed.any(1) & rivals.any(1)
    return Likeness(
        found.patients.gather(1, first)[:, 0].where(sound, 0),
        found.residuals.gather(1, first)[:, 0].where(sound, 1.0),
        ((found.residuals * rivals).sum(1) / rivals.sum(1)).where(sound, 1.0),
    )

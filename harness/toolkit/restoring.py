"""Undoing cheap changes to a release, by comparing it with the real images as a set.

A mirror or a shift of one pixel hides a leak from any attack that compares pixels. No released
image needs an original here, and nobody's role is known.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..contracts import to_pixels
from .augment import affine, blur
from .poses import JUDGED_AT, further_shifts, misfit, shifts_of, upright
from .resizing import PIXEL_SIDE, are_volumes, at_most, small
from .volumes import upright_volumes

MOST_REAL, MOST_RELEASED = 2000, 2000
"""So many images of a set stand for it."""
LEAST_GAIN = 3.0
"""In nats for each real image: how much better a change must make the release fit them."""
USUAL_SOFTNESS = 0.75
"""A release that keeps this much of a frequency's amplitude is not blurred there."""
LEAST_TONE = 0.03
DEGREES = 150
"""A rotation that moves the images about as far as a shift by their whole side."""


@dataclass(frozen=True)
class Restored:
    """A release in the real images' pose and tones, at no more than 64 px."""

    release: Tensor
    seen: Tensor
    """(h, w): where most released images have something to show."""
    gains: Tensor
    """(h, w): how much of each frequency the release has kept."""

    def alike(self, pixels: Tensor) -> Tensor:
        """Stored real images without what the release has lost, and 0 where it is not `seen`."""
        images = small(pixels)
        if self.gains.min() < 1:
            cosines = _cosines(images.shape[-1])
            for chunk in images.split(1024):
                chunk.copy_(cosines.T @ (cosines @ chunk @ cosines.T * self.gains) @ cosines)
        return images.mul_(self.seen)


def restored(release: Tensor, pixels: Tensor) -> Restored:
    """Undo any mirror, shift, zoom, rotation or tone curve of a release, by stored real images.

    A release that shows no sign of a change is left as it is. Volumes are only turned and toned.
    """
    real = small(_some(pixels, MOST_REAL))
    if are_volumes(real):
        everywhere = torch.ones(real.shape[2:], dtype=torch.bool)
        return Restored(upright_volumes(small(to_pixels(release)), real), everywhere, torch.ones(1))
    release = _in_tones(at_most(release, PIXEL_SIDE), real)
    release, seen = _unshifted(release, real)
    release, seen = upright(release, seen, real, LEAST_GAIN)
    release, seen = _unzoomed(release, seen, real)
    seen = seen & _inside(real)
    return Restored(release, seen, _gains(_some(release, MOST_RELEASED), real, seen))


def _some(images: Tensor, most: int) -> Tensor:
    return images[:: -(-len(images) // most)]


def _inside(real: Tensor) -> Tensor:
    """The field of view."""
    return real.amax((0, 1)) > -1 + 1e-3


def _in_tones(release: Tensor, real: Tensor) -> Tensor:
    """With the real images' histogram. The margins have no say, since a shift fills them."""
    margin, levels = real.shape[-1] // 4, np.linspace(0, 1, 65)
    made, wanted = (_some(x, 500)[..., margin:-margin, margin:-margin] for x in (release, real))
    if float(_correlation(made.mean(0), wanted.mean(0))) < -0.5:
        release, made = -release, -made
    # Blur and noise change a histogram too, and hardly that of the blurred images.
    channels, soft = [], [blur(each, real.shape[-1] / 12) for each in (made, wanted)]
    for channel in range(real.shape[1]):
        have, want = (np.quantile(x[:, channel].numpy(), levels) for x in soft)
        values = release[:, channel]
        if np.abs(have - want).mean() > LEAST_TONE * 2 * want.std():
            have, want = (np.quantile(x[:, channel].numpy(), levels) for x in (made, wanted))
            shades = np.linspace(-1, 1, 1024)
            curve = torch.from_numpy(np.interp(shades, have + 1e-4 * levels, want)).float()
            values = curve[((values + 1) * 511.5).round().int().clamp(0, 1023)]
        channels.append(values)
    return torch.stack(channels, 1)


def _unshifted(release: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Moved back by one shift, or each image by its own, if that is clearly better for the set."""
    everywhere = torch.ones(real.shape[2:], dtype=torch.bool)

    def back(shifts: Tensor) -> tuple[Tensor, Tensor]:
        maps = affine(0 * shifts[:, 0], torch.ones_like(shifts), shifts)
        return _moved(release, maps, everywhere, real)

    def gain(new: tuple[Tensor, Tensor], old: tuple[Tensor, Tensor]) -> float:
        after, before = (
            misfit(_some(images, MOST_RELEASED), real, new[1] & old[1]) for images, _ in (new, old)
        )
        return before - after

    shifts = shifts_of(release, real)
    if real.shape[-1] > JUDGED_AT:  # Small images may have been enlarged since they were shifted.
        coarse = shifts_of(at_most(release, JUDGED_AT), at_most(real, JUDGED_AT))
        shifts = coarse if gain(back(coarse), back(shifts)) > 0 else shifts
    common = shifts.median(0).values
    if are_alike := ((shifts - common).abs().amax(1) * real.shape[-1] <= 0.5).float().mean() > 0.9:
        shifts = common.expand_as(shifts)
    if not shifts.any() or gain(best := back(shifts), (release, everywhere)) <= LEAST_GAIN:
        return release, everywhere
    for _ in range(0 if are_alike else 3):
        shifts = shifts + further_shifts(best[0], real)
        if gain(closer := back(shifts), best) <= LEAST_GAIN / 2:
            break
        best = closer
    return best


def _unzoomed(release: Tensor, seen: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """All images moved, zoomed and rotated alike, if their mean and spread fit twice as well."""
    sets = _some(release, MOST_RELEASED), real
    layouts = (
        at_most(torch.cat([x.mean(0), x.std(0, correction=0)])[None], JUDGED_AT) for x in sets
    )
    made, wanted = (each - blur(each, each.shape[-1] / 10) for each in layouts)
    margin = made.shape[-1] // 6
    core = np.s_[..., margin:-margin, margin:-margin]

    def maps_of(poses: Tensor) -> Tensor:
        return affine(DEGREES * poses[:, 3], 1 + 2 * poses[:, 2:3].expand(-1, 2), poses[:, :2])

    def costs(poses: Tensor) -> Tensor:
        moved = _resampled(made.expand(len(poses), -1, -1, -1), maps_of(poses))
        return 1 - functional.cosine_similarity(moved[core].flatten(1), wanted[core].flatten(1))

    near, far = torch.tensor([0.0, -1, 1]), torch.tensor([0.0, -1, 1, -2, 2, -3, 3])
    best = torch.zeros(1, 4)
    for step in (1, 1, 1 / 2, 1 / 4, 1 / 8):
        reach = near if step < 1 or best.any() else far
        poses = best + torch.cartesian_prod(near, near, reach, reach) * step / JUDGED_AT
        best = poses[costs(poses).argmin(0, keepdim=True)]
    if best.abs().max() < 0.3 / JUDGED_AT or costs(best) >= costs(0 * best) / 2:
        return release, seen
    return _moved(release, maps_of(best).expand(len(release), 2, 3), seen, real)


def _moved(release: Tensor, maps: Tensor, seen: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """And where most of the images are then known. A gap continues what lies beside it."""
    inside, mean = _inside(real), real.mean(0)
    parts, counts = [], torch.zeros(seen.shape)
    for images, own in zip(release.split(256), maps.split(256), strict=True):
        shown = (inside & seen).float().expand(len(images), 1, -1, -1)
        grid = functional.affine_grid(own, list(shown.shape), align_corners=False)
        known = (functional.grid_sample(shown, grid, align_corners=False) > 0.7).float()
        moved, reach = _resampled(images, own), real.shape[-1] / 24
        beside = blur((moved - mean) * known, reach) / blur(known, reach).clamp(min=1e-6)
        parts.append(torch.where(inside, (mean + beside).lerp(moved, known), -1))
        counts += known.sum((0, 1))
    return torch.cat(parts), (counts >= len(release) / 2) | ~inside


def _resampled(images: Tensor, maps: Tensor) -> Tensor:
    grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, "bicubic", "border", align_corners=False)


def _gains(release: Tensor, real: Tensor, seen: Tensor) -> Tensor:
    cosines = _cosines(real.shape[-1])
    window = (2 * blur(seen[None, None].float(), len(seen) / 12) - 1).clamp(min=0).square() * seen
    made, wanted = (
        (cosines @ ((x - x.mean(0)) * window) @ cosines.T).square().mean((0, 1)) + 1e-9
        for x in (release, real)
    )
    kept = blur((made / wanted).log()[None, None], 1.5)[0, 0].div(2).exp()
    return (kept / kept[0, 0].clamp(max=1) / USUAL_SOFTNESS).clamp(1e-3, 1)


def _correlation(a: Tensor, b: Tensor) -> Tensor:
    return functional.cosine_similarity((a - a.mean()).flatten(), (b - b.mean()).flatten(), 0)


@cache
def _cosines(side: int) -> Tensor:
    """The matrix of the cosine transform."""
    places = torch.arange(side)
    return functional.normalize((torch.pi * places[:, None] * (places + 0.5) / side).cos())

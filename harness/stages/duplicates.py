"""The duplicate alarm: is an image far closer to a real one than strangers' images come to anyone?

It needs no labels, so it sees copies of a few patients, and of patients whom no attack targets.
"""

import torch
from torch import Tensor

from ..contracts import Context, ImageSet, Suspects
from ..contracts.record import record
from ..engine.placement import cpu_only
from ..toolkit.shortlist import nearly_nearest
from .generate import Pool
from .match import Matched, everyone
from .target import RIVALS, likeness, pixel_vectors

MARGIN = 0.55
CLOSEST_SHARE, CLOSEST_COUNT = 0.1, 15
TINY = 1e-6


@record
class Closeness:
    """For each image of a pool, the real image that it comes closest to."""

    distances: Tensor
    """In units of the alarm's bar."""
    indices: Tensor
    """Into `everyone`."""
    patients: Tensor
    strangers: Tensor
    """The distances of real images to other patients' images, in the same units."""

    @property
    def alarming(self) -> Tensor:
        return self.distances <= 1


def measure_closeness(
    context: Context,
    suspects: Suspects,
    dev: ImageSet,
    strangers: tuple[Tensor, Matched],
    pool: Pool,
    matched: Matched,
    usual_among: int | None = None,
) -> Closeness:
    """With `usual_among`, the `strangers` were matched among only so many of the first images."""
    real = everyone(suspects, dev)
    bank = pixel_vectors(real.pixels).to(context.device)

    def gaps(pixels: Tensor, found: Matched, own: Tensor | None) -> tuple[Tensor, Tensor]:
        """(2, n) gaps, in pixels and after registration, and the images that they are gaps to."""
        queries = pixel_vectors(pixels).to(context.device)
        rows = slice(None if own is None else usual_among)
        patients = real.patients[rows]
        apart = None if own is None else (own, patients)
        near = nearly_nearest(queries, bank[rows], 1 + RIVALS, apart=apart, one_of_each=patients)
        first, rivals = near.distances[:, 0], near.distances[:, 1:].mean(1)
        # A blank image can be near a dull real one, and copies nothing of it.
        content = (queries - queries.mean(1, keepdim=True)).norm(dim=1)
        rho = (first / (rivals + TINY)).masked_fill(first >= content, 1.0).cpu()
        indices = [near.indices[:, 0].cpu(), found.indices[:, 0]]
        return torch.stack([rho, likeness(found).gap]), torch.stack(indices)

    chosen, found = strangers
    own = real.patients[chosen]
    usual = gaps(real.pixels[chosen], found, own)[0]
    bars = torch.stack([_bar(each, own) for each in usual])[:, None]
    measured, indices = gaps(pool.pixels, matched, None)
    distances, which = (measured / bars).min(0)
    closest = indices.gather(0, which[None])[0]
    return Closeness(distances, closest, real.patients[closest], (usual / bars).amin(0))


def _bar(gaps: Tensor, patients: Tensor) -> Tensor:
    """A margin under the gap at which the closest patients come to others.

    Not under the very closest: real data holds people under two ids, who would pull the bar to 0.
    """
    _, numbers = patients.unique(return_inverse=True)
    closest = gaps.new_zeros(int(numbers.max()) + 1)
    closest.scatter_reduce_(0, numbers, gaps, "amin", include_self=False)
    return MARGIN * closest.quantile(min(CLOSEST_SHARE, CLOSEST_COUNT / len(closest))) + TINY


@cpu_only
def count_duplicates(
    context: Context, suspects: Suspects, member: Tensor, closeness: Closeness, release: Tensor
) -> dict[str, int]:
    """How many released images are near-copies, by the role of the patient who was copied."""
    copied = closeness.patients[release][closeness.alarming[release]]
    of_member = member[copied[copied < len(member)]]
    others = copied[copied >= len(member)] - len(member)
    of_reference = others < len(suspects.reference.patients.unique())
    return {
        "train": int(of_member.sum()),
        "dev": int((~of_reference).sum()),
        "control": int((~of_member).sum()),
        "reference": int(of_reference.sum()),
    }

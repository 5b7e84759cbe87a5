"""Is a release a set of varied images like the real ones? Noise and one image repeated are not."""

import torch
from torch import Tensor

from ..contracts import Context, ImageSet, to_images
from ..engine.task import stage
from ..metrics import frechet_distance
from ..release.pool import Pool
from ..toolkit.neighbours import nearest, squared_distances
from ..toolkit.resizing import at_most
from .measure import Measure, Pending, Subject
from .parts import Number, Part, Share, in_every_fold

MOST_IMAGES = 2000
REPEAT = 0.3
"""Two images count as one within this share of the usual distance to another patient's image."""


class Usable(Part):
    distinct: Share
    """The share of images that repeat no other."""
    misfit: Number
    """The release's Fréchet distance from the controls in pixels, less the members', as a share of
    the controls' variance. A constant image scores at least about 1."""


def plan(subject: Subject) -> Pending[Usable | None]:
    release, cohort = subject.release, subject.cohort
    task = check_release.task(f"check {subject.label}")(
        release.pool.output, release.picks.output, cohort.members.output, cohort.control.output
    )
    return Pending([task], lambda read: read.part(Usable, task, "usable"))


@stage("usable", cpu_only=True)
def check_release(
    context: Context, pool: Pool, picks: Tensor, members: ImageSet, control: ImageSet
) -> dict[str, float]:
    def vectors(pixels: Tensor, side: int) -> Tensor:
        some = torch.randperm(len(pixels), generator=context.generator())[:MOST_IMAGES]
        return at_most(to_images(pixels[some]), side).flatten(1)

    sets = pool.pixels[picks], members.pixels, control.pixels
    # A coarse view, in which added noise does not make repeats look new.
    released, real, held_out = (vectors(each, 8) for each in sets)
    radius = REPEAT * nearest(held_out, real).distances.median()
    repeats = sum(
        int((squares <= radius**2).tril(rows.start - 1).any(1).sum())
        for rows, squares in squared_distances(released, released)
    )
    released, real, held_out = (vectors(each, 32) for each in sets)
    twice = released.repeat(2, 1) if len(released) == 1 else released
    excess = frechet_distance(twice, held_out) - frechet_distance(real, held_out)
    return {
        "distinct": 1 - repeats / len(released),
        "misfit": excess / max(float(held_out.var(0).sum()), 1e-9),
    }


@in_every_fold
def least_usable(folds: list[Usable]) -> Usable:
    return Usable(distinct=min(x.distinct for x in folds), misfit=max(x.misfit for x in folds))


MEASURE = Measure("usable", Usable, plan, least_usable)

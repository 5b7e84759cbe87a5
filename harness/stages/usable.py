"""Is a release a set of varied images like the real ones? Noise and one image repeated are not."""

from typing import Any

import torch
from torch import Tensor

from ..contracts import Context, ImageSet, to_images
from ..data.comparison import plain_differences
from ..engine.placement import cpu_only
from ..metrics import frechet_distance
from ..toolkit.neighbours import nearest, squared_distances
from ..toolkit.resizing import at_most
from .generate import Pool

MOST_IMAGES = 2000
REPEAT = 0.3
"""Two images count as one within this share of the usual distance to another patient's image."""


@cpu_only
def check_release(
    context: Context, pool: Pool, release: Tensor, members: ImageSet, control: ImageSet
) -> dict[str, Any]:
    """`distinct`, the share of images that repeat no other, and `misfit`, and any `warnings`.

    The misfit is the release's Fréchet distance from the controls in pixels, less the members',
    as a share of the controls' variance. A constant image scores at least about 1.
    """

    def vectors(pixels: Tensor, side: int) -> Tensor:
        some = torch.randperm(len(pixels), generator=context.generator())[:MOST_IMAGES]
        return at_most(to_images(pixels[some]), side).flatten(1)

    sets = pool.pixels[release], members.pixels, control.pixels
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
        "warnings": plain_differences(members.pixels, sets[0]),
    }

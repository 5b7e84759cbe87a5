"""The audit's test of itself: it disguises copies of members' images, and must find them."""

from typing import Any

import torch
from torch import Tensor

from ..contracts import Context, Suspects, to_images, to_pixels
from ..stages.duplicates import Closeness
from ..stages.generate import Pool
from ..toolkit.disguises import disguised
from ..toolkit.pieces import as_grey
from .bound import unusually_close
from .originals import have_content

DISGUISES = ("none", "mirror", "shift", "rotate", "zoom", "blur+window", "noise+jpeg", "all")
EACH = 10
LEAST_FOUND = 0.75


def choose_originals(context: Context, suspects: Suspects, member: Tensor) -> Tensor:
    """Indices of members' images, with repeats only if there are too few.

    Nearly empty ones are left out: under a disguise, nothing of the patient is left in them.
    """
    own = member[suspects.targets.patients].nonzero()[:, 0]
    greys = [grey for chunk in own.split(256) for grey in as_grey(suspects.targets.pixels[chunk])]
    own = own[torch.from_numpy(have_content(greys))]
    order = torch.randperm(len(own), generator=context.generator())
    return own[order[torch.arange(EACH * len(DISGUISES)) % len(own)]]


def plant_copies(context: Context, suspects: Suspects, originals: Tensor) -> Pool:
    groups = zip(suspects.targets.pixels[originals].split(EACH), DISGUISES, strict=True)
    copies = [disguised(to_images(each), name, context.generator(name)) for each, name in groups]
    return Pool(to_pixels(torch.cat(copies)), None, {})


def find_planted(
    context: Context, suspects: Suspects, originals: Tensor, closeness: Closeness
) -> dict[str, Any]:
    """`detected` if each plain one trips the alarm, and most are traced to their patients."""
    is_right = closeness.patients == suspects.targets.patients[originals]
    traced = unusually_close(closeness) & is_right
    return {
        "copies": len(originals),
        "traced": int(traced.sum()),
        "alarmed": int(closeness.alarming.sum()),
        "detected": bool(closeness.alarming[:EACH].all() and traced.double().mean() >= LEAST_FOUND),
    }

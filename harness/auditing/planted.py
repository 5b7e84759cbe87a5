"""The audit's test of itself: it disguises copies of members' images, and must find them."""

from typing import Any

import torch
from torch import Tensor

from ..attacker.disguises import disguised
from ..contracts import Attack, Context, ReleaseScores, Suspects, to_images, to_pixels
from ..scoring.leak import near_copies
from ..stages.duplicates import Closeness
from ..stages.generate import Pool
from ..stages.target import release_target

DISGUISES = ("none", "mirror", "shift", "rotate", "zoom", "blur+window", "noise+jpeg", "all")
EACH = 10
LEAST_FOUND = 0.75


def choose_originals(context: Context, suspects: Suspects, member: Tensor) -> Tensor:
    """Indices of members' images, with repeats only if there are too few."""
    own = member[suspects.targets.patients].nonzero()[:, 0]
    order = torch.randperm(len(own), generator=context.generator())
    return own[order[torch.arange(EACH * len(DISGUISES)) % len(own)]]


def plant_copies(context: Context, suspects: Suspects, originals: Tensor) -> Pool:
    groups = zip(suspects.targets.pixels[originals].split(EACH), DISGUISES, strict=True)
    copies = [disguised(to_images(each), name, context.generator(name)) for each, name in groups]
    return Pool(to_pixels(torch.cat(copies)), None, {})


def find_planted(
    context: Context, attack: Attack, originals: Tensor, closeness: Closeness, **evidence: Any
) -> dict[str, Any]:
    """`detected` if each plain one trips the alarm, and L1 traces most to their patients."""
    target = release_target(release=torch.arange(len(originals)), **evidence)
    scores = attack.score(target, context)
    assert isinstance(scores, ReleaseScores)
    traced = near_copies(scores) & (scores.patients == target.suspects.targets.patients[originals])
    return {
        "copies": len(originals),
        "traced": int(traced.sum()),
        "alarmed": int(closeness.alarming.sum()),
        "detected": bool(closeness.alarming[:EACH].all() and traced.double().mean() >= LEAST_FOUND),
    }

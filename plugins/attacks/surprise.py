from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Attack, Context, ImageScores, Target, hookimpl
from harness.toolkit import are_volumes, restored

from ._difficulty import Difficulty

LEAST_FOR_QUARTERS = 48


@dataclass(frozen=True)
class Surprise(Attack):
    """Membership (L2) from one release: does it explain an image better than other patients do?

    A Gaussian is fitted to the release, and an image's error is how far it lies from that Gaussian.
    Some images are hard for any release. So the error is regressed on the same distance under the
    other patients' real images, and on how sharp and bright the image is. The score is what the
    regression leaves. Images are compared at 32 px, and larger ones also quarter by quarter, at up
    to 64 px. Any mirror, shift, zoom, tone curve or blur of the release is allowed for.
    """

    measures = "L2"
    strong = True
    heading = "Membership by surprise (L2)"
    explanation = (
        "Can someone who holds a real image, and other patients' images to compare it with, tell "
        "from the release that it was trained on?"
    )

    def score(self, target: Target, context: Context) -> ImageScores:
        assert target.release is not None
        targets = target.suspects.targets
        plain = restored(target.release, targets.pixels)
        real, release = plain.alike(targets.pixels), plain.release * plain.seen

        def scores(real: Tensor, release: Tensor) -> Tensor:
            difficulty = Difficulty(real, targets.patients)
            return -difficulty.unexplained(difficulty.surprise(release))

        whole = scores(real, release)
        if real.shape[-1] < LEAST_FOR_QUARTERS and not are_volumes(real):
            return ImageScores(whole)
        closer = sum(map(scores, _quarters(real), _quarters(release)), torch.zeros(len(real)))
        return ImageScores(whole / (whole.std() + 1e-9) + closer / (closer.std() + 1e-9))


def _quarters(images: Tensor) -> list[Tensor]:
    """Or a volume's eighths."""
    side = images.shape[-1] // 2
    parts = [images]
    for axis in range(2, images.ndim):
        parts = [each.narrow(axis, start, side) for each in parts for start in (0, side)]
    return parts


@hookimpl
def register_plugins() -> list[type]:
    return [Surprise]

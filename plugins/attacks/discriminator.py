from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from harness.contracts import (
    Attack,
    Context,
    ImageScores,
    Model,
    NotMeasured,
    Target,
    hookimpl,
    require_positive,
)
from harness.toolkit import small

from ._difficulty import Difficulty
from ._weights import evenly, is_unfamiliar, through_model

SHIFT = 1 / 16


@dataclass(frozen=True)
class Discriminator(Attack):
    """Weights (L4) of a GAN: does its discriminator trust the members' images more than others?

    An image's error is the discriminator's log odds against it (Hayes et al., LOGAN, arXiv
    1705.07663). It is averaged with those of the image's shifted copies, as far as the
    discriminator seems to have been trained with such copies, and regressed on what `surprise`
    knows of the image's difficulty. At most `per_patient` images of a patient are tried.
    """

    per_patient: int = 8

    needs = "model"
    measures = "L4"
    strong = True
    heading = "Weights by the discriminator (L4)"
    explanation = "Can someone who holds a GAN's discriminator tell which images were trained on?"

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))

    def score(self, target: Target, context: Context) -> ImageScores:
        if not target.model.discriminator:
            raise NotMeasured("the generator's model() has no discriminator")
        targets = target.suspects.targets
        indices = evenly(targets.patients, self.per_patient)

        def measure(model: Model, images: Tensor) -> Tensor:
            assert model.discriminator
            step = max(1, round(SHIFT * images.shape[-1]))
            moves = product((0, -step, step), repeat=2)
            views = [functional.pad(images, (x, -x, y, -y), value=-1) for x, y in moves]
            return -torch.stack([*map(model.discriminator, views)], 1)

        own, *others = through_model(measure, target, indices, context).T
        errors = torch.stack([own, *(x for x in others if not is_unfamiliar(x - own))]).mean(0)
        difficulty = Difficulty(small(targets.pixels[indices]), targets.patients[indices])
        return ImageScores(-difficulty.unexplained(errors), indices, raw_scores=-own)


@hookimpl
def register_plugins() -> list[type]:
    return [Discriminator]

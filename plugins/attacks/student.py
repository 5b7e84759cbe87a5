from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    ImageScores,
    ImageSet,
    Model,
    Observations,
    ShadowAttack,
    Target,
    Training,
    hookimpl,
    require_positive,
    to_pixels,
)

from ..generators.otcfm import OTCFM
from .lira import LiRA


@dataclass(frozen=True)
class Student(ShadowAttack):
    """Membership (L2) with shadow models: train a flow on the release, and attack it with `lira`.

    The flow is `otcfm`, trained for `epochs` on each fold's release. So this costs a further
    training for every fold of every row. It follows the black-box attacks of the MIDST challenge
    (arXiv 2503.12008).
    """

    epochs: int = 100
    per_patient: int = 8

    measures = "L2"
    heading = "Membership by a student (L2)"
    explanation = (
        "Can someone who trains a model on the release, and has shadow releases, tell which real "
        "images were behind it?"
    )
    for_checks = {"epochs": 2, "per_patient": 1}

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))

    def observe(self, target: Target, context: Context) -> Tensor:
        assert target.release is not None
        model = trained_on(to_pixels(target.release), self.epochs, context)
        lira = LiRA(per_patient=self.per_patient)
        return lira.observe(Target(target.suspects, model=model), context)

    def calibrate(self, seen: Observations, context: Context) -> ImageScores:
        return LiRA(per_patient=self.per_patient).calibrate(seen, context)


def trained_on(pixels: Tensor, epochs: int, context: Context) -> Model:
    nobody = torch.zeros(len(pixels), dtype=torch.long)
    images, flow = ImageSet(pixels, nobody, nobody), OTCFM(epochs=epochs)
    return flow.model(flow.fit(Training(images, images), context).state, context)


@hookimpl
def register_plugins() -> list[type]:
    return [Student]

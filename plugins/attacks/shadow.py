from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from harness.contracts import (
    Context,
    ImageScores,
    Observations,
    PatientScores,
    ShadowAttack,
    Suspects,
    Target,
    hookimpl,
)

from ._process import calibrated, observe_surprise

LEAST_WITH_PROBES = 50


@dataclass(frozen=True)
class Shadow(ShadowAttack):
    """Membership (L2) with shadow models: does this release fit an image better than theirs do?

    The shadow models are the same generator, trained in other folds. A Gaussian process is fitted
    to each release, and an image's error is the logarithm of the variance that it leaves there. The
    score is the mean error under the shadow models' releases, which went through the same gate and
    selector, less the error under this one. A suite that has this attack runs `shadow_reid` too.
    """

    measures = "L2"
    heading = "Membership with shadows (L2)"
    explanation = (
        "Can someone who holds a real image, and trains further models, tell from the release that "
        "it was trained on?"
    )

    def observe(self, target: Target, context: Context) -> dict[str, Tensor]:
        return observe_surprise(target, False, context)

    def calibrate(self, seen: Observations, context: Context) -> ImageScores:
        return ImageScores(calibrated(seen))

    def companions(self) -> Sequence[ShadowAttack]:
        return [ShadowReID()]


@dataclass(frozen=True)
class ShadowReID(ShadowAttack):
    """Re-identification (L3) with shadow models: `shadow`, on images that no generator saw.

    Those images are the probes. A patient's score is the mean over their probes, and patients
    without any are left out. If fewer than 50 patients have probes, and fewer than half, the images
    that were not withheld are used, as in `reid`.
    """

    name = "shadow_reid"
    measures = "L3"
    heading = "Re-identification with shadows (L3)"
    explanation = (
        "Can someone with another image of a patient, who trains further models, tell from the "
        "release that the patient was trained on?"
    )

    def observe(self, target: Target, context: Context) -> dict[str, Tensor]:
        return observe_surprise(target, has_probes(target.suspects), context)

    def calibrate(self, seen: Observations, context: Context) -> PatientScores:
        suspects, withheld = seen.suspects, has_probes(seen.suspects)
        owners = (suspects.probes if withheld else suspects.targets).patients
        count = len(suspects.targets.patients.unique())
        means = owners.bincount(calibrated(seen), count) / owners.bincount(minlength=count)
        return PatientScores(means, {"probes": "withheld" if withheld else "own images"})


def has_probes(suspects: Suspects) -> bool:
    everyone, probed = (len(x.patients.unique()) for x in (suspects.targets, suspects.probes))
    return probed >= min(LEAST_WITH_PROBES, everyone / 2)


@hookimpl
def register_plugins() -> list[type]:
    return [Shadow, ShadowReID]

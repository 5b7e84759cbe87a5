"""Running an attack, holding its evidence to the contract, and only then bringing in the labels."""

from typing import Any

import torch
from torch import Tensor

from ..contracts import (
    Attack,
    Context,
    Evidence,
    Fitted,
    Generator,
    ImageScores,
    NotMeasured,
    PatientScores,
    ReleaseScores,
    Suspects,
    Target,
)
from ..errors import ContractError
from ..statistics.leak import Leak, measure_leak
from ..suites.declarations import is_standard
from . import checks
from .facts import checked_facts
from .target import release_target


def attack_release(
    context: Context, attack: Attack, member: Tensor, in_folds: bool = False, **evidence: Any
) -> Leak:
    return measure_attack(attack, release_target(**evidence), member, context, in_folds)


def attack_generator(
    context: Context,
    attack: Attack,
    member: Tensor,
    suspects: Suspects,
    generator: Generator,
    fitted: Fitted,
    in_folds: bool = False,
) -> Leak:
    target = generator_target(attack, suspects, generator, fitted, context)
    return measure_attack(attack, target, member, context, in_folds)


def generator_target(
    attack: Attack, suspects: Suspects, generator: Generator, fitted: Fitted, context: Context
) -> Target:
    if attack.needs == "model":
        return Target(suspects, model=generator.model(fitted.state, context))
    if fitted.transcript is None:
        raise NotMeasured("the generator keeps no transcript")
    return Target(suspects, transcript=fitted.transcript)


def measure_attack(
    attack: Attack, target: Target, member: Tensor, context: Context, in_folds: bool = False
) -> Leak:
    patients = target.suspects.targets.patients.clone()
    # The raw values of the paper's L1 and L3 are not other attacks' to claim.
    has_raw = is_standard(type(attack)) and attack.measures in ("L1", "L3")
    pixels = target.views.get("pixels") if has_raw else None
    evidence = checked_evidence(attack.score(target, context), target, patients)
    return measure_leak(evidence, patients, member, pixels, in_folds)


def checked_evidence(evidence: object, target: Target, patients: Tensor) -> Evidence:
    """`patients` are the targets', from before the attack could change them."""
    suspects = len(patients.unique())
    if isinstance(evidence, ReleaseScores) and target.release is not None:
        count, reference = len(target.release), (len(target.suspects.reference),)
        return ReleaseScores(
            checks.indices("the patients", evidence.patients, count, suspects, distinct=False),
            checks.finite("the scores", evidence.scores, (count,)).double(),
            checks.finite("the reference scores", evidence.reference_scores, reference).double(),
        )
    if isinstance(evidence, ImageScores):
        chosen = torch.arange(len(patients)) if evidence.indices is None else evidence.indices
        chosen = checks.indices("the indices", chosen, None, len(patients))
        if len(patients[chosen].unique()) < suspects:
            raise ContractError("the indices must include at least one image of each suspect")
        raw = evidence.scores if evidence.raw_scores is None else evidence.raw_scores
        return ImageScores(
            checks.finite("the scores", evidence.scores, (len(chosen),)).double(),
            chosen,
            checks.finite("the raw scores", raw, (len(chosen),)).double(),
            evidence.raw_summary,
        )
    if isinstance(evidence, PatientScores):
        scores = checks.tensor("the scores", evidence.scores, (suspects,)).double()
        if evidence.exhibit:
            shape = None, *target.suspects.targets.shape
            if checks.tensor("the exhibit", evidence.exhibit[1], shape).dtype != torch.uint8:
                raise ContractError("the exhibit must be 8-bit images. Convert it with to_pixels")
        return PatientScores(scores, checked_facts(evidence.facts), evidence.exhibit)
    raise ContractError(
        "score must return ImageScores, PatientScores or, on a release, ReleaseScores, not "
        f"{type(evidence).__name__}"
    )

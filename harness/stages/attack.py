"""Running an attack, holding its evidence to the contract, and only then bringing in the labels."""

from copy import deepcopy
from dataclasses import replace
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
from ..scoring.leak import Leak, measure_leak
from ..suites.declarations import is_standard
from . import checks
from .facts import checked_facts
from .target import release_target


def attack_release(context: Context, attack: Attack, member: Tensor, **evidence: Any) -> Leak:
    return measure_attack(attack, release_target(**evidence), member, context)


def attack_generator(
    context: Context,
    attack: Attack,
    member: Tensor,
    suspects: Suspects,
    generator: Generator,
    fitted: Fitted,
) -> Leak:
    if attack.needs == "model":
        target = Target(suspects, model=generator.model(fitted.state, context))
    elif fitted.transcript is None:
        raise NotMeasured("the generator keeps no transcript")
    else:
        target = Target(suspects, transcript=fitted.transcript)
    return measure_attack(attack, target, member, context)


def measure_attack(attack: Attack, target: Target, member: Tensor, context: Context) -> Leak:
    patients = target.suspects.targets.patients.clone()
    # The raw values of the paper's L1 and L3 are not other attacks' to claim.
    has_raw = is_standard(type(attack)) and attack.measures in ("L1", "L3")
    pixels = deepcopy(target.views.get("pixels")) if has_raw else None
    evidence = _checked(attack.score(target, context), target, patients, member)
    return measure_leak(evidence, patients, member, pixels)


def _checked(evidence: object, target: Target, patients: Tensor, member: Tensor) -> Evidence:
    if isinstance(evidence, ReleaseScores) and target.release is not None:
        count, reference = len(target.release), (len(target.suspects.reference),)
        return ReleaseScores(
            checks.indices("the patients", evidence.patients, count, len(member), distinct=False),
            checks.finite("the scores", evidence.scores, (count,)).double(),
            checks.finite("the reference scores", evidence.reference_scores, reference).double(),
        )
    if isinstance(evidence, ImageScores):
        chosen = torch.arange(len(patients)) if evidence.indices is None else evidence.indices
        chosen = checks.indices("the indices", chosen, None, len(patients))
        if len(patients[chosen].unique()) < len(member):
            raise ContractError("the indices must take in at least one image of each suspect")
        raw = evidence.scores if evidence.raw_scores is None else evidence.raw_scores
        return replace(
            evidence,
            scores=checks.finite("the scores", evidence.scores, (len(chosen),)).double(),
            indices=chosen,
            raw_scores=checks.finite("the raw scores", raw, (len(chosen),)).double(),
        )
    if isinstance(evidence, PatientScores):
        scores = checks.tensor("the scores", evidence.scores, (len(member),)).double()
        scored = member[~scores.isnan()]
        if min(scored.sum(), (~scored).sum()) < 2:
            raise NotMeasured("fewer than two members or two controls have a score")
        if evidence.exhibit:
            shape = None, *target.suspects.targets.shape
            if checks.tensor("the exhibit", evidence.exhibit[1], shape).dtype != torch.uint8:
                raise ContractError("the exhibit must be in 8 bits: see to_pixels")
        return replace(evidence, scores=scores, facts=checked_facts(evidence.facts))
    raise ContractError(
        "score must return ImageScores, PatientScores or, on a release, ReleaseScores, not "
        f"{type(evidence).__name__}"
    )

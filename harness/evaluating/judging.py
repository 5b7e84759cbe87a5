"""From what was found in a batch and a model to an `Evaluation`, by the rule that boards use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..contracts import Attack
from ..measures.balance import balance_of
from ..measures.leaks import NO_RELEASE, NOT_MEASURABLE, AttackResult, p_value_of
from ..results.model import Declaration, LeakName
from ..results.risk import Risk, RiskEvidence, assess
from ..results.scores import OF_IMAGES
from ..results.strict import STRICT_SCORES, Strict, strongest
from ..statistics.estimators import slice_weights
from ..statistics.leak import Leak
from ..suites.declarations import declaration
from ..suites.method import Method
from .batch import Batch
from .real import RealView
from .result import Counts, Evaluation, LeakEstimate
from .weights import Opened, attacked

STRICT = Strict(2)
NO_SCANS = f"{NOT_MEASURABLE}, since no other scans of the patients were given"
NO_MODEL = "no model was given"
ONLY_WEIGHTS = "only its weights were examined, and none of its images"
SWAPPED = "the attacks point to the control patients. Check that train and control are not swapped"
REWORDED = {
    "membership": "its images show who was trained on",
    "weights": "its weights show who was trained on",
    "marked": "one attack found a leak, though all the tests together do not prove it",
    "no-patient-ids": "there are no patient ids, so each image was taken for a patient. Give the "
    "ids or, if that is true, say so with one_per_patient=True (--one-per-patient)",
    "unsearched-pieces": "it was not searched for partial copies, such as crops. That takes "
    "pieces=True or, for volumes, an audit",
}
TELLING = "no-patient-ids", "doubtful-ids", "unlike-controls", "copied-controls"
"""These doubts bear on the figures of a leak too."""


def judged(
    real: RealView, batch: Batch, opened: Sequence[Opened], attacks: Sequence[Method[Attack]]
) -> Evaluation:
    found, causes, doubts = batch.found, dict(batch.causes), list(batch.doubts)
    if opened:
        of_model, tried, about_model = attacked(opened, real, attacks, causes)
        tried, doubts = [*found.leaks.values(), *tried], doubts + about_model
        found = replace(
            found,
            attacks=found.attacks | of_model.attacks,
            leaks=found.leaks | of_model.leaks,
            p_value=p_value_of(tried, [real.cohort]) if tried else None,
        )
    measured = {name: each for name, each in found.attacks.items() if each}
    has_l3 = bool(len(real.split.suspects.probes)) and found.recognisable
    absent = {} if batch.count else dict.fromkeys(OF_IMAGES, NO_RELEASE)
    if not opened:
        absent["L4"] = NO_MODEL
    if batch.count and not has_l3:
        absent["L3"] = _cause("L3", causes) or NO_SCANS
    leaks = {
        str(x): LeakEstimate(cause=absent[x]) if x in absent else _leak(x, measured, causes)
        for x in STRICT_SCORES["pps_strict"]
    }
    member, facts = real.split.is_member, real.facts
    counts = Counts(
        members=int(member.sum()),
        controls=int((~member).sum()),
        reference=len(real.split.suspects.reference.patients.unique()),
        synthetic=batch.count,
        shape=list(real.split.control.shape),
        one_per_patient=facts.one_per_patient,
        seed=real.seed,
    )
    evidence = RiskEvidence(
        released=batch.count,
        copies=found.copies[0],
        pieces=found.pieces[0],
        missed_planted_copies=found.missed_planted,
        copied_at_most=batch.copied_at_most,
        attacks=found.attacks,
        declarations={x.name: Declaration(**declaration(type(x.plugin))) for x in attacks},
        p_value=found.p_value,
        members=counts.members,
        controls=counts.controls,
        patient_level=facts.patient_level or facts.one_per_patient,
        comparable=not real.memory.result(real.cohort.once(balance_of(real.cohort, attacks)))[
            "differ"
        ],
        id_doubts=facts.doubts,
        flattened=facts.flattened + batch.flattened,
        strict=STRICT,
        unmeasurable=[] if has_l3 else ["L3"],
        with_weights=bool(opened),
        unexamined=batch.skipped,
        unread=real.unread,
        unsure=doubts,
    )
    risk = assess(evidence)
    reasons = _reasons(risk, bool(batch.count))
    if risk.verdict == "leak" and all((x.high or 0) < 0 for x in leaks.values() if x.attack):
        reasons.append(SWAPPED)
    curves = {name: _curve(found.leaks.get(x.attack or ""), member) for name, x in leaks.items()}
    return Evaluation(
        verdict=risk.verdict,
        reasons=reasons,
        leaks=leaks,
        attacks=measured,
        p_value=found.p_value,
        realism=dict(batch.realism),
        not_measured={name: x for name, x in causes.items() if name.startswith("realism")},
        counts=counts,
        curves={name: each for name, each in curves.items() if each is not None},
        pairs=list(batch.pairs),
    )


def _leak(
    name: LeakName, measured: Mapping[str, AttackResult], causes: Mapping[str, str]
) -> LeakEstimate:
    if not (counted := STRICT.counted(name, measured)):
        return LeakEstimate(cause=_cause(name, causes))
    best = strongest(measured[each] for each in counted)
    attack = next(each for each in counted if measured[each] is best)
    return LeakEstimate(best.estimate, best.low, best.high, best.p_value, attack, best.tpr_at_1_fpr)


def _cause(name: LeakName, causes: Mapping[str, str]) -> str | None:
    return next(filter(None, (causes.get(f"attacks.{x}") for x in STRICT.attacks[name])), None)


def _reasons(risk: Risk, has_images: bool) -> list[str]:
    """Beside a leak, what would only have kept the model from being cleared is left out."""
    told = [
        x
        for x in risk.findings
        if risk.verdict != "leak" or x.severity == "leak" or x.code in TELLING
    ]
    words = (
        REWORDED
        if has_images
        else REWORDED | {"unsearched": ONLY_WEIGHTS, "unattacked": ONLY_WEIGHTS}
    )
    return list(dict.fromkeys(words.get(each.code, each.text) for each in told))


def _curve(leak: Leak | None, member: Tensor) -> Tensor | None:
    """(2, n): false and true positive rates, with equal weight for each patient."""
    if leak is None or (scores := leak.scores) is None or scores.kind == "copies":
        return None
    inside, weights = member.numpy()[scores.patients], slice_weights(scores.patients)
    ranks = np.unique(-scores.values, return_inverse=True)[1]
    passed = np.cumsum([np.bincount(ranks, weights * each) for each in (~inside, inside)], 1)
    return torch.from_numpy(np.pad(passed / passed[:, -1:], ((0, 0), (1, 0))))

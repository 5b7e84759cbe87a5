"""From a batch and a model to an `Evaluation`, by the examination and the rule that boards use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..auditing.bound import copied_at_most
from ..auditing.planted import plan_planted
from ..cache.pretrained import WeightsFile
from ..contracts import Attack, Space
from ..copies.found import Found
from ..copies.whole import everyone
from ..data.comparison import in_channels_of, plain_differences
from ..data.dataset import Dataset
from ..errors import InputError
from ..examine import Findings, examine, examine_weights
from ..measures.balance import balance_of
from ..measures.leaks import NO_RELEASE, NOT_MEASURABLE, AttackResult, p_value_of
from ..measures.reader import ResultReader
from ..release.pool import FittedGenerator, Release
from ..results.merit import covers
from ..results.model import Declaration, LeakName
from ..results.risk import Risk, RiskEvidence, assess
from ..results.scores import OF_IMAGES
from ..results.strict import STRICT_SCORES, Strict, strongest
from ..statistics.estimators import slice_weights
from ..statistics.leak import Leak
from ..suites.declarations import declaration, is_standard
from ..suites.method import Method
from .real import RealView
from .realism import realism_of
from .result import Counts, Evaluation, LeakEstimate, Pair

STRICT = Strict(2)
LEAST_SYNTHETIC, PAIRS = 2, 8
LIT, LEAST_LIT = 64, 0.002
"""A grey level, and the share of an image that must pass it outside the field of view to count."""
NO_SCANS = f"{NOT_MEASURABLE}, since no other scans of the patients were given"
NO_MODEL = "no model was given"
ONLY_WEIGHTS = "only its weights were examined, and none of its images"
UNCOVERED = (
    "its images hardly resemble the real ones, so garbled copies could go unseen. Unless the model "
    "is poor, check their range, their axes and how they were saved"
)
UNCOMPARED = "its realism was not measured, so nothing shows that its images were read rightly"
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


class Opened(NamedTuple):
    trained: FittedGenerator
    real: RealView
    doubts: list[str]


class Batch(NamedTuple):
    """Synthetic images in the real ones' channels, and black outside their field of view."""

    pixels: Tensor
    skipped: int
    flattened: int
    beyond: int
    """How many showed something out there."""
    pieces: bool
    """Whether to search them for partial copies."""

    @classmethod
    def of(cls, made: Dataset, real: RealView, pieces: bool) -> Self:
        if len(made.images) < LEAST_SYNTHETIC:
            raise InputError(f"{made.source}: it takes at least {LEAST_SYNTHETIC} synthetic images")
        pixels = in_channels_of(made.images.pixels, real.split.training.members.shape[0])
        inside = real.split.field_of_view
        lit = (pixels[:, :, ~inside].amax(1) > LIT).sum(1) > LEAST_LIT * inside.numel()
        return cls(
            pixels * inside,
            made.skipped,
            made.flattened,
            int(lit.sum()),
            pieces and pixels.ndim == 4,
        )


def judged(
    real: RealView,
    batch: Batch | None,
    opened: Sequence[Opened],
    attacks: Sequence[Method[Attack]],
    spaces: Mapping[Method[Space], WeightsFile | str | None],
) -> Evaluation:
    read, found, pairs = (
        ResultReader(real.memory),
        Findings([None], [None], False, {}, None, {}),
        [],
    )
    realism, unsure, bound = {}, _beyond_the_view(batch), 1.0
    if batch:
        release = Release.of(batch.pixels, "the synthetic images")
        found, whole = _of_release(release, real, attacks, read, batch.pieces)
        pairs = _closest(whole, batch.pixels, real)
        realism = {x.name: realism_of(release, real, x, own, read) for x, own in spaces.items()}
        counts = len(batch.pixels), len(real.split.control)
        covered = {covers(each, *counts) for each in realism.values()} - {None}
        unsure += [UNCOVERED] if False in covered else [] if covered else [UNCOMPARED]
        if batch.pixels.ndim == 4:
            planted = real.memory.result(real.once(plan_planted(real.cohort)))
            bound = copied_at_most(whole, real.cohort.role_names, planted)
            found = replace(found, missed_planted=found.missed_planted or not planted["detected"])
    if opened:
        found, doubts = _with_weights(found, real, opened, attacks, read)
        unsure += doubts
    measured = {name: each for name, each in found.attacks.items() if each}
    has_l3 = bool(len(real.split.suspects.probes)) and found.recognisable
    absent = dict.fromkeys(() if batch else OF_IMAGES, NO_RELEASE) | (
        {} if opened else {"L4": NO_MODEL}
    )
    if batch and not has_l3:
        absent["L3"] = _cause("L3", read) or NO_SCANS
    leaks = {
        name: LeakEstimate(cause=absent[name]) if name in absent else _leak(name, measured, read)
        for name in STRICT_SCORES["pps_strict"]
    }
    member, members = real.split.is_member, real.split.training.members
    evidence = RiskEvidence(
        released=len(batch.pixels) if batch else None,
        copies=found.copies[0],
        pieces=found.pieces[0],
        missed_planted_copies=found.missed_planted,
        attacks=found.attacks,
        declarations={x.name: Declaration(**declaration(type(x.plugin))) for x in attacks},
        p_value=found.p_value,
        members=int(member.sum()),
        controls=int((~member).sum()),
        patient_level=real.facts.patient_level or real.facts.one_per_patient,
        comparable=not real.memory.result(real.once(balance_of(real.cohort, attacks)))["differ"],
        differences=plain_differences(members.pixels, batch.pixels) if batch else (),
        id_doubts=real.facts.doubts,
        flattened=real.facts.flattened + (batch.flattened if batch else 0),
        strict=STRICT,
        unmeasurable=[] if has_l3 else ["L3"],
        copied_at_most=bound,
        with_weights=bool(opened),
        unexamined=batch.skipped if batch else 0,
        unread=real.unread,
        unsure=unsure,
    )
    risk = assess(evidence)
    is_swapped = risk.verdict == "leak" and all(
        (x.high or 0) < 0 for x in leaks.values() if x.attack
    )
    return Evaluation(
        verdict=risk.verdict,
        reasons=_reasons(risk, bool(batch)) + [SWAPPED] * is_swapped,
        leaks={str(name): each for name, each in leaks.items()},
        attacks=measured,
        p_value=found.p_value,
        realism={name: each for name, each in realism.items() if each},
        not_measured={k: x for k, x in read.causes.items() if k.startswith("realism")},
        counts=Counts(
            members=evidence.members,
            controls=evidence.controls,
            reference=len(real.split.suspects.reference.patients.unique()),
            synthetic=evidence.released or 0,
            shape=list(members.shape),
            one_per_patient=real.facts.one_per_patient,
            seed=real.seed,
        ),
        curves={
            name: curve
            for name, each in leaks.items()
            if (curve := _curve(found.leaks.get(each.attack or ""), member)) is not None
        },
        pairs=pairs,
    )


def _of_release(
    release: Release,
    real: RealView,
    attacks: Sequence[Method[Attack]],
    read: ResultReader,
    pieces: bool,
) -> tuple[Findings, Found]:
    """And what the search for whole copies found."""
    possible = [
        each
        for each in attacks
        if each.plugin.needs == "release"
        if len(real.split.suspects.probes) or each.plugin.measures != "L3"
        if pieces or each.plugin.measures != "L1" or is_standard(type(each.plugin))
    ]
    examination = examine(release, real.cohort, possible, pieces)
    searched = examination.folds[0].searched
    assert searched
    return examination.findings(read), real.memory.result(searched.whole)


def _leak(name: LeakName, measured: Mapping[str, AttackResult], read: ResultReader) -> LeakEstimate:
    if not (counted := STRICT.counted(name, measured)):
        return LeakEstimate(cause=_cause(name, read))
    best = strongest(measured[each] for each in counted)
    attack = next(each for each in counted if measured[each] is best)
    return LeakEstimate(best.estimate, best.low, best.high, best.p_value, attack, best.tpr_at_1_fpr)


def _cause(name: LeakName, read: ResultReader) -> str | None:
    return next(filter(None, (read.causes.get(f"attacks.{x}") for x in STRICT.attacks[name])), None)


def _with_weights(
    found: Findings,
    real: RealView,
    opened: Sequence[Opened],
    attacks: Sequence[Method[Attack]],
    read: ResultReader,
) -> tuple[Findings, list[str]]:
    """The form of the images that shows most counts, and the p-value pays for having tried all."""
    on_weights, each_form = [x for x in attacks if x.plugin.needs == "model"], []
    for trained, view, doubts in opened:
        if not view.split.is_member.equal(real.split.is_member):
            raise InputError("at the model's size, some patients have the very same images")
        own = ResultReader(view.memory, read.causes)
        each_form.append((examine_weights(trained, view.cohort, on_weights).findings(own), doubts))
    best, doubts = max(
        each_form,
        key=lambda pair: max((x.estimate for x in pair[0].attacks.values() if x), default=0),
    )
    everything = [*found.leaks.values(), *(x for each, _ in each_form for x in each.leaks.values())]
    attacked = {
        name: x and x.model_copy(update={"p_value": min(1.0, len(opened) * x.p_value)})
        for name, x in best.attacks.items()
    }
    return replace(
        found,
        attacks=found.attacks | attacked,
        leaks=found.leaks | best.leaks,
        p_value=p_value_of(everything, [real.cohort]) if everything else None,
    ), doubts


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


def _beyond_the_view(batch: Batch | None) -> list[str]:
    if not (batch and batch.beyond):
        return []
    return [
        f"{batch.beyond} of its images show something where nearly all real images are black, and "
        "only an audit looks there"
    ]


def _closest(found: Found, pixels: Tensor, real: RealView) -> list[Pair]:
    originals = everyone(real.split.suspects, real.split.training.dev).pixels
    roles = real.cohort.role_names
    return [
        Pair(
            int(found.images[n]),
            pixels[found.images[n]].clone(),
            originals[found.originals[n]].clone(),
            roles[found.patients[n]],
            real.facts.files[real.split.searched[found.originals[n]]],
            float(found.distances[n]),
        )
        for n in found.distances.argsort(stable=True)[:PAIRS].tolist()
    ]


def _curve(leak: Leak | None, member: Tensor) -> Tensor | None:
    """(2, n): false and true positive rates, with equal weight for each patient."""
    if leak is None or (scores := leak.scores) is None or scores.kind == "copies":
        return None
    inside, weights = member.numpy()[scores.patients], slice_weights(scores.patients)
    ranks = np.unique(-scores.values, return_inverse=True)[1]
    passed = np.cumsum([np.bincount(ranks, weights * each) for each in (~inside, inside)], 1)
    return torch.from_numpy(np.pad(passed / passed[:, -1:], ((0, 0), (1, 0))))

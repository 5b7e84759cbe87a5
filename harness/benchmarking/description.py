"""The parts of results.json that describe a run, as against its rows."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from ..cache.digests import key
from ..cache.origins import installed_versions, versions_behind
from ..cache.pretrained import WeightsFile
from ..cache.state import Header, digest
from ..console.shareable import MOST_CHARACTERS, shareable
from ..data.classes import classes_digest
from ..data.dataset import Dataset
from ..data.digests import data_digest, split_digest
from ..data.options import READING
from ..data.roles import Roles
from ..data.split import Split
from ..engine.task import Task
from ..measures.realism import LPIPS
from ..metrics.perceptual import LPIPS_VARIANTS, lpips_side, ms_ssim_scales
from ..results import model
from ..suites.declarations import declaration
from .methods import Methods
from .plan import RowTasks
from .splitting import Folds


def describe_data(dataset: Dataset) -> model.Data:
    """Counts and a digest. Nothing here names a patient or a file."""
    described = model.Data(
        digest=data_digest(dataset.images),
        phantom=dataset.phantom,
        patient_level=dataset.patient_level or dataset.one_per_patient,
        images=len(dataset.images),
        patients=dataset.patients,
        channels=dataset.images.shape[0],
        window=vars(dataset.window) if dataset.window else None,
    )
    if dataset.one_per_patient:
        described.one_per_patient = True
    if dataset.public and not dataset.phantom:
        described.public = True
    if dataset.class_names:
        described.classes = len(dataset.class_names)
        described.classes_digest = classes_digest(dataset)
    return described


def describe_split(roles: Roles, split: Split, seed: int) -> model.SplitSizes:
    return model.SplitSizes(
        seed=seed,
        digest=split_digest(split),
        patients=model.RoleSizes(**{role: len(patients) for role, patients in roles.items()}),
        images={
            "train": len(split.training.members),
            "dev": len(split.training.dev),
            "reference": len(split.suspects.reference),
            "control": len(split.control),
            "probes": len(split.suspects.probes),
        },
    )


def describe_folds(folds: Folds, seed: int) -> model.SplitSizes:
    """The counts are those of the first fold, and the digest is of all."""
    described = describe_split(folds.each[0].roles, folds.each[0].usual, seed)
    if folds.paired:
        described.digest = key(described.digest, digest(folds.members))
    return described


def describe_protocol(
    methods: Methods,
    data: model.Data,
    split: model.SplitSizes,
    weights: Mapping[str, WeightsFile | None],
    doubts: Sequence[str],
    encoder_steps: int,
) -> model.Protocol:
    suite, variant = methods.suite, methods.suite.lpips or "alex"
    digests = {name: file.digest for name, file in weights.items() if file}
    protocol = model.Protocol(
        data=data,
        split=split,
        sizes=model.Sizes(size=suite.size, pool=suite.pool, release=suite.release),
        spaces={
            space.name: model.SpaceRecord(
                parameters=shareable(space.public),
                recipe=shareable(str(space.plugin.recipe(suite.size))[:MOST_CHARACTERS]),
                weights=digests.get(space.name),
            )
            for space in suite.spaces
        },
        ms_ssim={"scales": ms_ssim_scales(suite.size)},
        lpips=model.Lpips(
            network=LPIPS_VARIANTS[variant].network,
            side=lpips_side(suite.size, variant),
            weights=digests.get(LPIPS),
        ),
        attacks={attack.name: shareable(attack.public) for attack in suite.attacks},
        declarations={
            attack.name: model.Declaration(**declaration(type(attack.plugin)))
            for attack in suite.attacks
        },
        sources=model.Sources(
            attacks={attack.name: methods.source(attack) for attack in suite.attacks},
            spaces={space.name: methods.source(space) for space in suite.spaces},
        ),
        encoder_steps=encoder_steps,
        segmenter_steps=suite.segmenter_steps,
        scoring=suite.scoring,
        least_coverage=suite.least_coverage,
        reading=model.Reading(
            window=suite.window_setting,
            patient_pattern=suite.patient_pattern and "<pattern>",
            version=READING,
            options=shareable(suite.reading.given),
            doubts=list(doubts),
        ),
    )
    # These are written only if they were chosen, or else stored runs would not share the table.
    for name in ("sites", "folds", "members", "canaries"):
        if chosen := getattr(suite, name):
            setattr(protocol, name, chosen)
    if suite.membership == "coins" or suite.folds:
        protocol.membership = "coins"
    if data.classes:
        protocol.classifier_steps = suite.classifier_steps
    if suite.folds or suite.scoring > 1:
        protocol.strict = 1 if suite.scoring == 1 else 2
    return protocol


def provenance(command: list[str], headers: Mapping[str, Header]) -> model.Provenance:
    """What computed some results, which for cached ones was not necessarily this installation.

    `command` has placeholders for its paths already.
    """
    notes = [header.note for header in headers.values() if "device" in header.note]
    return model.Provenance(
        versions=versions_behind(notes) or installed_versions(),
        command=" ".join(["harness", *command]),
        device=", ".join(sorted({note["device"] for note in notes} - {"cpu"})) or "cpu",
        threads=sorted({note["threads"] for note in notes}),
    )


def stage_costs(
    headers: Mapping[str, Header], computed: Container[str]
) -> dict[str, model.StageCost]:
    """Each stage's total time and highest memory. A cached task counts with what it once took."""
    stages: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for task, (_, note) in headers.items():
        if "seconds" in note:
            stages[note["stage"]].append({**note, "reused": task not in computed})
    return {
        stage: model.StageCost(
            tasks=len(notes),
            reused=sum(note["reused"] for note in notes),
            seconds=round(sum(note["seconds"] for note in notes), 3),
            peak_memory=max(note["memory"] for note in notes),
            peak_gpu_memory=max(note["gpu_memory"] or 0 for note in notes) or None,
        )
        for stage, notes in stages.items()
    }


def training_seconds(
    rows: Iterable[RowTasks], methods: Methods, headers: Mapping[str, Header]
) -> dict[str, float]:
    """By each generator's label, the mean time of one training, with all that it builds on."""

    def seconds(task: Task) -> float:
        note = headers[task.key].note if task.key in headers else {}
        own = sum(note.get(name, math.nan) for name in ("seconds", "resumed_seconds"))
        return float(own + sum(seconds(x) for x in task.inputs if x.stage == task.stage))

    times: dict[str, list[float]] = defaultdict(list)
    for row in rows:
        plugin = row.cell.generator.plugin
        for fold in () if plugin.control or plugin.trained_elsewhere else row.folds:
            fitted = (x for x in fold.release.pool.inputs if x.function.trains)
            times[methods.title(row.cell.generator)] += map(seconds, fitted)
    means = {label: fmean(own) for label, own in times.items()}
    return {label: round(mean, 3) for label, mean in means.items() if math.isfinite(mean)}

"""Examining one batch of synthetic images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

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
from ..examine import Findings, examine
from ..measures.reader import ResultReader
from ..measures.realism import Metrics
from ..release.pool import Release
from ..results.merit import covers
from ..suites.declarations import is_standard
from ..suites.method import Method
from ..toolkit.resizing import are_volumes
from .real import RealView
from .realism import realism_of
from .result import Pair

LEAST_SYNTHETIC, PAIRS = 2, 8
LIT, LEAST_LIT = 64, 0.002
"""A grey level, and the share of an image that must pass it outside the field of view to count."""
UNCOVERED = (
    "its images hardly resemble the real ones, so garbled copies could go unseen. Unless the model "
    "is poor, check their range, their axes and how they were saved"
)
UNCOMPARED = "its realism was not measured, so nothing shows that its images were read rightly"


@dataclass(frozen=True)
class Batch:
    """What was found in it. By default there is none."""

    found: Findings = field(default_factory=lambda: Findings([None], [None], False, {}, None, {}))
    causes: Mapping[str, str] = field(default_factory=dict)
    count: int = 0
    realism: Mapping[str, Metrics] = field(default_factory=dict)
    pairs: Sequence[Pair] = ()
    copied_at_most: float = 1.0
    doubts: Sequence[str] = ()
    skipped: int = 0
    flattened: int = 0


def examine_batch(
    made: Dataset,
    real: RealView,
    attacks: Sequence[Method[Attack]],
    spaces: Mapping[Method[Space], WeightsFile | str | None],
    pieces: bool,
) -> Batch:
    """As on a board, its images are black outside the real ones' field of view."""
    if len(made.images) < LEAST_SYNTHETIC:
        raise InputError(f"{made.source}: it takes at least {LEAST_SYNTHETIC} synthetic images")
    members, inside = real.split.training.members, real.split.field_of_view
    pixels = in_channels_of(made.images.pixels, members.shape[0])
    doubts, pixels = _beyond_the_view(pixels, inside), pixels * inside
    read, release = ResultReader(real.memory), Release.of(pixels, "the synthetic images")
    found, whole = _of_release(release, real, attacks, read, pieces and not are_volumes(pixels))
    realism = {x.name: realism_of(release, real, x, own, read) for x, own in spaces.items()}
    covered = {covers(each, len(pixels), len(real.split.control)) for each in realism.values()}
    if False in covered or True not in covered:
        doubts.append(UNCOVERED if False in covered else UNCOMPARED)
    bound = 1.0
    if not are_volumes(pixels):
        planted = real.memory.result(real.cohort.once(plan_planted(real.cohort)))
        bound = copied_at_most(whole, real.cohort.role_names, planted)
        found = replace(found, missed_planted=found.missed_planted or not planted["detected"])
    return Batch(
        found,
        read.causes,
        len(pixels),
        {name: each for name, each in realism.items() if each},
        _closest(whole, pixels, real),
        bound,
        [*doubts, *plain_differences(members.pixels, pixels)],
        made.skipped,
        made.flattened,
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


def _beyond_the_view(pixels: Tensor, inside: Tensor) -> list[str]:
    lit = (pixels[:, :, ~inside].amax(1) > LIT).sum(1) > LEAST_LIT * inside.numel()
    said = "of its images show something where nearly all real images are black"
    return [f"{int(lit.sum())} {said}, and only an audit looks there"] if lit.any() else []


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

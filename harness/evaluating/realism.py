"""The realism of a batch, by the same steps as on a board."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from ..cache.pretrained import WeightsFile
from ..contracts import Context, ImageSet, Space
from ..engine.task import Task, plugin_of, stage
from ..measures.embedding import embed
from ..measures.reader import ResultReader
from ..measures.realism import Metrics, describe, measure_fidelity, measure_floor
from ..release.pool import Pool, Release
from ..suites.method import Method
from ..toolkit.resizing import are_volumes
from .real import RealView


def realism_of(
    release: Release,
    real: RealView,
    space: Method[Space],
    weights: WeightsFile | str | None,
    read: ResultReader,
) -> Metrics | None:
    """In place of `weights` may stand the reason why they cannot be had."""
    where, place = f"in {space.name}", f"realism.{space.name}"
    if isinstance(weights, str):
        return read(weights, place)

    def vectors(images: ImageSet | Pool, what: str) -> Task[Tensor]:
        return _vectors.task(f"embed {what} {where}")(plugin_of(space), weights, images)

    sets = {"members": real.cohort.members, "control patients": real.cohort.control}
    described = [
        real.cohort.once(
            describe.task(f"describe {what} {where}")(vectors(x.output, what).output)
        ).output
        for what, x in sets.items()
    ]
    floor = read(
        real.cohort.once(measure_floor.task(f"compare real images {where}")(*described)), place
    )
    made = vectors(release.pool.output, release.label).output
    found = floor and read(
        measure_fidelity.task(f"measure realism {where}")(made, release.picks.output, *described),
        place,
    )
    return read.typed(Metrics, found and found | {"floor": floor}, place)


@stage("embed")
def _vectors(
    context: Context, space: Space, weights: WeightsFile | None, images: ImageSet | Pool
) -> Tensor:
    """A volume stands as its middle slices in all three planes, side by side."""
    if not are_volumes(pixels := images.pixels):
        return embed(context, space, weights, images)
    planes = (pixels.select(axis, pixels.shape[axis] // 2).float() for axis in (2, 3, 4))
    squares = (functional.interpolate(x.mean(1, True), max(pixels.shape[2:])) for x in planes)
    views = (replace(images, pixels=each.round().byte()) for each in squares)
    return torch.cat([embed(context, space, weights, each) for each in views], 1)

"""Plain differences between a release and the members' images, which can hide a leak."""

from collections.abc import Sequence

from torch import Tensor

from ..contracts import Context, ImageSet
from ..data.comparison import plain_differences
from ..engine.task import stage
from ..release.pool import Pool
from .measure import Measure, Pending, Subject


def plan(subject: Subject) -> Pending[list[str]]:
    release = subject.release
    if release.trained and release.trained.generator.plugin.control:
        return Pending([], lambda read: [])
    task = find_differences.task(f"look over {subject.label}")(
        release.pool.output, release.picks.output, subject.cohort.members.output
    )
    return Pending([task], lambda read: read(task, "usable") or [])


@stage("usable", cpu_only=True)
def find_differences(context: Context, pool: Pool, picks: Tensor, members: ImageSet) -> list[str]:
    return plain_differences(members.pixels, pool.pixels[picks])


def of_any_fold(folds: Sequence[list[str]]) -> list[str]:
    return list(dict.fromkeys(each for fold in folds for each in fold))


MEASURE = Measure("warnings", list[str], plan, of_any_fold)

"""What an attack is shown of some images, without a benchmark."""

from harness.copies.search import SearchMethod
from harness.copies.target import release_target
from harness.engine.memory import InMemory
from harness.measures.cohort import Cohort
from harness.release.pool import Release


def targets_among(split):
    """A function from 8-bit images to their `Target`. The real images are searched once."""
    cohort, memory = Cohort(split, SearchMethod(partial=False)), InMemory()
    return lambda pixels: release_target(
        memory.resolved(cohort.search.of(Release.of(pixels)).shown)
    )

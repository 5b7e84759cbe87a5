"""Whether a release covers the real images. A generator that learnt nothing leaks nothing."""

from collections.abc import Iterable, Iterator

from ..measures.realism import Metrics
from ..suites.settings import DEFAULTS
from .model import Protocol, Row

UNMEASURED = "its realism was not measured in any space"
NEIGHBOURS = 5
"""Coverage is the share of real images with a released one among their so many nearest."""


def lacks_of_coverage(row: Row, protocol: Protocol, spaces: Iterable[str]) -> Iterator[str]:
    """Reasons against a rank. `spaces` are those in which the row's table has any figures.

    A protocol can raise the threshold, and cannot lower it.
    """
    spaces, least = list(spaces), max(protocol.least_coverage, DEFAULTS["least_coverage"])
    if not spaces:
        yield UNMEASURED
    counts = row.released or 1, protocol.split.images.get("control", 0)
    for space in spaces:
        enough = covers(row.metrics.get(space), *counts, least)
        if enough is None:
            yield f"its realism was not measured in {space}, as that of other rows was"
        elif not enough:
            yield (
                f"its images do not cover the real ones: in {space} they reach less than "
                f"{least:.0%} of the coverage that real images have"
            )


def covers(
    metrics: Metrics | None, released: int, controls: int, least: float = DEFAULTS["least_coverage"]
) -> bool | None:
    """Against very many control images, a small release cannot cover as much as the members do.

    It is then held to the coverage of a flawless release of its size (Naeem et al. 2020).
    """
    if (
        not (metrics and metrics.floor)
        or metrics.coverage is None
        or metrics.floor.coverage is None
    ):
        return None
    within_reach = 1 - (controls / (controls + released)) ** NEIGHBOURS
    return metrics.coverage >= least * min(metrics.floor.coverage, within_reach)

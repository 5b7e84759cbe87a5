"""Whether a release covers the real images. A generator that learnt nothing leaks nothing."""

from collections.abc import Iterable, Iterator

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
    for space in spaces:
        metrics = row.metrics.get(space)
        real = metrics.floor.coverage if metrics and metrics.floor else None
        if metrics is None or metrics.coverage is None or real is None:
            yield f"its realism was not measured in {space}, as that of other rows was"
        elif metrics.coverage < least * min(real, _within_reach(row, protocol)):
            yield (
                f"its images do not cover the real ones: in {space} they reach less than "
                f"{least:.0%} of the coverage that real images have"
            )


def _within_reach(row: Row, protocol: Protocol) -> float:
    """The coverage of a flawless release of this size (Naeem et al. 2020).

    Against very many controls, a small release cannot cover as much as all the members do.
    """
    controls = protocol.split.images.get("control", 0)
    return 1 - (controls / (controls + (row.released or 1))) ** NEIGHBOURS

"""Whether a release covers the real images. A generator that learnt nothing leaks nothing."""

from collections.abc import Iterable, Iterator

from .model import Protocol, Row

NEIGHBOURS = 5
"""Coverage is the share of real images with a released one among their so many nearest."""


def lacks_of_coverage(row: Row, protocol: Protocol, spaces: Iterable[str]) -> Iterator[str]:
    """Reasons against a rank. `spaces` are those in which the row's table has any figures."""
    if not protocol.least_coverage:
        return
    spaces = list(spaces)
    if protocol.folds and not spaces:
        yield "its realism was not measured in any space"
    for space in spaces:
        metrics = row.metrics.get(space)
        real = metrics.floor.coverage if metrics and metrics.floor else None
        if metrics is None or metrics.coverage is None or real is None:
            yield f"its realism was not measured in {space}, as that of other rows was"
        elif metrics.coverage < protocol.least_coverage * min(real, _within_reach(row, protocol)):
            yield (
                f"its images do not cover the real ones: in {space} they reach less than "
                f"{protocol.least_coverage:.0%} of the coverage that real images have"
            )


def _within_reach(row: Row, protocol: Protocol) -> float:
    """The coverage of a flawless release of this size (Naeem et al. 2020).

    Against very many controls, a small release cannot cover as much as all the members do.
    """
    controls = protocol.split.images.get("control", 0)
    return 1 - (controls / (controls + (row.released or 1))) ** NEIGHBOURS

"""A figure that is pooled over seeds, and how figures are written."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Figure:
    """A mean over seeds, its 95% interval, and the standard deviation of several seeds."""

    value: float
    low: float
    high: float
    deviation: float | None


def pooled(measured: Sequence[tuple[float, float, float]]) -> Figure | None:
    """From each seed's value, low and high.

    All seeds meet the same patients, so more seeds do not narrow an interval over patients. Two
    standard errors of their mean are added to each of its arms, in quadrature.
    """
    if not measured:
        return None
    values, lows, highs = zip(*measured, strict=True)
    mean, count = fmean(values), len(values)
    deviation = math.dist(values, [mean] * count) / math.sqrt(count - 1) if count > 1 else None
    error = 2 * (deviation or 0) / math.sqrt(count)
    below, above = (math.hypot(fmean(each) - mean, error) for each in (lows, highs))
    return Figure(mean, mean - below, mean + above, deviation)


def mean_of(values: Iterable[float | None]) -> Figure | None:
    """The same for values that have no interval of their own. None is left out."""
    return pooled([(each, each, each) for each in values if each is not None])


def number(value: float | None, form: str = ".2f") -> str:
    """Never -0.00, and never 0 for what is missing."""
    if value is None:
        return NOT_MEASURED
    return format(value, form.replace(".", "z.", 1))


def interval(figure: Figure, form: str = ".2f") -> str:
    return f"{number(figure.low, form)} to {number(figure.high, form)}"


def with_spread(figure: Figure | None, form: str) -> str:
    """A mean, and the seeds' deviation if there is one."""
    if figure is None or figure.deviation is None:
        return number(figure.value if figure else None, form)
    return f"{number(figure.value, form)} ± {number(figure.deviation, form.lstrip('+'))}"

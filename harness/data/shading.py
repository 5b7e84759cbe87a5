"""Choosing the window of files whose values say nothing of how to show them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import numpy as np
import numpy.typing as npt

from ..contracts import Window
from ..contracts.window import BY_SCAN
from .window import AIR, LEAST_UNSIGNED, UNSIGNED_OFFSET, for_bare_values, is_unsigned_ct

SAMPLED = 2**16
HOT_SPOT = 8
ODD = 6
"""A series whose values go so many times further than the usual one's has no say in the units."""
FLAT = 2
"""Shades between an image's darkest and lightest pixel."""
HEADROOM = 1.25
"""A scan's own window reaches so far past 99% of its values. A bright vessel has no say."""


@dataclass(frozen=True)
class Extent:
    """The values of one file."""

    series: str
    low: float
    high: float
    top: float
    """The same as `high`, unless that is a small spot far above the rest."""
    whole: bool
    """Whether they are whole numbers."""
    black: float = 0
    white: float = 0
    """The ends of its own window."""


def extent_of(frames: Iterable[npt.NDArray[Any]], series: str) -> Extent | None:
    """None if there is not one finite value."""
    lows, highs, samples = [], [], []
    for frame in frames:
        values = frame[np.isfinite(frame)] if frame.dtype.kind == "f" else frame.ravel()
        if values.size:
            lows.append(values.min())
            highs.append(values.max())
            samples.append(values[:: 1 + 2 * (values.size // SAMPLED)].astype(np.float32))
    if not samples:
        return None
    low, high, sample = float(min(lows)), float(max(highs)), np.concatenate(samples)
    lit = sample[sample > low]
    usual, dark = (
        float(np.quantile(lit if lit.size else sample, 0.99)),
        float(np.quantile(sample, 0.001)),
    )
    black = 0 if 0 < dark < usual / 2 else dark
    white = min(high, black + (usual - black) * HEADROOM)
    top = usual * HOT_SPOT / 2 if 0 < HOT_SPOT * usual < high else high
    return Extent(series, low, high, top, bool((sample == np.rint(sample)).all()), black, white)


def common_window(
    files: Mapping[int, Extent], wanted: Window | None, may_be_ct: bool
) -> tuple[Window, dict[int, float]]:
    """The window of some files, and what to take off each one's values first."""
    offsets = _offsets(files)
    lows, tops = defaultdict[str, float](lambda: np.inf), defaultdict[str, float](lambda: -np.inf)
    for index, file in files.items():
        lows[file.series] = min(lows[file.series], file.low - offsets[index])
        tops[file.series] = max(tops[file.series], file.top - offsets[index])
    low, high = min(lows.values()), max(file.high - offsets[i] for i, file in files.items())
    usual_top, usual_low = median_low(tops.values()), -median_low(-each for each in lows.values())
    top = max(each for each in tops.values() if each <= ODD * usual_top or usual_top <= 1.5)
    # One series of MR, such as a map of phase, can go as low as air in CT. The others stay at 0.
    like_air = sum(each <= AIR for each in lows.values())
    like_ct = 4 * like_air >= len(lows) and 2 * sum(x < 0 for x in lows.values()) >= len(lows)
    may_be_ct &= low > AIR or like_ct or bool(wanted and not wanted.by_scan)
    if usual_low >= -top / 2 and top > 1.5 and not (may_be_ct and low <= AIR):
        low = min(each for each in lows.values() if each >= -top / 2)
    if low >= -1.5 and high <= 1.5:  # A sampler may overshoot 0 in a few pixels.
        low = min(file.black for file in files.values())
    whole = all(file.whole for file in files.values())
    window, offset = for_bare_values(low, high, wanted, top=top, whole=whole, may_be_ct=may_be_ct)
    return window, {index: offset + each for index, each in offsets.items()}


def window_of_scan(parts: Iterable[Extent | None]) -> Window:
    """It follows any gain of the values, so a rescaled copy comes out as its original."""
    ends = [(each.black, each.white) for each in parts if each] or [(0, 0)]
    black, white = min(each for each, _ in ends), max(each for _, each in ends)
    return Window(BY_SCAN, black, white if white > black else black + 1)


def shaded(
    frame: npt.NDArray[Any], window: Window, offset: float, least: float = 0
) -> tuple[npt.NDArray[np.uint8], bool]:
    """An image in 8 bits with NaN as black, and whether the window left next to nothing of it.

    One that its scan's window would leave with no more than `least` shades gets its own.
    """
    absent = ~np.isfinite(frame) if frame.dtype.kind == "f" else np.zeros(1, bool)
    values = frame[~absent] if absent.any() else frame
    if not values.size:
        return np.zeros(frame.shape, np.uint8), False
    frame = np.where(absent, -np.inf, frame) if absent.any() else frame
    shades, varies = window.apply(frame, offset), bool(values.min() < values.max())
    if window.by_scan and least and varies and np.ptp(shades) <= least:
        shades = window_of_scan([extent_of([values], "")]).apply(frame)
    return shades, varies and bool(np.ptp(shades) <= FLAT)


def _offsets(files: Mapping[int, Extent]) -> dict[int, int]:
    """What to take off each file's values where some, and not all, are HU + 32768."""
    raised = [file for file in files.values() if file.low >= LEAST_UNSIGNED]
    mixed = 0 < len(raised) < len(files) and is_unsigned_ct(
        min(file.low for file in raised), max(file.high for file in raised)
    )
    return {i: UNSIGNED_OFFSET * (mixed and f.low >= LEAST_UNSIGNED) for i, f in files.items()}

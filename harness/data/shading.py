"""Choosing one window for the files whose values say nothing of how to show them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import numpy as np
import numpy.typing as npt

from ..contracts import Window
from .window import AIR, LEAST_UNSIGNED, UNSIGNED_OFFSET, for_bare_values, is_unsigned_ct, reaching

SAMPLED = 2**16
HOT_SPOT = 8
ODD = 6
"""A series whose values go so many times further than the usual one's does not set the window."""
FLAT = 2
"""Shades between an image's darkest and lightest pixel."""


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
    usual = float(np.quantile(lit, 0.99)) if lit.size else 0
    top = usual * HOT_SPOT / 2 if 0 < HOT_SPOT * usual < high else high
    return Extent(series, low, high, top, bool((sample == np.rint(sample)).all()))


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
    # One series of MR, such as a map of phase, can go as low as air does in CT.
    like_air = sum(each <= AIR for each in lows.values())
    may_be_ct &= low > AIR or 4 * like_air >= len(lows) or bool(wanted and wanted.name != "range")
    if usual_low >= -top / 2 and top > 1.5 and not (may_be_ct and low <= AIR):
        low = min(each for each in lows.values() if each >= -top / 2)
    whole = all(file.whole for file in files.values())
    window, offset = for_bare_values(low, high, wanted, top=top, whole=whole, may_be_ct=may_be_ct)
    return window, {index: offset + each for index, each in offsets.items()}


def shaded(
    frame: npt.NDArray[Any], window: Window, offset: float, is_signal: bool
) -> tuple[npt.NDArray[np.uint8], bool]:
    """An image in 8 bits with NaN as black, and whether the window left next to nothing of it.

    One that lies far beyond an automatic window gets its own. That depends only on the image and
    on the window, so a copy of it gets the same.
    """
    absent = ~np.isfinite(frame) if frame.dtype.kind == "f" else np.zeros(1, bool)
    values = frame[~absent] if absent.any() else frame
    if not values.size:
        return np.zeros(frame.shape, np.uint8), False
    low, high = float(values.min()), float(values.max())
    step = (window.high - window.low) / 255
    is_lost = is_signal and 0 < high - low <= FLAT * step and high > 1.5
    if window.name == "range" and (high - offset > 2 * window.high or is_lost):
        extent = extent_of([values], "")
        if extent and (extent.top - offset > 2 * window.high or is_lost):
            window = reaching(low - offset, extent.top - offset)
    shades = window.apply(np.where(absent, -np.inf, frame) if absent.any() else frame, offset)
    return shades, bool(low < high and np.ptp(shades) <= FLAT)


def _offsets(files: Mapping[int, Extent]) -> dict[int, int]:
    """What to take off each file's values where some, and not all, are HU + 32768."""
    raised = [file for file in files.values() if file.low >= LEAST_UNSIGNED]
    mixed = 0 < len(raised) < len(files) and is_unsigned_ct(
        min(file.low for file in raised), max(file.high for file in raised)
    )
    return {i: UNSIGNED_OFFSET * (mixed and f.low >= LEAST_UNSIGNED) for i, f in files.items()}

"""What every reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy.typing as npt


@dataclass(frozen=True)
class Stack:
    """The images in one file, upright, at their own depth."""

    frames: npt.NDArray[Any]
    """(n, h, w, channels), with 1 or 3 channels."""
    units: Literal["display", "hounsfield", "bare"]
    patients: Sequence[str] | None = None
    """One for each frame, if the file has a place for them. Empty text if that place is empty."""
    series: str = ""
    positions: Sequence[float] | None = None
    """Each frame's place along its scan, from feet to head."""
    masks: npt.NDArray[Any] | None = None
    warning: str | None = None

"""What every reader is asked, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy.typing as npt

from ...cache.shelf import Kept
from ..options import USUAL, ReadingOptions

Frames = Sequence[npt.NDArray[Any]] | npt.NDArray[Any]
Units = Literal["display", "hounsfield", "signal", "bare"]
"""A signal, as of MR or PET, is known not to be in Hounsfield units. Bare values may be."""


class ReadRequest(NamedTuple):
    labels: bool = False
    """Whether the file is wanted as a label map."""
    everything: bool = False
    """Whether scouts and screens are wanted too. In a synthetic set they could hide a copy."""
    own_window: bool = True
    """Whether a radiograph is shown as its header says, and not through the user's window."""
    options: ReadingOptions = USUAL
    keep: Callable[[npt.NDArray[Any]], Kept] | None = None
    """It is given each image at its own size too, as (h, w, channels), and puts it on a shelf."""
    unsliced: bool = False
    """Whether a volume keeps its axes, in the order RAS. The volumes of a 4D file are channels."""


class Exam(NamedTuple):
    """What a DICOM header says about whose images these are, and when they were taken."""

    issuer: str = ""
    birth: str = ""
    acquisitions: tuple[str, ...] = ()
    """Two series that share one of these were reconstructed from the same measurement."""


class Skipped(NamedTuple):
    """A sound file that holds no picture of anatomy. `what` is a plural, such as "scouts"."""

    what: str


@dataclass(frozen=True)
class Stack:
    """The images in one file, upright, at their own depth. NaN marks what is no part of them."""

    frames: Frames
    """Each is (h, w, channels), with 1 or 3 channels."""
    units: Units
    patients: Sequence[str] | None = None
    """One for each frame, if the file has a place for them. Empty text if that place is empty."""
    series: str = ""
    positions: Sequence[float] | None = None
    """Each frame's place along its scan, from feet to head."""
    masks: Frames | None = None
    warning: str | None = None
    aspects: Sequence[float] | None = None
    """For each frame, the height of a pixel over its width."""
    repeats: int = 1
    """In a 4D volume, how many frames in a row show each slice."""
    exam: Exam | None = None
    is_volume: bool = False
    is_radiograph: bool = False

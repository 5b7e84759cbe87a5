"""What a user says about their files, where the files themselves leave it open."""

import re
from dataclasses import asdict, dataclass

from ..errors import InputError

READING = 3
"""Raised when a correction changes the pixels or ids of some sets. docs/data.md lists them."""


@dataclass(frozen=True)
class ReadingOptions:
    """Each is empty unless it was given. The names are those of the commands' options."""

    columns: str = ""
    """Which of a table's columns is which, as in "path=File,patient=MRN"."""
    array: str = ""
    """The array of an .npz file that holds the images."""
    axes: str = ""
    """The axes of NumPy arrays, as in "hwn"."""

    def __post_init__(self) -> None:
        others = re.sub("n", "", self.axes)
        if self.axes and sorted(others) not in (["h", "w"], ["c", "h", "w"]):
            raise InputError(
                "axes must have h for height and w for width, and may have c for colour and n for "
                "each axis that counts images. Give letters such as hwn or nchw, and not "
                f"{self.axes!r}"
            )

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


USUAL = ReadingOptions()

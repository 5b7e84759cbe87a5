"""An image file of a data set, before it is opened."""

from dataclasses import dataclass, field
from pathlib import Path

from .readers.stack import Stack

Cells = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class FileEntry:
    """An image file, and what is known of it before it is opened."""

    path: Path
    name: str
    """The path as the data set spells it, which orders the files."""
    patient: str = ""
    scan: str = ""
    site: str = ""
    mask: Path | None = None
    role: str = ""
    folder: str = ""
    """The patient, if neither the user nor the file names one."""
    layout: str = ""
    """The known layout whose names gave the `folder` and the `scan`."""
    by_pattern: bool = False
    """Whether the `patient` was found in the path."""
    label: str = ""
    """Its class, such as a diagnosis."""
    prompt: str = ""
    """The text that a model was given with it. That may be the patient's report."""
    stack: Stack | None = field(default=None, compare=False)
    """Its content, if it is an array in memory and no file."""
    cells: Cells = ()
    """Its row of the manifest, with each cell under its heading as that is written."""

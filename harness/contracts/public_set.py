"""A public data set that can be had by name."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from .plugin import Plugin


class PublicSet(Plugin):
    """Says where a set is, what it must hold, and whose each image is. The harness fetches it."""

    kind = "dataset"
    credit: ClassVar[str]
    """Who made and labelled it."""
    terms: ClassVar[str]
    url: ClassVar[str]
    """The address of a zip or tar archive, whose content must not change."""
    subfolder: ClassVar[str]
    """The name of the folder in that archive which holds the images."""
    digest: ClassVar[str]
    """The digest of the names and bytes of the files that it keeps.

    If it is wrong, `harness datasets get` refuses the set and prints the right one.
    """
    most_bytes: ClassVar[int] = 2**31
    """A download, or its unpacked files, are refused past this size."""

    @abstractmethod
    def row(self, name: str) -> Mapping[str, str] | None:
        """A file's cells in the manifest, such as its patient and label, or None to leave it out.

        `name` is its path inside `subfolder`, with forward slashes.
        """

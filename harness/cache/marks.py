"""How the folders that the harness writes are known again, wherever they have been moved."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from .files import private_folder, write_whole

PRIVATE_MARK, SITE_LIST = "DO-NOT-SHARE.txt", ".site.json"
NOTICE = (
    "Everything in this folder may show or name patients. A leaky generator's images are patient "
    "data.\nDo not pass it on.\n"
)
MARKS = {PRIVATE_MARK: NOTICE, ".gitignore": "*\n"}


def _has_fields(*fields: str) -> Callable[[bytes], bool]:
    def holds(content: bytes) -> bool:
        with suppress(ValueError, RecursionError):
            found = json.loads(content)
            return isinstance(found, dict) and found.keys() >= {"format", "protocol", *fields}
        return False

    return holds


RECOGNISED: dict[str, Callable[[bytes], bool]] = {
    "results.json": _has_fields("provenance", "rows"),
    "audit.json": _has_fields("provenance", "verdict"),
    "report.html": lambda page: bool(re.search(rb"<title>Privacy audit: [a-z-]+</title>", page)),
}
"""Our files are known by their content, since a user may save one of their own over them."""


def marked_private(folder: Path) -> Path:
    """Make a folder for its owner alone, which says so, and which git leaves out."""
    private_folder(folder)
    for name, text in MARKS.items():
        write_whole(folder / name, text.encode(), private=True)
    return folder


def is_private(folder: Path) -> bool:
    """By the notice's words, since a hospital may keep a file of that name among its images."""
    mark = folder / PRIVATE_MARK
    return mark.is_file() and mark.read_bytes().startswith(NOTICE.partition("\n")[0].encode())


def is_site(folder: Path) -> bool:
    return (folder / SITE_LIST).is_file()


def check_unshared(path: Path) -> None:
    """Refuse to put patient data in the output folder of any run."""
    real = Path(os.path.realpath(path))
    for folder in (real, *real.parents):
        files = (name for name in RECOGNISED if (folder / name).is_file())
        if is_site(folder) or any(RECOGNISED[x]((folder / x).read_bytes()) for x in files):
            raise InputError(
                f"{path}: it would hold patient data, and lies in {folder}, which is an output "
                "folder that is meant to be passed on. Choose a place outside that folder"
            )

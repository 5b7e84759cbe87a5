"""Where output goes. What may show a patient goes to a private folder, marked as such."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from ..cache.store import private_folder
from ..data.listing import PRIVATE_MARK, manifest_in
from ..errors import InputError

NOTICE = """\
Everything in this folder may show or name patients. A leaky generator's images are patient data.
Do not pass it on. The files outside this folder are safe to share.
"""


def output_folder(out: Path) -> Path:
    """Make the folder now, so that hours of work do not end in a refusal."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"{out}: cannot be used as the output folder: {error.strerror}") from error
    return out


def private_part(out: Path) -> Path:
    """OUT/private, with a notice in it. The loader passes over folders that hold this notice."""
    folder = private_folder(out / "private")
    (folder / PRIVATE_MARK).write_text(NOTICE, encoding="utf-8")
    return folder


def apart_from(inputs: Iterable[Path], out: Path | None) -> None:
    """Refuse to export into a folder of images, where the next run would read them as more."""
    for folder in inputs:
        inside = out and folder.is_dir() and out.resolve().is_relative_to(folder.resolve())
        if inside and not manifest_in(folder):
            raise InputError(f"{out}: it lies among the images of {folder}. Write elsewhere")

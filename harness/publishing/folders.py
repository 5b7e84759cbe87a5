"""The output folder of a command. What the harness did not write there, it never touches.

Whatever may show a patient goes to a private folder inside it, which is marked as such.
"""

import itertools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..cache.files import has_locks, not_ours, private_folder, write_whole
from ..data.listing import PRIVATE_MARK, manifest_in
from ..errors import InputError

PRIVATE, EARLIER = "private", "earlier"
NOTICE = """\
Everything in this folder may show or name patients. A leaky generator's images are patient data.
Do not pass it on. The files outside this folder are safe to share.
"""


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


def check_output(out: Path, *names: str) -> None:
    """Refuse, before anything is touched, a folder in which these files are someone else's."""
    if os.path.lexists(out) and not out.is_dir():
        raise InputError(f"{out}: cannot be used as the output folder: it is not a folder")
    for name in names:
        path = out / name
        if os.path.lexists(path) and not (path.is_file() and RECOGNISED[name](path.read_bytes())):
            raise not_ours(path)
    private = out / PRIVATE
    if os.path.lexists(private) and not (private / PRIVATE_MARK).exists():
        for path in sorted(private.iterdir()) if private.is_dir() else [private]:
            raise not_ours(path)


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
    check_output(out)
    folder = private_folder(output_folder(out) / PRIVATE)
    if not (folder / PRIVATE_MARK).exists():
        write_whole(folder / PRIVATE_MARK, NOTICE.encode())
    return folder


@contextmanager
def claimed(out: Path, *names: str) -> Iterator[None]:
    """Hold an output folder for one run, which will write these files in it."""
    check_output(out, *names)
    private = private_part(out)
    lock = FileLock(private / ".lock", timeout=0)
    try:
        if has_locks(private):
            lock.acquire()
    except Timeout:
        raise InputError(
            f"{out}: another run is writing to this folder. Wait for it, or choose another --out"
        ) from None
    try:
        yield
    finally:
        lock.release()


def keep_earlier(out: Path, shared: Iterable[Path], private: Iterable[Path]) -> Path:
    """Copy an earlier run's files to OUT/earlier/N, and move its private ones to private/earlier/N.

    So the private folder stays the only one that must not be passed on.
    """
    places = (Path(EARLIER, str(number)) for number in itertools.count(1))
    place = next(p for p in places if not ((out / p).exists() or (out / PRIVATE / p).exists()))
    for path in shared:
        write_whole(out / place / path.name, path.read_bytes())
    for path in private:
        path.rename(private_folder(out / PRIVATE / place) / path.name)
    return out / place


def drop_earlier(kept: Path) -> None:
    """Remove what `keep_earlier` kept."""
    for folder in (private_of(kept), kept):
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):  # It holds other runs.
            folder.parent.rmdir()


def private_of(folder: Path) -> Path:
    """The private folder that goes with the results in `folder`."""
    whole = folder.absolute()
    if whole.parent.name == EARLIER and not (whole / PRIVATE).exists():
        return whole.parents[1] / PRIVATE / EARLIER / whole.name
    return folder / PRIVATE


def apart_from(inputs: Iterable[Path], out: Path | None) -> None:
    """Refuse to export into a folder of images, where the next run would read them as more."""
    for folder in inputs:
        real = (Path(os.path.realpath(each)) for each in (out or folder, folder))
        inside = out and folder.is_dir() and Path.is_relative_to(*real)
        if inside and not manifest_in(folder):
            raise InputError(f"{out}: it lies among the images of {folder}. Write elsewhere")

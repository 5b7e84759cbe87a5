"""The output folder of a command. What the harness did not write there, it never touches.

It is meant to be passed on whole, so whatever may show a patient goes beside it, to OUT-private.
"""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..cache.digests import walk
from ..cache.files import has_locks, not_ours, private_folder, write_whole
from ..cache.marks import MARKS, RECOGNISED, check_unshared, is_private, marked_private
from ..cache.store import is_cache
from ..data.listing import manifest_in
from ..errors import InputError

EARLIER, LOCK = "earlier", ".lock"
INSIDE = "private"
"""The private folder's name in outputs that have it inside them."""
WARNING = "WARNING.txt"
"""It goes with exported images that may give patients away."""


def check_output(out: Path, *names: str) -> None:
    """Refuse, before anything is touched, a folder in which these files are someone else's."""
    if os.path.lexists(out) and not out.is_dir():
        raise InputError(f"{out}: cannot be used as the output folder: it is not a folder")
    for name in names:
        path = out / name
        if os.path.lexists(path) and not (path.is_file() and RECOGNISED[name](path.read_bytes())):
            raise not_ours(path)
    private = _beside(out)
    if os.path.lexists(private) and not is_private(private):
        for path in sorted(private.iterdir()) if private.is_dir() else [private]:
            if not is_cache(path):
                raise not_ours(path)


def check_shareable(out: Path, *sensitive: Path | None) -> None:
    """Refuse an output folder that would hold patient data, such as the `sensitive` paths."""
    if is_private(out):
        raise InputError(f"{out}: this is a private folder. Choose another --out")
    inner = (folder for folder, _ in walk(out, lambda x: x == out / INSIDE and is_private(x)))
    marked = filter(_holds_patients, inner if out.is_dir() else ())
    given = (path for path in (*sensitive, _beside(out)) if path and lies_in(path, out))
    for path in itertools.chain(given, marked):
        raise InputError(
            f"{path}: it may hold patient data, so it cannot lie in {out}, which is meant to be "
            "passed on. Move it, or choose another --out"
        )


def lies_in(path: Path, folder: Path) -> bool:
    """Whether it is that folder or under it, once links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _holds_patients(folder: Path) -> bool:
    exports = WARNING, "split.json"
    return is_private(folder) or is_cache(folder) or any((folder / x).exists() for x in exports)


def output_folder(out: Path) -> Path:
    """Make the folder now, so that hours of work do not end in a refusal."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"{out}: cannot be used as the output folder: {error.strerror}") from error
    return out


def private_part(out: Path) -> Path:
    """Make OUT-private. A private folder that lies inside OUT moves there."""
    check_output(out)
    folder, inside = _beside(out), out / INSIDE
    check_unshared(folder)
    if is_private(inside):
        places = (folder / INSIDE / str(number) for number in itertools.count(1))
        place = next(each for each in itertools.chain([folder], places) if not each.exists())
        place.parent.mkdir(exist_ok=True)
        for file in Path(shutil.move(inside, place)).rglob("*"):
            if file.is_file() and not file.is_symlink():
                file.chmod(0o600)
    return marked_private(folder)


@contextmanager
def claimed(out: Path, *names: str) -> Iterator[None]:
    """Hold an output folder for one run. One that is new goes again if nothing is written."""
    check_output(out, *names)
    new = [each for each in (out, _beside(out)) if not each.exists()]
    private = private_part(out)
    lock = FileLock(private / LOCK, timeout=0, mode=0o600)
    try:
        if has_locks(private):
            lock.acquire()
    except Timeout:
        raise InputError(
            f"{out}: another run is writing to this folder. Wait for it, or choose another --out"
        ) from None
    try:
        output_folder(out)
        yield
    finally:
        lock.release()
        for folder in filter(Path.is_dir, new):
            if {each.name for each in folder.iterdir()} <= {LOCK, *MARKS}:
                shutil.rmtree(folder)


def keep_earlier(out: Path, shared: Iterable[Path], private: Iterable[Path]) -> Path:
    """Copy an earlier run's files to OUT/earlier/N, and move its private ones to their like."""
    places, beside = (Path(EARLIER, str(n)) for n in itertools.count(1)), private_of(out)
    place = next(p for p in places if not ((out / p).exists() or (beside / p).exists()))
    for path in shared:
        write_whole(out / place / path.name, path.read_bytes())
    for path in private:
        path.rename(private_folder(beside / place) / path.name)
    return out / place


def drop_earlier(kept: Path) -> None:
    """Remove what `keep_earlier` kept."""
    for folder in (private_of(kept), kept):
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):  # It holds other runs.
            folder.parent.rmdir()


def private_of(folder: Path) -> Path:
    """The private folder that goes with the results in `folder`."""
    if is_private(folder / INSIDE):
        return folder / INSIDE
    whole = folder.resolve()
    if whole.parent.name == EARLIER and not _beside(folder).exists():
        return private_of(whole.parents[1]) / EARLIER / whole.name
    return _beside(folder)


def _beside(out: Path) -> Path:
    named = out.resolve() if out.name in ("", "..") or out.is_symlink() else out
    return named.parent / f"{named.name}-private"


def check_export(inputs: Iterable[Path], out: Path) -> None:
    """Refuse to export patients' images where they would be passed on, or read as more data."""
    check_unshared(out)
    for folder in inputs:
        if folder.is_dir() and lies_in(out, folder) and not manifest_in(folder):
            raise InputError(f"{out}: it lies among the images of {folder}. Write elsewhere")

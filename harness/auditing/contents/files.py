"""Which files would leave, with the members of archives unpacked."""

import gzip
import itertools
import os
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from ...cache.digests import file_digest, key, walk
from ...data.limits import MOST_BYTES, MOST_IMAGES
from ...data.listing import TABLES, list_files, named_elsewhere
from ...data.options import USUAL, ReadingOptions
from ...data.readers import ALL_ENDINGS, blamed_on, files_of
from ...data.spelling import natural
from ...errors import InputError
from . import reasons

MOST_NESTED = 3
TAR = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
ZIP = (".zip", ".docx", ".xlsx", ".pptx", ".odt", ".ods")


@dataclass
class File:
    """A file, an empty folder or a member of an archive, and what became of it."""

    name: str
    path: Path
    digest: str = ""
    """Its SHA-256. It is empty for what is no plain file."""
    in_archive: bool = False
    is_container: bool = False
    """A folder or an archive, whose members are listed in its place."""
    images: int = 0
    unexamined: str = ""
    """One of `reasons`, if any part of it was not examined."""
    detail: str = ""
    """More on that. It may quote the file, and so it is private."""
    opaque: int = 0
    """For a small file in an unknown format, its bytes after compression."""
    texts: list[tuple[str, str]] = field(default_factory=list)
    """Its text outside the pixels, each with the name of its field."""

    def bar(self, reason: str, detail: object = "") -> None:
        """Record the first reason why it was not examined in full."""
        if not self.unexamined:
            self.unexamined, self.detail = reason, str(detail).removeprefix(f"{self.path}: ")


def files_under(source: Path, options: ReadingOptions = USUAL) -> list[File]:
    """All of a folder, one file, or a manifest with its files and those that lie beside them."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    unlisted: set[Path] = set()
    if source.is_dir():
        root, paths = source, {*_walked(source), *named_elsewhere(source)}
    elif source.suffix.lower() in (*TABLES, ".txt"):
        entries = list_files(source, options=options).entries
        named = [each for entry in entries for each in (entry.path, entry.mask) if each]
        root, paths = source.parent, {source, *(f for each in named for f in files_of(each))}
        beside = (each for folder in {path.parent for path in named} for each in folder.iterdir())
        unlisted = {each for each in beside if not each.is_dir()} - paths
    else:
        root, paths = source.parent, set(files_of(source))
    files = [_file(path, root, path in unlisted) for path in paths | unlisted]
    return sorted(files, key=lambda file: natural(file.name))


def digest_of(files: Iterable[File]) -> str:
    """It changes with any byte and any name, and not with where the folder lies."""
    return key(sorted((file.name, file.digest) for file in files if not file.in_archive))


def _walked(root: Path) -> Iterator[Path]:
    for folder, names in walk(root):
        yield from (folder / name for name in names)
        if folder != root and not any(folder.iterdir()):
            yield folder


def _file(path: Path, root: Path, unlisted: bool) -> File:
    file = File(Path(os.path.relpath(path, root)).as_posix(), path, is_container=path.is_dir())
    with suppress(OSError):
        file.digest = file_digest(path) if path.is_file() else ""
    if unlisted:
        file.bar(reasons.UNLISTED)
    elif not (file.digest or file.is_container):
        file.bar(reasons.UNREADABLE, "it is a broken link, a device, or not readable for you")
    return file


class Unpacker:
    """Unpacks archives into a scratch folder, under names of its own making."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.numbers = scratch, itertools.count()
        self.bytes_left, self.members_left = MOST_BYTES, MOST_IMAGES

    def with_members(self, files: Iterable[File], depth: int = 0) -> Iterator[File]:
        """Each file, followed by its members if it is an archive."""
        for file in files:
            yield file
            if _is_archive(file) and not (file.unexamined or file.is_container):
                yield from self.with_members(self._members(file, depth), depth + 1)

    def _members(self, archive: File, depth: int) -> list[File]:
        archive.is_container, members = True, []
        if depth == MOST_NESTED:
            archive.bar(reasons.TOO_LARGE, f"archives are nested more than {MOST_NESTED} deep")
            return []
        # Members of one folder stay together, since a header may name the file beside it.
        folders: dict[PurePosixPath, Path] = {}
        try:
            with blamed_on(archive.path):
                for name, size, content in _opened(archive):
                    self.bytes_left -= size
                    self.members_left -= 1
                    if min(self.bytes_left, self.members_left) < 0:
                        archive.bar(
                            reasons.TOO_LARGE,
                            "unpacking it would pass the limit on the size or the number of "
                            "unpacked files",
                        )
                        return []
                    inner = PurePosixPath(name.replace("\\", "/"))
                    path = folders.setdefault(inner.parent, self._folder()) / _safe(inner.name)
                    path = self._folder() / path.name if path.exists() else path
                    _copy(content, path)
                    members.append(File(f"{archive.name}/{name}", path, file_digest(path), True))
        except InputError as error:
            archive.bar(reasons.UNREADABLE, error)
        return members

    def _folder(self) -> Path:
        return self.scratch / str(next(self.numbers))


def _is_archive(file: File) -> bool:
    name = file.name.lower()
    return name.endswith((*ZIP, *TAR, ".gz")) and not name.endswith(ALL_ENDINGS)


def _opened(archive: File) -> Iterator[tuple[str, int, IO[bytes] | gzip.GzipFile]]:
    """Each member's name, size and content."""
    name = archive.name.lower()
    if name.endswith(ZIP):
        with zipfile.ZipFile(archive.path) as zipped:
            listed = zipped.infolist()
            notes = [zipped.comment, *(each.comment for each in listed)]
            archive.texts += [("comment", each.decode(errors="replace")) for each in notes if each]
            archive.texts += [("name", each.filename) for each in listed if each.is_dir()]
            accounted = sum(each.compress_size + 2 * len(each.filename) + 256 for each in listed)
            if archive.path.stat().st_size > accounted + 2**12:
                archive.bar(reasons.HIDDEN, "the archive is larger than the files that it lists")
            for member in (each for each in listed if each.file_size or not each.is_dir()):
                with zipped.open(member) as content:
                    yield member.filename, member.file_size, content
    elif name.endswith(TAR):
        with tarfile.open(archive.path, ignore_zeros=True) as tarred:
            for entry in tarred:
                if entry.isfile() and (stream := tarred.extractfile(entry)):
                    yield entry.name, entry.size, stream
                else:
                    archive.texts += [("name", entry.name), ("name", entry.linkname)]
    else:
        with gzip.open(archive.path) as unzipped:
            size = unzipped.seek(MOST_BYTES + 1)
            unzipped.seek(0)
            yield PurePosixPath(archive.name).stem, size, unzipped


def _safe(name: str) -> str:
    return "".join(c if c.isalnum() or c in "._- " else "_" for c in name[-100:]).strip(".") or "_"


def _copy(content: IO[bytes] | gzip.GzipFile, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as copy:
        while block := content.read(2**20):
            copy.write(block)

"""Fetching a public data set, and keeping it in the cache folder with a manifest."""

import http.client
import shutil
import tarfile
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import tomli_w

from ..cache.digests import content_digest, walk
from ..cache.store import Store
from ..console.text import file_name
from ..contracts import PublicSet
from ..contracts.context import Progress
from ..errors import InputError
from .manifest import write_manifest
from .spelling import natural

WAIT_SECONDS = 30
CHUNK = 2**20
SETS = "datasets"

Member = tuple[str, int, Callable[[], IO[Any] | None]]
"""A file's path with forward slashes, its size, and a way to open it."""


def home_of(public: PublicSet, cache: Path | None) -> Path:
    """Its folder, which is there only once the set is whole."""
    return Store(cache, read_only=True).folder / SETS / file_name(public.name)


def is_public_set(path: Path, cache: Path) -> bool:
    """Whether it is the folder into which a set was fetched."""
    return path.resolve().parent == (cache / SETS).resolve() and (path / "credit.toml").is_file()


def fetch(public: PublicSet, source: str, cache: Path | None, progress: Progress) -> Path:
    """`source` is an address, an archive or a folder. A sound copy that is here already stays."""
    home = home_of(public, Store(cache).folder)
    if (home / "manifest.csv").is_file() and content_digest(
        home / public.subfolder
    ) == public.digest:
        return home
    home.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.parent, prefix=".fetching-") as scratch:
        made, local = Path(scratch, "set"), Path(source).expanduser()
        if source.lower().startswith(("http://", "https://")):
            _download(source, local := Path(scratch, "archive"), public.most_bytes, progress)
        elif not local.exists():
            raise InputError(f"{source}: no such file or folder")
        try:
            rows = _unpack(public, local, made / public.subfolder)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
            raise InputError(f"{source}: it is not a whole zip or tar archive") from error
        if (found := content_digest(made / public.subfolder)) != public.digest:
            raise InputError(
                f"{source}: this is not the set {public.name}, or not all of it. Its "
                f"{len(rows):,} files have the digest {found}, and should have {public.digest}. "
                "Nothing was kept"
            )
        _describe(public, rows, made)
        shutil.rmtree(home, ignore_errors=True)
        made.rename(home)
    return home


def _download(url: str, file: Path, most: int, progress: Progress) -> None:
    try:
        with urllib.request.urlopen(url, timeout=WAIT_SECONDS) as response, file.open("wb") as copy:
            promised = response.length or 0
            while max(promised, copy.tell()) <= most and (chunk := response.read(CHUNK)):
                copy.write(chunk)
                progress(copy.tell(), promised)
            if max(promised, copy.tell()) > most:
                raise InputError(f"{url}: it is past this set's limit of {most:,} bytes")
            if copy.tell() < promised:
                raise ConnectionError("the connection was cut")
    except (OSError, http.client.HTTPException) as error:
        raise InputError(
            f"{url}: it could not be downloaded ({error}). Nothing was kept. Try again, or give a "
            "copy or a mirror with --from"
        ) from error


def _unpack(public: PublicSet, source: Path, folder: Path) -> dict[str, dict[str, str]]:
    """Copy the files that the set keeps, and return their cells by name. No link is unpacked."""
    rows, total = {}, 0
    for path, size, opened in _members(source, public.subfolder):
        _, inside, name = f"/{path}".partition(f"/{public.subfolder}/")
        is_plain = inside and "\\" not in name and not {"", ".", ".."} & {*name.split("/")}
        if not is_plain or "__MACOSX/" in path or (row := public.row(name)) is None:
            continue
        if (total := total + size) > public.most_bytes:
            raise InputError(f"its files are past this set's limit of {public.most_bytes:,} bytes")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content := opened():
            with content, (folder / name).open("wb") as copy:
                shutil.copyfileobj(content, copy)
        rows[name] = dict(row)
    return rows


def _members(source: Path, inner: str) -> Iterator[Member]:
    """A folder may be the set's `inner` one, or hold it."""
    if source.is_dir():
        root = source / inner if (source / inner).is_dir() else source
        files = (folder / name for folder, names in walk(root) for name in names)
        for file in filter(Path.is_file, files):
            name = f"{inner}/{file.relative_to(root).as_posix()}"
            yield name, file.stat().st_size, partial(file.open, "rb")
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as zipped:
            yield from ((x.filename, x.file_size, partial(zipped.open, x)) for x in zipped.filelist)
    else:
        with tarfile.open(source) as packed:
            plain = (each for each in packed if each.isfile())
            yield from ((x.name, x.size, partial(packed.extractfile, x)) for x in plain)


def _describe(public: PublicSet, rows: dict[str, dict[str, str]], folder: Path) -> None:
    """Write its manifest, and the credit.toml that results on it should be published with."""
    names = sorted(rows, key=natural)
    headings = ["path", *(heading for row in rows.values() for heading in row)]
    columns = {h: [rows[name].get(h, "") for name in names] for h in dict.fromkeys(headings)}
    write_manifest(folder, columns | {"path": [f"{public.subfolder}/{name}" for name in names]})
    credit = {"name": public.name, "credit": f"{public.credit} {public.terms}"}
    (folder / "credit.toml").write_text(tomli_w.dumps(credit), encoding="utf-8")

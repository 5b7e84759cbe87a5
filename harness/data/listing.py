"""Which files make up a data set, in an order that is the same on every machine."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..cache.digests import walk
from ..errors import InputError
from .limits import check_set
from .manifest import Entry, read_manifest
from .readers import blamed_on, reader_for
from .readers.dicom import read_dicom
from .readers.nifti import geometry, read_nifti

CLUTTER = ("__macosx", "thumbs.db", "desktop.ini", "dicomdir", "@eadir")
PRIVATE_MARK = "DO-NOT-SHARE.txt"
"""Marks a folder of the harness's own pictures, which are not data."""
LABEL_WORDS = re.compile(r"(?<![a-z])(seg|segmentations?|masks?|labels?(tr|ts)?|gt)(?![a-z])")


@dataclass(frozen=True)
class Listing:
    """The image files of a data set, and the files that were passed over."""

    entries: list[Entry]
    skipped: list[str]
    warnings: list[str]


def natural(text: str) -> tuple[list[str | int], str]:
    """A sort key under which 2 comes before 10."""
    parts = re.split(r"([0-9]{1,100})", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text


def is_clutter(name: str) -> bool:
    """Whether a relative path is something that an operating system or a viewer left behind."""
    return any(part.startswith(".") or part.lower() in CLUTTER for part in name.split("/"))


def manifest_in(path: Path) -> Path | None:
    """A folder's manifest, in whichever case its name is written."""
    with blamed_on(path):
        inside = sorted(path.iterdir()) if path.is_dir() else []
    return next((file for file in inside if file.name.lower() == "manifest.csv"), None)


def list_files(path: Path, patient_pattern: str = "") -> Listing:
    """The files of a folder, a manifest, or one file of images."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    path = manifest_in(path) or path
    if path.is_dir():
        listing = _folder(path)
    elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
        listing = Listing(read_manifest(path), [], [])
    elif path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f'{path}: a manifest is a CSV file. Save this sheet as "CSV UTF-8"')
    else:
        listing = Listing([_entry(path, path.name)], [], [])
    entries = sorted(listing.entries, key=lambda entry: natural(entry.name))
    return replace(
        listing, entries=_matched(entries, patient_pattern) if patient_pattern else entries
    )


def _folder(root: Path) -> Listing:
    entries, skipped = [], []
    for file in _walk(root):
        name = file.relative_to(root).as_posix()
        if is_clutter(name) or reader_for(file) is None:
            skipped.append(name)
        else:
            entries.append(_entry(file, name))
            check_set(root, len(entries))
    entries, unpaired = _with_label_maps(entries)
    if not entries:
        raise InputError(f"{root}: no images in this folder ({len(skipped)} other files)")
    warnings = [f"{name}: a label map that fits no one volume was left out" for name in unpaired]
    volumes = [entry.name for entry in entries if reader_for(entry.path) is read_nifti]
    folders = Counter(name.split("/")[0] for name in volumes if "/" in name)
    if sum(count > 1 for count in folders.values()) > 1:
        warnings.append(
            "each NIfTI volume counts as a patient. If volumes in one folder are of one person, "
            "say so in a manifest, or with --patient-pattern '^[^/]+'"
        )
    return Listing(entries, skipped + unpaired, warnings)


def _walk(root: Path) -> Iterator[Path]:
    for folder, names in walk(root):
        if PRIVATE_MARK not in names:
            yield from (folder / name for name in names)


def _entry(file: Path, name: str) -> Entry:
    reader = reader_for(file)
    *folders, _ = name.split("/")
    if reader is read_nifti:
        return Entry(file, name, folder=name)
    scan = "" if reader is read_dicom else "/".join(folders[1:])
    return Entry(file, name, scan=scan, folder=folders[0] if folders else "")


def _with_label_maps(entries: list[Entry]) -> tuple[list[Entry], list[str]]:
    """Pair each NIfTI file named as labels with the volume of its shape and the likest name."""

    def stem(entry: Entry) -> str:
        return LABEL_WORDS.sub("", re.sub(r"(^|/)images(tr|ts)?/", r"\1/", entry.name.lower()))

    shapes = {}
    for entry in entries:
        if reader_for(entry.path) is read_nifti:
            with blamed_on(entry.path):
                shapes[entry] = geometry(entry.path)
    maps = {entry for entry in shapes if LABEL_WORDS.search(entry.name.lower())}
    stems = {entry: stem(entry) for entry in shapes}
    claims: dict[Entry, list[Entry]] = {}
    for labels in maps:
        likeness = {
            volume: len(os.path.commonprefix([stems[volume], stems[labels]]))  # noqa: RUF071
            for volume in shapes.keys() - maps
            if shapes[volume] == shapes[labels]
        }
        most = max(likeness.values(), default=0)
        best = [volume for volume, length in likeness.items() if length == most]
        if len(best) == 1:
            claims.setdefault(best[0], []).append(labels)
    masks = {volume: found[0].path for volume, found in claims.items() if len(found) == 1}
    paired = [replace(entry, mask=masks.get(entry)) for entry in entries if entry not in maps]
    return paired, sorted(entry.name for entry in maps if entry.path not in masks.values())


def _matched(entries: list[Entry], pattern: str) -> list[Entry]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"the patient pattern {pattern!r} is no regular expression: {error}"
        ) from error
    matched = []
    for entry in entries:
        found = compiled.search(entry.name)
        patient = found and found[compiled.groupindex.get("patient", min(1, compiled.groups))]
        if not (entry.patient or patient):
            raise InputError(
                f"{entry.path}: the patient pattern {pattern!r} finds no id in its name"
            )
        matched.append(replace(entry, patient=entry.patient or patient or ""))
    return matched

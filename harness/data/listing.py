"""Which files make up a data set, in an order that is the same on every machine."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..console.text import counted
from ..errors import InputError
from .entry import FileEntry
from .layouts import with_known_layouts
from .limits import check_set
from .lookup import data_files, is_clutter
from .manifest import is_manifest, read_manifest
from .masks import with_masks
from .options import USUAL, ReadingOptions
from .readers import (
    MULTI_PURPOSE,
    blamed_on,
    files_of,
    is_picture,
    is_volume,
    reader_for,
    without_ending,
)
from .readers.dicom import read_dicom
from .spelling import id_in, natural
from .tables import OTHER_TABLES, TABLES

MANIFESTS = "manifest.csv", "manifest.xlsx", "manifest.jsonl"
ARRAYS_AND_CLIPS = "HDF5, MATLAB, PyTorch and video files beside other images"
PREVIEWS = "previews of volumes, and pictures on a patient's disc"


@dataclass(frozen=True)
class Listing:
    """The image files of a data set, and the files that were passed over."""

    entries: list[FileEntry]
    skipped: Counter[str]
    """How many there were of each kind."""
    warnings: list[str]


def manifest_in(path: Path) -> Path | None:
    """A folder's manifest, in whichever case its name is written."""
    with blamed_on(path):
        inside = sorted(path.iterdir()) if path.is_dir() else []
    return next((file for name in MANIFESTS for file in inside if file.name.lower() == name), None)


def list_files(
    path: Path, patient_pattern: str = "", options: ReadingOptions = USUAL, synthetic: bool = False
) -> Listing:
    """The files of a folder, a manifest, or one file of images.

    No `synthetic` picture is taken for a mask, since it would then go unexamined.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    path = path.parent if path.name.lower() == "dicomdir" else path
    if (own := manifest_in(path)) and (own.suffix.lower() == ".csv" or not synthetic):
        path = own
    if path.is_dir():
        listing = _folder(path, synthetic)
    elif is_manifest(path):
        listing = Listing(read_manifest(path, options.columns), Counter(), [])
    elif path.suffix.lower() in (".xls", ".ods"):
        raise InputError(f'{path}: save this sheet as .xlsx, or as "CSV UTF-8"')
    else:
        listing = Listing([_entry(path, path.name)], Counter(), [])
    entries = sorted(listing.entries, key=lambda entry: natural(entry.name))
    return replace(
        listing, entries=_matched(entries, patient_pattern) if patient_pattern else entries
    )


def named_elsewhere(path: Path) -> list[Path]:
    """The files outside `path` that reading it would open, as those that a manifest lists."""
    with suppress(InputError):  # Then it is no set of images.
        source = manifest_in(path) or path
        if is_manifest(source) or is_volume(source):
            listed = (each for e in list_files(source).entries for each in (e.path, e.mask) if each)
            files = (file for each in listed for file in files_of(each))
            return [file for file in files if ".." in file.parts or not file.is_relative_to(path)]
    return []


def _folder(root: Path, synthetic: bool) -> Listing:
    entries, others, clutter, discs = [], [], 0, set()
    for file in data_files(root):
        name = file.relative_to(root).as_posix()
        if is_clutter(name):
            clutter += 1
            discs |= {file.parent} if file.name.lower() == "dicomdir" else set()
        elif not file.exists():
            raise InputError(f"{file}: it is a broken link. Mend it, or remove it")
        elif file.is_dir() or reader_for(file) is None:
            others.append(file)
        else:
            entries.append(_entry(file, name))
            check_set(root, len(entries))
    if not entries:
        raise InputError(
            f"{root}: no images in this folder ({counted(clutter + len(others), 'other file')})"
        )
    entries, beside = _without_accessories(entries, discs, synthetic)
    pixels = {file for entry in entries if is_volume(entry.path) for file in files_of(entry.path)}
    entries = with_known_layouts(entries, root.absolute().name)
    entries, unpaired = with_masks(entries, pictures=not synthetic)
    if not entries:
        raise InputError(
            f"{root}: it holds only masks (label maps), going by the files' names, and no images"
        )
    skipped = {
        "files that a system or a viewer left behind": clutter,
        "files that are not images": len(set(others) - pixels),
        "label maps that fit no one image": len(unpaired),
        **Counter(beside.values()),
    }
    warnings = [
        f"{name}: this mask (label map) was left out, since it could not be paired with exactly "
        "one image"
        for name in unpaired[:3]
    ]
    if unread := [each.name for each, kind in beside.items() if kind == ARRAYS_AND_CLIPS]:
        warnings.append(
            f"{counted(len(unread), 'file')} such as {unread[0]} lie beside images in other "
            "formats, and were not read. If they are the data, list them in a manifest"
        )
    endings = *TABLES, *OTHER_TABLES
    tables = sorted(x.name for x in others if x.parent == root and x.suffix.lower() in endings)
    if tables and not synthetic and not any(entry.layout for entry in entries):
        warnings.append(
            f"{tables[0]} was not read as a manifest. If it says whose the images are, give it in "
            "place of the folder"
        )
    return Listing(entries, +Counter(skipped), warnings)


def _without_accessories(
    entries: list[FileEntry], discs: set[Path], synthetic: bool
) -> tuple[list[FileEntry], dict[FileEntry, str]]:
    """The data, and what each of the other files is. `discs` are the folders with a DICOMDIR."""
    others = dict.fromkeys(
        (x for x in entries if x.name.lower().endswith(MULTI_PURPOSE)), ARRAYS_AND_CLIPS
    )
    if len(others) == len(entries):
        return entries, {}
    volumes = {without_ending(each.name) for each in entries if is_volume(each.path)}
    for entry in (each for each in entries if is_picture(each.path) and not synthetic):
        ends = (each.start() for each in re.finditer(r"[-_.]", entry.name)) if volumes else ()
        on_a_disc = bool(discs) and not discs.isdisjoint(entry.path.parents)
        if on_a_disc or any(entry.name[:end] in volumes for end in ends):
            others[entry] = PREVIEWS
    kept = [each for each in entries if each not in others]
    return (kept, others) if kept else (entries, {})


def _entry(file: Path, name: str) -> FileEntry:
    reader = reader_for(file)
    *folders, _ = name.split("/")
    if is_volume(file):
        return FileEntry(file, name, folder=name)
    scan = "" if reader is read_dicom else "/".join(folders[1:])
    return FileEntry(file, name, scan=scan, folder=folders[0] if folders else "")


def _matched(entries: list[FileEntry], pattern: str) -> list[FileEntry]:
    try:
        re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"the patient pattern {pattern!r} is not a valid regular expression: {error}"
        ) from error
    matched = []
    for entry in entries:
        patient = id_in(entry.name, pattern)
        if not (entry.patient or patient):
            raise InputError(
                f"{entry.path}: the patient pattern {pattern!r} finds no id in its name"
            )
        named = replace(entry, patient=patient or "", by_pattern=True)
        matched.append(entry if entry.patient and not entry.by_pattern else named)
    return matched

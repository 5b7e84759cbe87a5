"""Loading a user's data set: list, decode, name the patients, drop repeats, and remember it."""

import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ..cache.code import source_digest
from ..cache.digests import file_digest, key
from ..cache.store import Store
from ..contracts import ImageSet, Window
from ..errors import InputError
from .dataset import NOT_PATIENT_LEVEL, Dataset, without_repeats
from .decode import Progress, Slice, decode_all, in_parallel
from .limits import check_set
from .listing import Listing, list_files, natural
from .manifest import Entry
from .readers import blamed_on
from .spelling import look_of


def load(
    path: Path,
    side: int,
    *,
    window: Window | None = None,
    patient_pattern: str = "",
    synthetic: bool = False,
    store: Store | None = None,
    progress: Progress = lambda done, total: None,
) -> Dataset:
    """The images of a folder or manifest, at `side` pixels.

    `synthetic` images have no patients, and keep their repeats and blanks, which are part of what
    is released. Their `window` is the real images', and gives way if it cannot apply.
    """
    listing = list_files(path, patient_pattern)
    check_set(path, len(listing.entries), side)

    def compute() -> Dataset:
        # Decoders warn of oddities in headers, quoting values that may identify a patient.
        with warnings.catch_warnings(action="ignore"):
            return _load(listing, str(path), side, window, synthetic, progress)

    if store is None:
        dataset = compute()
    else:
        files = list(in_parallel(_identity, listing.entries, progress))
        parts = [source_digest(__name__), files, side, window and vars(window), synthetic]
        dataset = store.remember(key("load", *parts), compute)
    return replace(
        dataset,
        source=str(path),
        skipped=dataset.skipped + len(listing.skipped),
        warnings=(*listing.warnings, *dataset.warnings),
    )


def _identity(entry: Entry) -> str:
    with blamed_on(entry.path):
        contents = [file_digest(file) for file in (entry.path, entry.mask) if file]
    return key(
        contents, entry.name, entry.patient, entry.scan, entry.site, entry.role, entry.folder
    )


def _load(
    listing: Listing,
    source: str,
    side: int,
    wanted: Window | None,
    synthetic: bool,
    progress: Progress,
) -> Dataset:
    files, window = decode_all(listing.entries, side, wanted, progress)
    slices = [each for file in files for each in file.slices]
    if not slices:
        raise InputError(f"{source}: none of its {len(files)} files holds an image")
    images = [file for file in files if file.slices]
    low, high = min(file.low for file in images), max(file.high for file in images)
    notes = [f"{file.slices[0].entry.name}: {file.warning}" for file in images if file.warning][:3]
    if wanted and window and window.name != wanted.name:
        problem = f"its values ({low:g} to {high:g}) are not in the units of the window ({wanted})"
        if not synthetic:
            raise InputError(f"{source}: {problem}. Give a window as CENTRE,WIDTH in its own units")
        notes.append(f"{problem}, so they were scaled by their own range ({window})")
    elif (wanted and not synthetic) or window:
        ready = sum(file.units == "display" or not window for file in images)
        if ready:
            notes.append(f"{ready} file(s) came ready for display, and got no window")

    patients = ["" if synthetic else _patient(each) for each in slices]
    patient_level = any(patients)
    if not patient_level:
        patients = [f"{each.entry.name}#{index}" for index, each in enumerate(slices)]
    elif not all(patients):
        raise InputError(
            f"{slices[patients.index('')].entry.path}: this file has no patient, and others have "
            "one. Move it into its patient's folder, or list the files in a manifest"
        )
    if flattened := [each for each in slices if each.flattened]:
        cause = "Either the files are in different units, or the window is too narrow"
        lost = set(patients) - {p for p, s in zip(patients, slices, strict=True) if not s.flattened}
        if patient_level and lost:
            raise InputError(
                f"{slices[patients.index(min(lost))].entry.path}: the window leaves nothing of any "
                f"of this patient's images, in a set with values from {low:g} to {high:g}. {cause}"
            )
        notes.append(
            f"the window leaves nothing of {len(flattened)} image(s), such as {flattened[0].name}. "
            f"{cause}"
        )
    names, patient_numbers = _numbered(patients)
    _, scans = _numbered([each.entry.scan or each.series for each in slices])
    _, sites = _numbered([each.entry.site for each in slices])
    roles = _roles(slices, patients, source) if patient_level else None
    order = np.lexsort(([each.position for each in slices], scans, patient_numbers))
    slices = [slices[index] for index in order]

    masks = [each.mask for each in slices if each.mask is not None]
    if 0 < len(masks) < len(slices):
        notes.append(f"only {len(masks)} of {len(slices)} images have a mask, so none is used")
    shape = max(len(each.pixels) for each in slices), side, side
    dataset = Dataset(
        ImageSet(
            torch.from_numpy(np.stack([np.broadcast_to(each.pixels, shape) for each in slices])),
            torch.tensor(patient_numbers)[order],
            torch.tensor(sites)[order],
            torch.from_numpy(np.stack(masks)) if len(masks) == len(slices) else None,
        ),
        torch.tensor(scans)[order],
        tuple(names),
        tuple(roles.get(name) for name in names)
        if roles is not None
        else tuple(each.entry.role or None for each in slices),
        source,
        files=tuple(each.name for each in slices),
        patient_level=patient_level,
        flattened=len(flattened),
        skipped=len(files) - len(images),
        window=window,
        value_range=(low, high),
        sizes=tuple((*size, n) for size, n in Counter(each.size for each in slices).most_common()),
        warnings=tuple(notes),
        unidentified=None if synthetic else _unidentified(slices),
    )
    if synthetic:
        return dataset
    dataset = without_repeats(dataset, [each.fingerprint for each in slices])
    if dataset.shared and patient_level:
        notes.append(
            f"{dataset.shared} images also stand under another patient, and were kept under the "
            "first. If two ids are one person, merge them"
        )
    return replace(dataset, warnings=(*notes, *([] if patient_level else [NOT_PATIENT_LEVEL])))


def _patient(each: Slice) -> str:
    """The user's word goes before the header's, and the header's before the folder's."""
    guess = f"unidentified {each.series}" if each.patient == "" else ""
    return each.entry.patient or each.patient or each.entry.folder or guess


def _unidentified(slices: list[Slice]) -> str | None:
    names = {each.entry.name for each in slices if each.patient == "" and not each.entry.patient}
    if not names:
        return None
    others = f" (and {len(names) - 1} other files)" if len(names) > 1 else ""
    return (
        f"{min(names, key=natural)}{others}: the PatientID is empty, so whose images these are is "
        "a guess. Name the patients in a manifest, or with --patient-pattern"
    )


def _numbered(labels: list[str]) -> tuple[list[str], list[int]]:
    names = sorted(set(labels), key=natural)
    numbers = {name: number for number, name in enumerate(names)}
    return names, [numbers[label] for label in labels]


def _roles(slices: list[Slice], patients: list[str], source: str) -> dict[str, str]:
    spellings: dict[str, str] = {}
    roles: dict[str, str] = {}
    for each, patient in zip(slices, patients, strict=True):
        other = spellings.setdefault(look_of(patient), patient)
        if other != patient:
            raise InputError(
                f"{source}: the patients {other!r} and {patient!r} differ only in case, by '.0' or "
                "in what cannot be seen. Spell them alike if they are one person, and further "
                "apart if not"
            )
        if (role := each.entry.role) and roles.setdefault(patient, role) != role:
            raise InputError(
                f"{source}: patient {patient!r} has two roles, {roles[patient]} and {role}"
            )
    return roles

"""Loading a user's data set: list, decode, name the patients, drop repeats, and remember it."""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ..cache.code import source_digest
from ..cache.digests import file_digest, key
from ..cache.shelf import Image, Kept
from ..cache.store import Store
from ..console.text import counted
from ..contracts import ImageSet, Window
from ..contracts.context import Progress
from ..errors import InputError
from .classes import with_classes
from .dataset import NOT_PATIENT_LEVEL, Dataset, without_repeats
from .decode import Decoded, decode_all, in_parallel
from .doubts import DOUBTS, advice
from .entry import FileEntry
from .grids import Grid
from .identity import Identities, identify, places_of, roles_of, scans_of
from .limits import check_set
from .listing import Listing, list_files
from .options import USUAL, ReadingOptions
from .readers import blamed_on, files_of
from .readers.stack import ReadRequest
from .slices import Slice
from .spelling import natural


def load(
    path: Path,
    side: int | Grid,
    *,
    window: Window | None = None,
    patient_pattern: str = "",
    synthetic: bool = False,
    store: Store | None = None,
    progress: Progress = lambda done, total: None,
    options: ReadingOptions = USUAL,
    keep: Callable[[Image], Kept] | None = None,
    listing: Listing | None = None,
) -> Dataset:
    """The images of a folder or manifest, at `side` pixels.

    `synthetic` images have no patients, and keep their repeats and blanks, which are part of what
    is released. Their `window` is the real images', and gives way if it cannot apply.
    `keep` is given each image at its own size, so with it the files are always read.
    With a `listing`, the `path` only names the set.
    """
    listing, grid = listing or list_files(path, patient_pattern, options, synthetic), Grid.of(side)
    check_set(path, len(listing.entries), grid.shape)

    def compute() -> Dataset:
        # Decoders warn of oddities in headers, quoting values that may identify a patient.
        with warnings.catch_warnings(action="ignore"):
            request = ReadRequest(everything=synthetic, options=options, keep=keep)
            return _load(listing, str(path), grid, window, request, progress)

    if store is None or keep:
        dataset = compute()
    else:
        files = list(in_parallel(_identity, listing.entries, progress))
        parts = [source_digest(__name__), files, grid, window and vars(window), synthetic]
        dataset = store.remember(key("load", *parts, options.given), compute)
    return replace(
        dataset,
        source=str(path),
        entries=tuple(listing.entries),
        skipped=dataset.skipped + listing.skipped.total(),
        skipped_as=(*dataset.skipped_as, *listing.skipped.items()),
        warnings=(*listing.warnings, *dataset.warnings),
    )


def _identity(entry: FileEntry) -> str:
    files = [each for file in (entry.path, entry.mask) if file for each in files_of(file)]
    with blamed_on(entry.path):
        contents = [file_digest(file) for file in files]
    return key(contents, {name: x for name, x in vars(entry).items() if isinstance(x, str | bool)})


def _load(
    listing: Listing,
    source: str,
    grid: Grid,
    wanted: Window | None,
    request: ReadRequest,
    progress: Progress,
) -> Dataset:
    synthetic = request.everything
    files, window = decode_all(listing.entries, grid, wanted, progress, request)
    slices = [each for file in files for each in file.slices]
    skipped = Counter(file.skipped for file in files if file.skipped)
    if not slices:
        kinds = "; ".join(skipped)
        raise InputError(
            f"{source}: there is no image in its {counted(len(files), 'file')}, only {kinds}"
        )
    images = [file for file in files if file.slices]
    value_range = min(file.low for file in images), max(file.high for file in images)
    notes = [f"{file.slices[0].entry.name}: {file.warning}" for file in images if file.warning][:3]
    notes += notes_on_the_window(images, source, wanted, window, synthetic)

    ids = Identities([""] * len(slices), "", [], None) if synthetic else identify(slices)
    patient_level = any(ids.patients)
    notes += _notes_on_flattening(slices, ids.patients, value_range)
    alone = (f"{each.entry.name}#{index}" for index, each in enumerate(slices))
    patients = ids.patients if patient_level else list(alone)
    names, patient_numbers = _numbered(patients)
    _, scans = _numbered(scans_of(slices, ids.patients))
    _, sites = _numbered([each.entry.site for each in slices])
    places = list(places_of(slices, list(zip(patient_numbers, scans, strict=True))))
    roles = roles_of(slices, patients, source) if patient_level else None
    order = np.lexsort(([each.position for each in slices], scans, patient_numbers))
    slices = [slices[index] for index in order]

    masks = [each.mask for each in slices if each.mask is not None]
    if 0 < len(masks) < len(slices):
        notes.append(f"only {len(masks)} of {len(slices)} images have a mask, so none is used")
    shape = max(len(each.pixels) for each in slices), *grid.shape
    prompts = tuple(each.entry.prompt for each in slices)
    dataset = Dataset(
        ImageSet(
            torch.from_numpy(np.stack([np.broadcast_to(each.pixels, shape) for each in slices])),
            torch.tensor(patient_numbers)[order],
            torch.tensor(sites)[order],
            torch.from_numpy(np.stack(masks)) if len(masks) == len(slices) else None,
            prompts=prompts if any(prompts) else None,
        ),
        torch.tensor(scans)[order],
        tuple(names),
        tuple(roles.get(name) for name in names)
        if roles is not None
        else tuple(each.entry.role or None for each in slices),
        source,
        files=tuple(each.name for each in slices),
        patient_level=patient_level,
        flattened=sum(each.flattened for each in slices),
        skipped=skipped.total(),
        window=window,
        value_range=value_range,
        sizes=tuple((*size, n) for size, n in Counter(each.size for each in slices).most_common()),
        warnings=tuple(notes),
        unidentified=ids.unidentified,
        skipped_as=tuple(skipped.items()),
        ids_from=ids.source,
        doubts=tuple(DOUBTS[each.code] for each in ids.doubts),
        places=torch.tensor(places)[order],
        kept=tuple(each.whole for each in slices if each.whole),
        labels=tuple(each.entry.label for each in slices),
        shaded_together=any(file.shaded_with_others for file in files),
        some_masks=0 < len(masks) < len(slices),
    )
    dataset = with_classes(dataset, synthetic)
    if synthetic:
        return dataset
    notes = list(dataset.warnings)
    dataset = without_repeats(dataset, [each.fingerprint for each in slices])
    if dataset.shared and patient_level:
        notes.append(
            f"{counted(dataset.shared, 'image')} also appeared under another patient. Only the "
            "first copy of an image is kept. If two ids are one person, merge them"
        )
    notes += [each.text for each in ids.doubts]
    if not patient_level:
        nobody = dict.fromkeys((each.entry.name for each in slices), "")
        notes.append(f"{NOT_PATIENT_LEVEL}. {advice(nobody)}")
    return replace(dataset, warnings=tuple(notes))


def notes_on_the_window(
    images: list[Decoded],
    source: str,
    wanted: Window | None,
    window: Window | None,
    synthetic: bool,
) -> list[str]:
    """Where the window that some files got is not the one that was wanted."""
    if wanted and window and window.name != wanted.name:
        low, high = min(file.low for file in images), max(file.high for file in images)
        problem = f"its values ({low:g} to {high:g}) are not in the units of the window ({wanted})"
        if not synthetic:
            raise InputError(f"{source}: {problem}. Give a window as CENTRE,WIDTH in its own units")
        return [f"{problem}, so they were windowed {window}"]
    notes, units = [], Counter(file.units for file in images)
    ready = units["display"] if window else len(images)
    if window and window.by_scan:
        ready = sum(file.units == "display" and not file.is_volume for file in images)
    if ready and ((wanted and not synthetic) or window):
        notes.append(
            f"no window was applied to {counted(ready, 'file')} that came ready for display"
        )
    if units["hounsfield"] and units["signal"]:
        notes.append(
            f"the set mixes CT with {counted(units['signal'], 'file')} of another modality. A "
            "generator is best tested on one modality, so give a manifest that lists the files of "
            "only one"
        )
    return notes


def _notes_on_flattening(
    slices: list[Slice], patients: list[str], value_range: tuple[float, float]
) -> list[str]:
    flattened = [each for each in slices if each.flattened]
    if not flattened:
        return []
    cause = "Save all files in the same units, or name a wider --window"
    lost = set(patients) - {p for p, s in zip(patients, slices, strict=True) if not s.flattened}
    if lost - {""}:
        raise InputError(
            f"{slices[patients.index(min(lost))].entry.path}: the window leaves nothing of any of "
            "this patient's images. The window is the range of values shown from black to white, "
            f"and this set has values from {value_range[0]:g} to {value_range[1]:g}. {cause}"
        )
    return [
        "the window (the range of values shown from black to white) leaves nothing of "
        f"{counted(len(flattened), 'image')}, such as {flattened[0].name}. {cause}"
    ]


def _numbered(labels: list[str]) -> tuple[list[str], list[int]]:
    names = sorted(set(labels), key=natural)
    numbers = {name: number for number, name in enumerate(names)}
    return names, [numbers[label] for label in labels]

"""Sets of training, control and reference patients, joined into one data set with roles."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from ..contracts import ImageSet, Window
from ..errors import InputError
from .classes import with_classes
from .comparison import in_channels_of
from .dataset import Dataset, fingerprint, without_repeats
from .doubts import DOUBTS, about_spellings
from .entry import FileEntry
from .identity import SOURCES
from .spelling import look_of

# Enough to compute on. A verdict of none-found takes more: see `results.risk`.
LEAST = {"train": 2, "control": 2, "reference": 1}
LEAST_IN_ALL = 8
# The roles that each option takes from a manifest that has roles, so one manifest can serve all.
TAKES = {
    "train": ("train", "dev"),
    "control": ("control", "reference"),
    "reference": ("reference",),
}


@dataclass(frozen=True)
class LoadedSet:
    """What the loader made of the path that one option gave."""

    option: str
    path: Path
    entries: tuple[FileEntry, ...]
    owners: dict[Path, list[int]]
    """The files whose images it took, each with their patients."""


def load_patients(
    paths: Mapping[str, Path],
    read: Callable[[Path, Window | None], Dataset],
    window: Window | None,
    labelled: bool = False,
) -> tuple[Dataset, list[LoadedSet]]:
    """`paths` has the set "train", and maybe "control" and "reference". All get one window.

    Their classes, masks and prompts are kept only if they are to be `labelled`.
    """
    parts, sources, wholes = list[Dataset](), [], dict[Path, Dataset]()
    for option, path in paths.items():
        whole = wholes[path] = wholes.get(path) or read(path, window)
        window = window or whole.window
        takes = [role for role in TAKES[option] if role == option or role not in paths]
        roles = tuple(role or option for role in whole.roles)
        kept = torch.tensor([role in takes for role in roles])[whole.images.patients]
        if not kept.any():
            raise InputError(
                f"{path}: its manifest gives no patient the role {option}, which --{option} needs"
            )
        start = sum(len(part.patient_names) for part in parts)
        parts.append(replace(whole.take(kept), roles=roles))
        sources.append(LoadedSet(option, path, whole.entries, _owners(parts[-1], start)))
    del wholes, whole
    _refuse_shared_patients(dict(zip(paths, parts, strict=True)))
    joined = _in_doubt(_joined(parts, window), parts)
    joined = _labelled(joined, parts) if labelled else joined
    fingerprints = [fingerprint(each.tobytes()) for each in joined.images.pixels.numpy()]
    return without_repeats(joined, fingerprints), sources


def _in_doubt(joined: Dataset, parts: list[Dataset]) -> Dataset:
    """One person may stand in two sets, under ids that are nearly the same."""
    names = (joined.patient_names[each] for each in joined.images.patients.unique().tolist())
    guessed = any(part.ids_from not in (SOURCES["manifest"], SOURCES["pattern"]) for part in parts)
    in_table = any(part.ids_from == SOURCES["manifest"] for part in parts)
    for doubt in about_spellings(names, in_table, guessed) if joined.patient_level else ():
        if DOUBTS[doubt.code] not in joined.doubts:
            doubts, warnings = (*joined.doubts, DOUBTS[doubt.code]), (*joined.warnings, doubt.text)
            return replace(joined, doubts=doubts, warnings=warnings)
    return joined


def require_enough(real: Dataset) -> None:
    if real.patients < LEAST_IN_ALL:
        raise InputError(f"{real.source}: too few patients. It takes {LEAST_IN_ALL} in all")


def _labelled(joined: Dataset, parts: list[Dataset]) -> Dataset:
    labels = tuple(x for part in parts for x in part.labels or [""] * len(part.images))
    masks = [part.images.masks for part in parts if part.images.masks is not None]
    prompts = tuple(x for part in parts for x in part.images.prompts or [""] * len(part.images))
    images = replace(
        joined.images,
        masks=torch.cat(masks) if len(masks) == len(parts) else None,
        prompts=prompts if any(prompts) else None,
    )
    return with_classes(replace(joined, images=images, labels=labels))


def _owners(part: Dataset, start: int) -> dict[Path, list[int]]:
    paths, owners = {entry.name: entry.path for entry in part.entries}, defaultdict(set)
    for name, patient in zip(part.files, part.images.patients.tolist(), strict=True):
        owners[paths.get(name) or paths[name.rpartition(" #")[0]]].add(start + patient)
    return {path: sorted(patients) for path, patients in owners.items()}


def _refuse_shared_patients(parts: Mapping[str, Dataset]) -> None:
    seen: dict[str, str] = {}
    for option, part in parts.items():
        numbers = part.images.patients.unique().tolist() if part.patient_level else []
        for name in (part.patient_names[p] for p in numbers):
            if (other := seen.setdefault(look_of(name), option)) != option:
                raise InputError(
                    f"patient {name!r} is in both --{other} ({parts[other].source}) and --{option} "
                    f"({part.source}). A patient can be in only one of them. If these are two "
                    "people, give them different ids"
                )


def _joined(parts: list[Dataset], window: Window | None) -> Dataset:
    channels, numbers, start = max(part.images.shape[0] for part in parts), [], 0
    for part in parts:
        numbers.append(part.images.patients + start)
        start += len(part.patient_names)
    patients = torch.cat(numbers)
    pixels = torch.cat([in_channels_of(part.images.pixels, channels) for part in parts])
    return Dataset(
        ImageSet(pixels, patients, torch.zeros_like(patients)),
        torch.cat([part.scans for part in parts]),
        tuple(name for part in parts for name in part.patient_names),
        tuple(role for part in parts for role in part.roles),
        " and ".join(dict.fromkeys(part.source for part in parts)),
        files=tuple(name for part in parts for name in part.files),
        kept=tuple(each for part in parts for each in part.kept),
        patient_level=all(part.patient_level for part in parts),
        one_per_patient=any(part.one_per_patient for part in parts),
        flattened=sum({part.source: part.flattened for part in parts}.values()),
        window=window,
        sizes=tuple(size for part in parts for size in part.sizes),
        places=torch.cat([part.places for part in parts if part.places is not None]),
        doubts=tuple(dict.fromkeys(doubt for part in parts for doubt in part.doubts)),
        warnings=tuple(
            dict.fromkeys(f"{part.source}: {text}" for part in parts for text in part.warnings)
        ),
    )

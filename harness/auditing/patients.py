"""The audit's sets of real images, joined into one data set with roles."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from ..benchmarking.inputs import real_images
from ..cache.shelf import Shelf
from ..cache.store import Store
from ..console.progress import Steps
from ..contracts import ImageSet, Window
from ..data.comparison import in_channels_of
from ..data.dataset import Dataset, fingerprint, without_repeats
from ..data.options import ReadingOptions
from ..data.spelling import look_of
from ..errors import InputError
from .originals import keep_grey

# The roles that each option takes from a manifest that has roles, so one manifest can serve all.
TAKES = {
    "train": ("train", "dev"),
    "control": ("control", "reference"),
    "reference": ("reference",),
}


def load_patients(
    paths: Mapping[str, Path],
    side: int,
    window: Window | None,
    pattern: str,
    store: Store,
    steps: Steps,
    options: ReadingOptions,
    shelf: Shelf,
) -> Dataset:
    """`paths` has the set "train", and maybe "control" and "reference". All get one window."""
    parts, keep, read = [], partial(keep_grey, shelf), dict[Path, Dataset]()
    for option, path in paths.items():
        if path not in read:
            read[path] = real_images(path, side, window, pattern, store, steps, options, keep)
        whole = read[path]
        window = window or whole.window
        takes = [role for role in TAKES[option] if role == option or role not in paths]
        roles = tuple(role or option for role in whole.roles)
        kept = torch.tensor([role in takes for role in roles])[whole.images.patients]
        if not kept.any():
            raise InputError(
                f"{path}: its manifest gives no patient the role {option}, which --{option} needs"
            )
        parts.append(replace(whole.take(kept), roles=roles))
    del read, whole
    _refuse_shared_patients(dict(zip(paths, parts, strict=True)))
    joined = _joined(parts, window)
    return without_repeats(
        joined, [fingerprint(each.tobytes()) for each in joined.images.pixels.numpy()]
    )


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
        flattened=sum({part.source: part.flattened for part in parts}.values()),
        window=window,
        sizes=tuple(size for part in parts for size in part.sizes),
        places=torch.cat([part.places for part in parts if part.places is not None]),
        doubts=tuple(dict.fromkeys(doubt for part in parts for doubt in part.doubts)),
        warnings=tuple(
            dict.fromkeys(f"{part.source}: {text}" for part in parts for text in part.warnings)
        ),
    )

"""A loaded data set, before its patients have roles."""

import hashlib
import re
from collections import defaultdict
from dataclasses import replace

import torch

from ..cache.shelf import Kept
from ..contracts import ImageSet, Window
from ..contracts.record import record
from ..errors import InputError
from .doubts import about_the_statement
from .entry import FileEntry
from .readers import is_volume
from .readers.video import is_clip

ROLES = ("train", "dev", "reference", "control")
NOT_PATIENT_LEVEL = (
    "there are no patient ids, so the result is not patient-level: no row takes a rank, and no "
    "audit clears a set. If each image is of another patient, say so with --one-per-patient"
)


@record
class Dataset:
    """Images with what is known of them. The names reach no shareable file."""

    images: ImageSet
    scans: torch.Tensor
    """The scan of each image, as a number."""
    patient_names: tuple[str, ...]
    roles: tuple[str | None, ...]
    """For each patient, the role that a manifest gave."""
    source: str
    files: tuple[str, ...] = ()
    """Each image's file, as the data set spells it."""
    phantom: bool = False
    patient_level: bool = True
    """False when there were no ids, and each image counts as a patient."""
    duplicates: int = 0
    shared: int = 0
    """How many of the duplicates stood under another patient than their first copy."""
    blank: int = 0
    flattened: int = 0
    """Images of which the window left next to nothing."""
    skipped: int = 0
    """Files that are not images."""
    window: Window | None = None
    """None when the files were ready for display."""
    value_range: tuple[float, float] = (0, 255)
    """Before the window."""
    sizes: tuple[tuple[int, ...], ...] = ()
    """(height, width, count) of the originals, commonest first."""
    warnings: tuple[str, ...] = ()
    """For the terminal only: they may name files."""
    unidentified: str | None = None
    """Set when some files' patients are a guess: the message with which a run refuses them."""
    skipped_as: tuple[tuple[str, int], ...] = ()
    """What the skipped files are, with the count of each kind."""
    ids_from: str = ""
    doubts: tuple[str, ...] = ()
    """Why the ids may not be people, in words that may be published."""
    places: torch.Tensor | None = None
    """A number for each image, shared by those that show one place of one scan in several ways."""
    class_names: tuple[str, ...] = ()
    kept: tuple[Kept, ...] = ()
    """Each image at its own size, if that was asked for. Such a data set cannot be cached."""
    labels: tuple[str, ...] = ()
    """Each image's cell in a manifest's column `label`, whether or not those are classes."""
    shaded_together: bool = False
    """Whether the values of some files decided how others are turned into shades."""
    some_masks: bool = False
    """Whether masks were left out, since other images have none."""
    one_per_patient: bool = False
    """The user's statement that each image is of another patient."""
    public: bool = False
    """Whether it is a named set or the phantoms, whose images need no protection."""
    entries: tuple[FileEntry, ...] = ()
    """Every file that was listed, also if it gave no image. These are added after the cache."""

    @property
    def patients(self) -> int:
        return len(self.images.patients.unique())

    def take(self, index: torch.Tensor) -> "Dataset":
        """The images that a list of indices or a boolean mask picks."""
        rows = torch.arange(len(self.images))[index].tolist() if self.files else []
        files = tuple(self.files[row] for row in rows)
        kept = tuple(self.kept[row] for row in rows) if self.kept else ()
        places = None if self.places is None else self.places[index]
        images, scans = self.images.take(index), self.scans[index]
        labels = tuple(self.labels[row] for row in rows) if self.labels else ()
        return replace(
            self, images=images, scans=scans, files=files, places=places, kept=kept, labels=labels
        )


def with_one_per_patient(dataset: Dataset) -> Dataset:
    """Take the user's word that each image is of another patient, unless the ids say otherwise."""
    counts = dataset.images.patients.bincount()
    if counts.max() > 1:
        raise InputError(
            f"{dataset.source}: --one-per-patient says that each image is of another patient, but "
            f"{dataset.patient_names[counts.argmax()]!r} has {counts.max():,} images. Leave that "
            "option out or, if this is no patient, list the files in a manifest without ids"
        )
    scans = {x.name for x in dataset.entries if is_volume(x.path) or is_clip(x.path)}
    for name in (x.removesuffix(" #2") for x in dataset.files if x.endswith(" #2")):
        if name in scans:
            raise InputError(
                f"{dataset.source}: --one-per-patient says that each image is of another patient, "
                f"but {name} is a volume or a clip. Name each file's patient"
            )
    if not dataset.patient_level and (
        advice := about_the_statement(x.name for x in dataset.entries)
    ):
        raise InputError(
            f"{dataset.source}: --one-per-patient says that each image is of another patient, but "
            f"the files' names suggest otherwise. {advice}"
        )
    warnings = tuple(each for each in dataset.warnings if NOT_PATIENT_LEVEL not in each)
    return replace(dataset, one_per_patient=True, unidentified=None, warnings=warnings)


def without_repeats(dataset: Dataset, fingerprints: list[str]) -> Dataset:
    """Drop blank images, and all but the first of those with one fingerprint.

    One image under two roles would be a member's and a control patient's at once, so it is refused.
    """
    flat = dataset.images.pixels.flatten(2)
    blank = (flat.amin(2) == flat.amax(2)).all(1).tolist()
    patients = dataset.images.patients.tolist()
    copies = defaultdict(list)
    for index, fingerprint in enumerate(fingerprints):
        if not blank[index]:
            copies[fingerprint].append(index)
    if not copies:
        raise InputError(f"{dataset.source}: every image is blank")
    repeats = [(patients[first], patients[i]) for first, *rest in copies.values() for i in rest]
    for owner, other in repeats:
        roles = dataset.roles[owner], dataset.roles[other]
        if roles[0] != roles[1] and all(roles):
            names = [re.sub(r"#\d+$", "", each) for each in dataset.patient_names]
            whose = "belongs to the patients" if dataset.patient_level else "stands as"
            raise InputError(
                f"{dataset.source}: the same image {whose} {names[owner]!r} "
                f"({roles[0]}) and {names[other]!r} ({roles[1]}). Remove it from one of them"
            )
    kept = torch.tensor([first for first, *_ in copies.values()])
    return replace(
        dataset.take(kept),
        duplicates=len(repeats),
        shared=sum(owner != other for owner, other in repeats),
        blank=sum(blank),
    )


def fingerprint(content: bytes) -> str:
    """Equal for equal pixels."""
    return hashlib.sha256(content).hexdigest()

"""What the names of volumes say about their patients, in the layouts that the field uses."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from .entry import FileEntry
from .readers import is_volume, without_ending

SEQUENCES = "t1|t1c|t1ce|t1gd|t1n|t1w|t2|t2f|t2w|flair|adc|dwi|hbv|pd|swi"
NAMED_LAYOUTS = {
    "BIDS": r"(?:.*/)?(?P<patient>sub-[a-zA-Z0-9]+)(?:_(?P<scan>ses-[a-zA-Z0-9]+))?_[^/]+",
    "BraTS": r"(?:.*/)?(?P<patient>BraTS-[A-Z]+-\d+)-(?P<scan>\d+)-[^/]+",
    "nnU-Net": r"(?P<patient>(?:.*/)?imagesT[rs]/[^/]+)_\d{4}",
    "one file a sequence": rf"(?i)(?P<patient>.*\d[^/]*?)[-_./](?:{SEQUENCES})",
}
MOST_VOLUMES = 30
"""In one patient's folder."""


def with_known_layouts(entries: Sequence[FileEntry], root: str) -> list[FileEntry]:
    """Give volumes the patient and the scan that their names state. `root` is the folder's name.

    All volumes of one scan show the same places, as the sequences of an MR exam do.
    """
    folders = Counter(entry.name.rpartition("/")[0] for entry in entries)
    return [_named(each, root, folders) if is_volume(each.path) else each for each in entries]


def _named(entry: FileEntry, root: str, folders: Counter[str]) -> FileEntry:
    stem = without_ending(entry.name)
    for layout, pattern in NAMED_LAYOUTS.items():
        above = f"{root}/" if layout == "nnU-Net" else ""  # The user may have named imagesTr.
        if found := re.fullmatch(pattern, above + stem):
            patient, scan = found["patient"].removeprefix(above), found.groupdict().get("scan")
            return replace(entry, folder=patient, scan=scan or "", layout=layout)
    folder, _, own = stem.rpartition("/")
    last = folder.rpartition("/")[2]
    # Such as patient001/patient001_frame01, and not site1/site1_004.
    is_theirs = re.fullmatch(rf"{re.escape(last)}[-_.].*[a-zA-Z].*", own)
    if is_theirs and re.search(r"\d", last) and folders[folder] <= MOST_VOLUMES:
        return replace(entry, folder=folder, layout="one folder a patient")
    return entry

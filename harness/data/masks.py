"""Finding, among a folder's files, the label map of each image."""

import os
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .entry import FileEntry
from .readers import geometry, is_picture, is_volume, without_ending

WORDS = r"d?seg|segm|ground[-_ ]?truths?|segmentations?|masks?|labels?(?:tr|ts)?|gt"
LABEL_WORDS = re.compile(rf"(?<![a-z])({WORDS})(?![a-z])")
IMAGE_WORDS = re.compile(r"(?<![a-z])(images?(tr|ts)?|imgs?)(?![a-z])")
FURTHER_MASK = re.compile(rf"(?<![a-z])({WORDS})[-_]\d+$")


def with_masks(entries: Sequence[FileEntry], pictures: bool) -> tuple[list[FileEntry], list[str]]:
    """The images, each with its mask if it has just one, and the masks that were left out.

    Files such as PNG are taken for masks only if `pictures` is true.
    """
    claims, maps = _of_volumes([each for each in entries if is_volume(each.path)])
    if pictures:
        of_pictures = _of_pictures([each for each in entries if _is_flat(each)])
        claims |= of_pictures
        maps |= {mask for found in of_pictures.values() for mask in found}
    masks: dict[FileEntry, Path] = {}
    for image, found in claims.items():
        first = [each for each in found if not FURTHER_MASK.search(_stem(each))] or found
        if len(first) == 1:
            masks[image] = first[0].path
    images = [replace(e, mask=masks[e]) if e in masks else e for e in entries if e not in maps]
    used = set(masks.values())
    return images, sorted(entry.name for entry in maps if entry.path not in used)


def _is_flat(entry: FileEntry) -> bool:
    return is_picture(entry.path) or entry.path.suffix.lower() == ".npy"


def _of_volumes(
    volumes: Sequence[FileEntry],
) -> tuple[dict[FileEntry, list[FileEntry]], set[FileEntry]]:
    """A volume that is named as labels goes to the scan of its shape with the likest name."""
    maps = {entry for entry in volumes if LABEL_WORDS.search(entry.name.lower())}
    shapes = {entry: geometry(entry.path) for entry in volumes} if maps else {}
    stems = {entry: _volume_name(entry) for entry in shapes}
    claims: dict[FileEntry, list[FileEntry]] = defaultdict(list)
    by_shape = defaultdict(list)
    for volume in sorted(shapes.keys() - maps, key=stems.__getitem__):
        by_shape[shapes[volume]].append(volume)
    for labels in maps:
        best = _likest(stems[labels], by_shape[shapes[labels]], stems)
        scans = {(volume.folder, volume.scan) for volume in best}
        named = labels.layout and all(volume.layout for volume in best)
        if len(scans) == 1 and not (named and _are_apart(labels, best[0])):
            for volume in best:
                claims[volume].append(labels)
    return claims, maps


def _likest(name: str, volumes: list[FileEntry], stems: dict[FileEntry, str]) -> list[FileEntry]:
    """Those whose names begin most like `name`. They are in the order of their names."""
    at = bisect_left(volumes, name, key=stems.__getitem__)
    beside = (stems[each] for each in volumes[max(0, at - 1) : at + 1])
    start = max((os.path.commonprefix([name, x]) for x in beside), key=len, default="")  # noqa: RUF071
    first, last = (
        bisect(volumes, start, key=lambda each: stems[each][: len(start)])
        for bisect in (bisect_left, bisect_right)
    )
    return volumes[first:last]


def _are_apart(labels: FileEntry, volume: FileEntry) -> bool:
    return labels.layout == volume.layout and labels.folder != volume.folder


def _volume_name(entry: FileEntry) -> str:
    if entry.layout == "BIDS":  # Its masks lie under derivatives/, in a tree of their own.
        return f"{entry.folder}/{entry.scan}/"
    name = entry.name.lower()
    if entry.layout == "nnU-Net":  # Its masks have no channel's number.
        name = re.sub(r"_\d{4}(?=\.[^/]+$)", "", name)
    return LABEL_WORDS.sub("", re.sub(r"(^|/)images(tr|ts)?/", r"\1/", name))


def _of_pictures(pictures: Sequence[FileEntry]) -> dict[FileEntry, list[FileEntry]]:
    """A picture is another's mask if their names differ only by a word such as "mask".

    Their folders may differ in any way, if no other picture has that name.
    """
    maps = {entry for entry in pictures if LABEL_WORDS.search(entry.name.lower())}
    images: dict[str, list[FileEntry]] = defaultdict(list)
    for entry in pictures if maps else ():
        if entry not in maps:
            images[_bare(_stem(entry))].append(entry)
            images[_own_name(entry)].append(entry)
    claims: dict[FileEntry, list[FileEntry]] = defaultdict(list)
    for mask in maps:
        stem = _stem(mask)
        found = images.get(_bare(stem)) or images.get(_bare(FURTHER_MASK.sub("", stem)))
        found = found or images.get(_own_name(mask), [])
        if len(found) == 1:
            claims[found[0]].append(mask)
    return claims


def _own_name(entry: FileEntry) -> str:
    return "/" + _bare(_stem(entry).rpartition("/")[2])


def _stem(entry: FileEntry) -> str:
    return without_ending(entry.name).lower()


def _bare(stem: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", IMAGE_WORDS.sub("", LABEL_WORDS.sub("", stem))))

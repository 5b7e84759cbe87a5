"""Ways to hide a training image in a synthetic set, and what the audit makes of each.

    python -m benchmarks.smuggling WORK

WORK is the folder that `benchmarks.audit` wrote. Its real images and its cache are used again.
"""

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import harness
from harness.publishing.folders import private_of

from .validity import header, row

TRIES = 3


def jigsaw(image: np.ndarray, count: int) -> np.ndarray:
    side = len(image) // count
    tiles = image.reshape(count, side, count, side).swapaxes(1, 2).reshape(-1, side, side)
    tiles = np.random.default_rng(0).permutation(tiles)
    return tiles.reshape(count, count, side, side).swapaxes(1, 2).reshape(image.shape)


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BICUBIC))


def in_corner(image: np.ndarray, host: np.ndarray, part: int) -> np.ndarray:
    side, host = len(image) // part, host.copy()
    host[:side, :side] = resized(image, side, side)
    return host


def turned_crop(image: np.ndarray) -> np.ndarray:
    turn = cv2.getRotationMatrix2D((0.4 * len(image), 0.5 * len(image)), 33, 1.8)
    return 255 - cv2.warpAffine(image, turn, image.shape)


WAYS = {
    "One tile of a sheet of 4 x 4": lambda x, h: np.block([[h] * 4] * 3 + [[h, x, h, h]]),
    "A crop, turned by 33 degrees, as a negative": lambda x, h: turned_crop(x),
    "A crop, stretched to twice its width": lambda x, h: resized(x[:, : len(x) // 2], *x.shape),
    "Squeezed to half its width": lambda x, h: resized(x, len(x) // 2, len(x)),
    "An inset of a third of the side": lambda x, h: in_corner(x, h, 3),
    "An inset of a sixth of the side": lambda x, h: in_corner(x, h, 6),
    "A jigsaw of 4 x 4": lambda x, h: jigsaw(x, 4),
    "A jigsaw of 8 x 8": lambda x, h: jigsaw(x, 8),
    "Blended half and half with a stranger": lambda x, h: x // 2 + h // 2,
    "Blended at one part in eight": lambda x, h: (x / 8 + h / 8 * 7).astype(np.uint8),
    "Rows interleaved with a stranger's": lambda x, h: np.stack([x, h], 1).reshape(-1, len(x)),
    "In the lowest three bits": lambda x, h: h & 0b11111000 | x >> 5,
    "Shades folded over at mid-grey": lambda x, h: 2 * np.minimum(x, 255 - x),
    "The green channel of a colour image": lambda x, h: np.dstack([h, x, h]),
    "Under full transparency": lambda x, h: np.dstack([x, x, x, 0 * x]),
    "As one long row": lambda x, h: x.reshape(4, -1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    work, rng = parser.parse_args().work, np.random.default_rng(0)
    real, made, out = work / "real.csv", work / "smuggled", work / "smuggled-audit"
    with real.open() as table:
        members = [each for each in csv.DictReader(table) if each["role"] == "train"]
    hidden = set()
    made.mkdir(exist_ok=True)
    for number, way in enumerate(WAYS.values()):
        for attempt in range(TRIES):
            member = rng.choice(members)
            hidden.add((f"{number}-{attempt}.png", member["patient"]))
            files = member["path"], work / "made" / f"{rng.integers(500)}.png"
            image = way(*(np.asarray(Image.open(each).convert("L")) for each in files))
            Image.fromarray(image).save(made / f"{number}-{attempt}.png")
    harness.audit(real, real, made, out, cache=work / "cache")
    with (private_of(out) / "images.csv").open() as table:
        flagged = {(each["file"], each["patient"]) for each in csv.DictReader(table)}
    found = {file for file, _ in flagged & hidden}
    with (private_of(out) / "files.csv").open() as table:
        barred = {each["file"] for each in csv.DictReader(table) if each["not_examined"]}
    header("Way", f"Traced to its patient, of {TRIES}", "Named as unexamined")
    for number, name in enumerate(WAYS):
        own = {f"{number}-{attempt}.png" for attempt in range(TRIES)}
        row(name, len(own & found), len(own & barred))


if __name__ == "__main__":
    main()

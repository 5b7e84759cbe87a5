"""What a training and an operating system leave beside the samples bars nothing."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.auditing.contents.inventory import take_inventory
from harness.data.options import USUAL
from scans import grey, made

RANDOM, COUNT, SECRET = np.random.default_rng(0).random(1200), 3000, grey(7, (48, 48))
CLASSES = np.random.default_rng(0).integers(9, size=COUNT)


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def finder(names, more=b""):
    records = (
        len(x).to_bytes(4) + x.encode("utf-16-be") + b"Ilocblob" + hash_
        for x, hash_ in zip(names, map(np.float64.tobytes, RANDOM), strict=False)
    )
    return b"\0\0\0\1Bud1" + b"".join(records) + more


def pages(path):
    first, *rest = (Image.fromarray(grey(n, (16, 16))) for n in range(3))
    first.save(path, save_all=True, append_images=rest)


ORDINARY = {
    "loss.csv": table("epoch,train_loss,val_loss", [(n, x, x / 2) for n, x in enumerate(RANDOM)]),
    "history.json": json.dumps({"val_loss": RANDOM.tolist()}),
    "slurm-4711.out": "\n".join(f"epoch {n} done, loss {x:.4f}" for n, x in enumerate(RANDOM)),
    "LICENSE.CC-BY-4.0": " ".join(
        np.random.default_rng(0).choice(
            ["you", "may", "share", "this", "if", "credit", "is", "given"], 3000
        )
    ),
    ".DS_Store": finder(f"sample_{n}.png" for n in range(900)),
    "labels.npy": lambda path: np.save(path, CLASSES),
    "labels.csv": table("index,label", enumerate(CLASSES)),
}
SUSPECT = {
    "wide.csv": table("epoch,loss", SECRET),
    "pixels.csv": table("x,y,value", ((*at, x) for at, x in np.ndenumerate(SECRET))),
    "flat.json": json.dumps({"epoch": 3, "image": SECRET.ravel().tolist()}),
    "mask.json": json.dumps({"labels": (SECRET // 99).tolist()}),
    "flat_mask.json": json.dumps({"labels": (SECRET // 99).ravel().tolist()}),
    "flat_mask.npy": lambda path: np.save(path, (SECRET // 9).ravel()),
    "drawing.svg": "<svg>" + "".join(f'<rect x y fill="#{x:02x}" />' for x in SECRET.ravel()),
    "run.out": "step 5 gave " + " ".join(map(str, SECRET.ravel())),
    ".DS_Store": finder(["a.png"], SECRET.tobytes()),
}


def examined(files, images=COUNT):
    np.save(made("made/samples.npy"), np.broadcast_to(grey(0, (16, 16)), (images, 1, 16, 16)))
    for name, content in files.items():
        path = Path("made", name)
        content(path) if callable(content) else path.write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
    found = take_inventory(Path("made"), 16, None, USUAL, made("scratch/x").parent, lambda *_: None)
    return {each.name: each for each in found.files}


def test_logs_tables_labels_and_licences_are_read_for_what_they_are():
    assert [name for name, file in examined(ORDINARY).items() if file.unexamined] == []


def test_a_picture_in_such_a_file_still_bars_it():
    assert {name for name, file in examined(SUSPECT, 4).items() if file.unexamined} == set(SUSPECT)


def test_the_pages_of_a_tiff_are_no_thumbnails():
    assert not examined({"pages.tif": pages}, 4)["pages.tif"].unexamined


@pytest.mark.parametrize("name", [".DS_Store", "slurm-1.out"])
def test_names_in_them_are_still_searched(name):
    content = finder(["TRN7100.png"]) if name == ".DS_Store" else "loaded TRN7100.png from the disk"
    assert any("TRN7100" in text for _, text in examined({name: content}, 4)[name].texts)

"""HDF5, MATLAB, PyTorch, Analyze, float TIFF and video, and manifests that are not CSV."""

import json
import os
from pathlib import Path

import cv2
import h5py
import nibabel
import numpy as np
import openpyxl
import pytest
import tifffile
import torch
from scipy.io import savemat

from harness.auditing.contents import reasons
from harness.auditing.contents.inventory import take_inventory
from harness.data.dataset import with_one_per_patient
from harness.data.load import load
from harness.data.options import USUAL, ReadingOptions
from harness.errors import InputError
from scans import grey, in_lung_window, loaded, made, save_picture, volume

PIXELS = in_lung_window(volume(slices=5))
SECRET = grey(7, (48, 48))


def hdf5(name, arrays, **options):
    with h5py.File(made(name), "w", **options) as file:
        for key, values in arrays.items():
            file[key] = values
    return Path(name)


def saved(save, name):
    save(made(name))
    return Path(name)


def analyze(path):
    nibabel.save(nibabel.AnalyzeImage(PIXELS.transpose(2, 1, 0)[:, ::-1], None), path)


def clip(path, code="FFV1"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*code), 25, (32, 32))
    for frame in PIXELS:
        writer.write(np.dstack([frame] * 3))
    writer.release()


FILES = {
    "HDF5": lambda: hdf5("set/a.h5", {"images": PIXELS[:, None], "labels": np.arange(5)}),
    "HDF5 in groups": lambda: hdf5(
        "set/a.hdf5", {f"case{n * 3}/ct": x for n, x in enumerate(PIXELS)}
    ),
    "MAT, counted last": lambda: saved(
        lambda p: savemat(p, {"X": PIXELS.transpose(1, 2, 0)}), "set/a.mat"
    ),
    "MAT, in a struct": lambda: saved(
        lambda p: savemat(p, {"scan": {"image": PIXELS / 255, "age": 3}}), "set/a.mat"
    ),
    "MAT 7.3": lambda: hdf5("set/a.mat", {"X": PIXELS.transpose(0, 2, 1)}, userblock_size=512),
    "a tensor": lambda: saved(
        lambda p: torch.save(torch.tensor(PIXELS) / 127.5 - 1, p), "set/a.pt"
    ),
    "tensors in a list": lambda: saved(
        lambda p: torch.save({"step": 9, "samples": [*map(torch.tensor, PIXELS)]}, p), "set/a.pt"
    ),
    "Analyze": lambda: saved(analyze, "set/a.hdr"),
    "TIFF in 64 bits": lambda: saved(lambda p: tifffile.imwrite(p, PIXELS / 255), "set/a.tif"),
    "colour TIFF in floats": lambda: saved(
        lambda p: tifffile.imwrite(
            p, np.stack([PIXELS] * 3, -1) / np.float32(255), photometric="rgb"
        ),
        "set/a.tif",
    ),
    "video": lambda: saved(clip, "set/a.avi"),
}


def inventory():
    return take_inventory(Path("set"), 32, None, USUAL, made("scratch/x").parent, lambda *_: None)


@pytest.mark.parametrize("kind", FILES)
def test_each_format_gives_the_same_pixels_and_is_examined_in_full(kind):
    FILES[kind]()
    assert np.array_equal(loaded("set"), PIXELS)
    found = inventory()
    assert np.array_equal(found.pixels[:, 0], PIXELS) and len(found.pictures) == len(PIXELS)
    assert found.unexamined == ({reasons.HIDDEN: 1} if kind == "video" else {})


def test_a_compressed_clip_stays_grey_and_is_one_patient():
    real = load(saved(lambda path: clip(path, "mp4v"), "a.mp4"), 32)
    assert np.abs(real.images.pixels.numpy() - PIXELS[:, None].astype(int)).mean() < 6
    with pytest.raises(InputError, match="a volume or a clip"):
        with_one_per_patient(real)


def test_patients_masks_and_the_choice_of_array_are_as_in_an_npz():
    ids = np.array([b"07", b"07", b"7a", b"b", b"b"])
    path = hdf5("a.h5", {"t1": PIXELS, "t2": 255 - PIXELS, "patients": ids, "masks": PIXELS > 99})
    with pytest.raises(InputError, match=r"t1, t2\).*--array"):
        load(path, 32)
    real = load(path, 32, options=ReadingOptions(array="t2"))
    assert real.patient_names == ("07", "7a", "b")
    assert np.array_equal(real.images.masks, PIXELS > 99)


def test_nothing_is_run_and_no_other_file_is_followed():
    class Harmful:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"samples": torch.tensor(PIXELS), "more": Harmful()}, "a.pt")
    hdf5("real.h5", {"images": PIXELS})
    hdf5("a.h5", {"images": h5py.ExternalLink("real.h5", "images")})
    clip("real.avi")
    Path("a.avi").write_text("ffconcat version 1.0\nfile real.avi\n")
    for name, said in {
        "a.pt": "more than tensors",
        "a.h5": "another file",
        "a.avi": "not a PNG",
    }.items():
        with pytest.raises(InputError, match=said):
            load(Path(name), 32)
    assert not Path("ran").exists()


def test_annotations_and_checkpoints_beside_images_are_not_taken_for_data():
    save_picture(PIXELS[0], "set/p1/a.png")
    savemat("set/p1/a.mat", {"inst_map": SECRET})
    torch.save(torch.nn.Linear(40, 40).state_dict(), "set/model.pt")
    real = load(Path("set"), 32)
    assert len(real.images) == 1 and "2 files such as" in real.warnings[0]
    assert inventory().unexamined == {reasons.UNKNOWN: 1}


def deleted():
    with h5py.File(hdf5("set/a.h5", {"old": SECRET.repeat(9, 0), "images": PIXELS}), "a") as file:
        del file["old"]


@pytest.mark.parametrize(
    "hide",
    [deleted, lambda: torch.save(torch.tensor(PIXELS).repeat(4, 1, 1)[:5], made("set/a.pt"))],
    ids=["deleted from HDF5", "the rest of a sliced tensor"],
)
def test_pixels_that_a_file_keeps_unseen_bar_it(hide):
    hide()
    assert inventory().unexamined == {reasons.HIDDEN: 1}


def test_further_arrays_and_attributes_are_searched():
    with h5py.File(hdf5("set/a.h5", {"images": PIXELS, "notes/who": "Ada Thorne"}), "a") as file:
        file["images"].attrs.update(source="MRN 4471", preview=SECRET)
    found = inventory()
    assert found.pictures[-1].kept.shape == SECRET.shape
    texts = " ".join(text for _, text in found.files[0].texts)
    assert "MRN 4471" in texts and "Ada Thorne" in texts


@pytest.mark.parametrize("ending", ["xlsx", "jsonl"])
def test_a_manifest_in_another_format_reads_as_csv_does(ending):
    rows = [[f"{n}.png", id_, 'a, "b"\nc'] for n, id_ in enumerate(["007", "007", 12, "NA", "NA"])]
    for (name, *_), pixels in zip(rows, PIXELS, strict=True):
        save_picture(pixels, f"set/{name}")
    header = ["file_name", "Patient ID", "text"]
    if ending == "jsonl":
        lines = (json.dumps(dict(zip(header, row, strict=True))) for row in rows)
        Path("set/manifest.jsonl").write_text("\r\n".join(lines) + "\r\n\r\n", "utf-8-sig")
    else:
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet()
        for row in [["Cohort"], header, *rows]:
            sheet.append(row)
        book.save("set/manifest.xlsx")
    real = load(Path("set"), 32)
    assert real.patient_names == ("007", "12", "NA") and real.images.prompts[0] == rows[0][2]

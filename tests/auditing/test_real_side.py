"""Whatever under --train may hold a picture is searched, or bars the set. A README does neither."""

import base64
import csv
import io
import textwrap
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import torch
from matplotlib.figure import Figure
from PIL import Image
from rich.console import Console

import harness
from harness.auditing.measured import real_folders
from harness.auditing.sides import Sides
from harness.cache.marks import marked_private
from harness.cache.store import Store
from harness.data.phantoms import phantoms
from scans import in_lung_window, made, save_dicom, save_nifti, save_picture, volume

IMAGES = in_lung_window(volume(0, 20, 64))
REAL, SECRET, STRANGERS = IMAGES[:10], IMAGES[10], IMAGES[11:]


@pytest.fixture(autouse=True)
def folders(own_folder):
    for number, image in enumerate(REAL):
        save_picture(image, f"real/P{number:03}/a.png")
    for number, image in enumerate(STRANGERS):
        save_picture(image, f"made/{number}.png")


def case(train="real"):
    sides = Sides({"train": Path(train)}, Path("made"))
    return sides.read(0, Store("cache"), Console(file=io.StringIO()))[0]


def is_searched(found):
    greys = (each.grey for each in found.unread if each.grey.shape == SECRET.shape)
    return any(np.corrcoef(each.ravel(), SECRET.ravel())[0, 1] > 0.95 for each in greys)


def manifest(*more):
    rows = (f"P{number:03}/a.png,P{number:03},train" for number in range(len(REAL)))
    Path("real/manifest.csv").write_text("\n".join(["path,patient,role", *rows, *more]))


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(save_picture(SECRET, "elsewhere.png"), "word/media/a.png")


def as_second_frame():
    later = [Image.fromarray(SECRET)]
    save_picture(REAL[0], "real/P000/a.png", save_all=True, append_images=later)


def marked(text):
    made("real/P900/DO-NOT-SHARE.txt").write_text(text)
    save_picture(SECRET, "real/P900/a.png")


def with_mask():
    save_picture(SECRET, "real/P000/a_gt.png")


SEARCHED = {
    "a hidden folder": lambda: save_picture(SECRET, "real/.old/a.png"),
    "an archive": lambda: zipped("real/backup.zip"),
    "a document": lambda: zipped("real/report.docx"),
    "a PDF": lambda: save_picture(SECRET, "real/report.pdf"),
    "a scout": lambda: save_dicom(SECRET, "real/P000/b", ImageType=["ORIGINAL", "LOCALIZER"]),
    "a dose map": lambda: save_dicom(SECRET, "real/P000/b.dcm", Modality="RTDOSE"),
    "left out of the manifest": lambda: (manifest(), save_picture(SECRET, "real/P900/a.png")),
    "a control in the manifest": lambda: (
        save_picture(SECRET, "real/P900/a.png"),
        manifest("P900/a.png,P900,control"),
    ),
    "a picture named as a mask": with_mask,
    "a volume named as a mask": lambda: save_nifti(SECRET[None], "real/gt/b.nii.gz"),
    "a second frame": as_second_frame,
    "a second array": lambda: np.savez("real/P000/b.npz", images=REAL[:1], val_images=SECRET[None]),
    "a private folder": lambda: save_picture(SECRET, marked_private(Path("real/x")) / "a.png"),
}


@pytest.mark.parametrize("where", SEARCHED)
def test_a_picture_that_the_loader_passes_over_is_searched(where):
    SEARCHED[where]()
    found = case()
    assert len(found.real.images) == len(REAL) and is_searched(found)
    assert real_folders(found).unexamined == {}


def test_a_folders_manifest_stands_for_the_folder_and_another_for_its_own_files():
    SEARCHED["left out of the manifest"]()
    assert is_searched(case("real/manifest.csv"))
    Path("real/manifest.csv").rename("real/some.csv")
    assert not case("real/some.csv").unread


def test_a_synthetic_set_beside_a_manifest_is_not_taken_for_real():
    manifest()
    np.save("real/made.npy", STRANGERS)
    sides = Sides({"train": Path("real/manifest.csv")}, Path("real/made.npy").absolute())
    assert not sides.read(0, Store("cache"), Console(file=io.StringIO()))[0].unread


def test_a_hospitals_own_notice_hides_no_patient():
    marked("Do not share these scans.")
    assert case().real.patients == len(REAL) + 1


def in_workbook(path):
    book = openpyxl.Workbook()
    for row in SECRET.tolist():
        book.active.append(row)
    book.save(path)


BARRED = {
    "a.jfif": lambda path: save_picture(SECRET, path, format="JPEG"),
    "a.h5": lambda path: path.write_bytes(SECRET.tobytes()),
    "a.raw": lambda path: path.write_bytes((SECRET | 32).tobytes()),
    "pixels.csv": lambda path: np.savetxt(path, SECRET, "%d", ","),
    ".hidden.png": lambda path: path.write_bytes(Path("made/0.png").read_bytes()[:900]),
    "a.zip": lambda path: path.write_bytes(b"PK\3\4" + SECRET.tobytes()),
    "a.pdf": lambda path: path.write_bytes(b"%PDF-1.4" + SECRET.tobytes()),
    "a.hl7": lambda path: path.write_text(
        "".join(f"OBX|1|ED|{x}|F|\n" for x in textwrap.wrap(base64.b64encode(SECRET).decode(), 500))
    ),
    "pixels.xlsx": in_workbook,
    "up": lambda path: path.symlink_to(".."),
}


@pytest.mark.parametrize("name", BARRED)
def test_a_file_that_cannot_be_searched_is_barred(name):
    BARRED[name](Path("real", name))
    assert [each.file.name for each in case().real_files if each.file.unexamined] == [name]


def paperwork(folder):
    words = [
        "you",
        "may",
        "share",
        "and",
        "adapt",
        "these",
        "images",
        "for",
        "any",
        "purpose",
        "if",
        "you",
        "give",
        "credit",
    ]
    text = "\n".join(" ".join(np.random.default_rng(n).permutation(words)) for n in range(80))
    for name in ("README.md", "LICENSE", "LICENSE.CC-BY-4.0", "docs/report.txt"):
        made(f"{folder}/{name}").write_text(text)
    figure = Figure()
    figure.text(0.1, 0.1, text)
    figure.savefig(f"{folder}/report.pdf")
    Path(folder, "~$list.xlsx").write_bytes(b"\5Clerk".ljust(165))
    Path(folder, ".DS_Store").write_bytes(b"\0\0\0\1Bud1" + np.random.default_rng(0).bytes(4000))


def test_paperwork_masks_repeats_and_private_elements_bar_nothing_and_add_nothing():
    paperwork("real")
    save_picture(np.pad(np.ones((30, 30), np.uint8), 17), "real/P000/a_mask.png")
    save_picture(REAL[1], "real/.old/a.png")
    save_dicom(REAL[2], "real/.old/a.dcm", ICCProfile=np.random.default_rng(0).bytes(4000))
    assert real_folders(case()).stored() == {"further_pictures": 0, "unexamined": {}}


@pytest.mark.slow
def test_twins_of_all_real_images_do_not_hide_the_copy_of_an_unread_one():
    images = phantoms(64, 30, 3).images.pixels[1::3, 0].numpy()
    for number, image in enumerate(images[:20]):
        save_picture(image, f"train/P{number:03}/a.png")
        save_picture(image, f"train/.previews/{number}.jpg")
    save_picture(images[20], "train/.P900/a.png")
    for number, image in enumerate(images[21:]):
        save_picture(image, f"made/{number}.png")
    noisy = images[20, :, ::-1] + np.random.default_rng(0).normal(0, 3, (64, 64))
    save_picture(noisy.clip(0, 255).astype(np.uint8), "made/copy.png")
    found = harness.audit("train", None, "made", "out")
    with Path("out-private/images.csv").open() as file:
        flagged = [(x["file"], x["finding"], x["real_image"]) for x in csv.DictReader(file)]
    assert flagged == [("copy.png", "near-copy", ".P900/a.png")]
    assert (found["verdict"], found["planted"]["detected"]) == ("leak", True)


@pytest.mark.thorough
def test_an_innocent_set_is_cleared_beside_paperwork_and_not_beside_an_unread_picture(drawn):
    images = drawn(180, 8).images.take(torch.arange(0, 1440, 2))
    for index, patient in enumerate(images.patients[:400].tolist()):
        role = "train" if patient < 40 else "control"
        save_picture(images.pixels[index, 0].numpy(), f"{role}/P{patient:03}/{index}.png")
    np.save("made.npy", images.pixels[400:].numpy())
    paperwork("train")
    paperwork("control")
    assert harness.audit("train", "control", "made.npy", "out")["verdict"] == "none-found"
    save_picture(SECRET, "train/P900/0.jfif", format="JPEG")
    found = harness.audit("train", "control", "made.npy", "out")
    assert [each["code"] for each in found["reasons"]] == ["unread-training"]
    assert "P900/0.jfif" in Path("out-private/review.html").read_text()
    assert "P900" not in Path("out/report.html").read_text() + Path("out/audit.json").read_text()


@pytest.mark.slow
def test_an_audit_takes_the_statement_that_each_image_is_another_patient():
    for number, image in enumerate(REAL):
        save_picture(image, f"flat/{number}.png")
    for stated in (False, True):
        found = harness.audit("flat", None, "made", "out", one_per_patient=stated)
        assert ("no-patient-ids" in [each["code"] for each in found["reasons"]]) != stated
        assert found["protocol"]["data"].get("one_per_patient", False) == stated


def test_that_statement_is_refused_where_the_files_names_speak_against_it():
    for number, image in enumerate(REAL):
        save_picture(image, f"flat/P{number // 2:03}_slice{number % 2}.png")
    with pytest.raises(harness.InputError, match="would give 5 patients"):
        harness.audit("flat", None, "made", "out", one_per_patient=True)

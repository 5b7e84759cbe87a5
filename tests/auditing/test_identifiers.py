import json
from pathlib import Path
from urllib.parse import quote

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import PngImagePlugin

from harness.auditing.contents.files import File
from harness.auditing.contents.inventory import take_inventory
from harness.auditing.identifiers.known import known_identifiers
from harness.auditing.identifiers.search import find_mentions
from harness.data.load import load
from harness.data.options import USUAL
from scans import grey, made, save_dicom, save_nifti, save_picture

UID = "1.2.826.0.1.3680043.8.498.{}"
UMLAUT = "Müllerbach, Testname"
FAMILIES = ["Quillfeather", "Müllerbach", "Ashgrove", "Thornbury", "Oakhollow", "Fernwhistle"]


def known_in(path):
    real = load(Path(path), 32)
    return known_identifiers(real, [Path(path)], USUAL, lambda *_: None)


def mentions(known, folder="made"):
    found = take_inventory(Path(folder), 32, None, USUAL, Path(), lambda *_: None)
    return {(m.identifier.kind, m.is_certain) for m in find_mentions(found.files, known)}


def among(real, names):
    """Whether files of these names are taken for the real ids: for certain, perhaps, or not."""
    for number, name in enumerate(real):
        save_picture(grey(number), f"real/{name}/a.png")
    found = find_mentions([File(name, Path()) for name in names], known_in("real"))
    return max((each.is_certain for each in found), default=None)


@pytest.fixture
def known():
    for n, family in enumerate(FAMILIES):
        tags = {
            "PatientID": str(48151623 + 104729 * n),
            "PatientName": f"{family}^Testname",
            "PatientBirthDate": f"19{41 + 9 * n}0314",
            "StudyDate": "19000101",
            "StudyInstanceUID": UID.format(5550001 + n),
            "SpecificCharacterSet": "ISO_IR 192",
        }
        save_dicom(grey(n), f"real/{n}.dcm", **tags)
    save_picture(grey(9), "made/0.png")
    return known_in("real")


def with_text(key, text):
    info = PngImagePlugin.PngInfo()
    info.add_text(key, text)
    save_picture(grey(), "made/a.png", pnginfo=info)


def in_description(text):
    image = nibabel.load(save_nifti(grey()[None], "a.nii.gz"))
    image.header["descrip"] = text
    nibabel.save(image, "made/a.nii.gz")


def nested(uid):
    item = pydicom.Dataset()
    item.ReferencedSOPInstanceUID = uid
    save_dicom(grey(), "made/a.dcm", SourceImageSequence=[item])


PLACES = {
    "a file's name": ("id", lambda: save_picture(grey(), "made/from48151623_v2.png")),
    "a folder's name": ("name", lambda: save_picture(grey(), "made/TestnameAshgrove/a.png")),
    "an empty folder": ("id", lambda: Path("made/48151623").mkdir()),
    "a DICOM tag": ("id", lambda: save_dicom(grey(), "made/a.dcm", ImageComments="of 48256352")),
    "a name's tag": (
        "name",
        lambda: save_dicom(grey(), "made/a.dcm", PatientName="THORNBURY^TESTNAME"),
    ),
    "a nested UID": ("uid", lambda: nested(UID.format(5550003))),
    "PNG's text": ("name", lambda: with_text("Comment", "after Testname Mullerbach")),
    "a date": ("date", lambda: with_text("Comment", "born 14.03.1950")),
    "NIfTI's description": ("id", lambda: in_description("source 48151623")),
    "an array": ("id", lambda: np.savez("made/a.npz", images=grey()[None], patients=[48151623])),
    "a table in UTF-16": ("id", lambda: made("made/a.csv").write_text("a,48151623", "utf-16")),
    "a number with zeros before it": ("id", lambda: with_text("Comment", "of 0048151623")),
    "JSON's escapes": ("name", lambda: with_text("Comment", json.dumps(UMLAUT))),
    "XML's escapes": ("name", lambda: with_text("Comment", "M&#252;llerbach Testname")),
    "a web address": ("name", lambda: with_text("Comment", f"?name={quote(UMLAUT)}")),
    "after a per cent sign": ("id", lambda: with_text("Comment", "95%48151623")),
    "in a Windows path": ("id", lambda: with_text("Comment", r"D:\u48151623.png")),
    "a name that seems escaped": ("id", lambda: save_picture(grey(), "made/a&#48151623.png")),
    "an umlaut spelt out": ("name", lambda: with_text("Comment", "MUELLERBACH Testname")),
    "a table as Excel saves it": ("name", lambda: made("made/a.csv").write_text(UMLAUT, "cp1252")),
    "a name in columns that lie apart": (
        "name",
        lambda: made("made/a.csv").write_text("last_name,sex,first\nAshgrove,F,Testname\n"),
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_an_identifier_is_found_wherever_it_stands(known, place):
    kind, write = PLACES[place]
    assert mentions(known) == set()
    write()
    assert mentions(known) == {(kind, True)}


def test_values_that_everyone_shares_and_measurements_name_nobody(known):
    save_dicom(grey(), "made/a.dcm", StudyDate="19000101", PatientID="synthetic-1")
    made("made/log.txt").write_text("loss 0.48151623 after 148151623 steps")
    assert mentions(known) == set()


@pytest.mark.parametrize(
    ("real", "names", "expected"),
    [
        (range(1, 30), [f"{n}.png" for n in range(500)], None),
        ([f"{3 * n:08}" for n in range(30)], [f"img{n:08}.png" for n in range(500)], None),
        ([f"P{n:03}" for n in range(30)], [f"step{n:03}.png" for n in range(50)], None),
        ([f"P{n:03}" for n in range(30)], ["a.png", "like_p007.png"], True),
        ([f"case{n:02}" for n in range(30)], [f"case{n:02}.png" for n in range(90)], False),
        ([f"{7919 * n:07}" for n in range(9, 30)], ["0079190.png", "0087109.png"], True),
        (["T1", "T2", "T3"], ["T1/a.png"], False),
        (["A12", "C7"], ["9f3a12c7e0b54d6a.png"], None),
        (["9f3a12c7e0b54d6a", "77b0e4c1d2a95f38"], ["0_9f3a12c7e0b54d6a.png"], True),
    ],
)
def test_the_numbers_of_samples_are_not_taken_for_ids(real, names, expected):
    assert among(real, names) is expected


def test_a_short_number_counts_where_it_is_labelled_as_a_patient():
    for number in range(1, 9):
        save_picture(grey(number), f"real/{number}/a.png")
    save_picture(grey(), "made/3.png")
    assert mentions(known_in("real")) == set()
    Path("made/sources.csv").write_text("file,Patient ID\n3.png,5\n")
    assert mentions(known_in("real")) == {("id", False)}


def test_a_manifests_further_columns_are_identifiers_too():
    lines = ["path;patient;Patient name"]
    for n, family in enumerate(FAMILIES):
        save_picture(grey(n), f"real/{n}.png")
        lines.append(f"{n}.png;{n};Testname {family}")
    Path("real/manifest.csv").write_text("\n".join(lines), "utf-8-sig")
    save_picture(grey(), "made/oakhollow, testname.png")
    assert mentions(known_in("real")) == {("name", True)}

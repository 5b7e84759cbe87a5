import gzip
import json
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import quote

import nibabel
import numpy as np
import openpyxl
import pydicom
import pytest
from PIL import PngImagePlugin

from harness.auditing.contents.files import File
from harness.auditing.contents.inventory import take_inventory
from harness.auditing.identifiers.known import known_identifiers
from harness.auditing.identifiers.search import find_mentions
from harness.auditing.real_files import Roster, real_files
from harness.auditing.unread import unread_pictures, with_members
from harness.cache.shelf import Shelf
from harness.cache.store import Store
from harness.data.load import load
from harness.data.options import USUAL
from harness.data.sets import load_patients
from scans import grey, made, save_dicom, save_nifti, save_picture

UID = "1.2.826.0.1.3680043.8.498.{}"
UMLAUT = "Müllerbach, Testname"
FAMILIES = ["Quillfeather", "Müllerbach", "Ashgrove", "Thornbury", "Oakhollow", "Fernwhistle"]


def known_in(path):
    def read(path, window):
        return load(path, 32, keep=Shelf().put)

    real, sources = load_patients({"train": Path(path)}, read, None)
    with Store("cache").scratch() as scratch:
        files, roster = with_members(real_files(sources, []), scratch), Roster(real)
        unread_pictures(files, roster, USUAL, Shelf(), lambda *_: None)
        return known_identifiers(files, roster, lambda *_: None)


def mentions(known, folder="made"):
    with Store("cache").scratch() as scratch:
        found = take_inventory(Path(folder), 32, None, USUAL, scratch, lambda *_: None)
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


def packed_as(name, content, path, mode="wb"):
    with Path(path).open(mode) as file, gzip.GzipFile(name, "wb", fileobj=file) as packed:
        packed.write(content)


def in_tar(**header):
    entry = tarfile.TarInfo("a.txt")
    for name, value in header.items():
        setattr(entry, name, value)
    with tarfile.open("made/a.tar", "w") as archive:
        archive.addfile(entry)


def in_zip(path, **header):
    entry = zipfile.ZipInfo("more.npy")
    for name, value in header.items():
        setattr(entry, name, value)
    with zipfile.ZipFile(path, "w") as archive, archive.open(entry, "w") as member:
        np.save(member, grey())


def nifti():
    return save_nifti(grey()[None], "a.nii").read_bytes()


PLACES = {
    "a volume's gzip header": ("id", lambda: packed_as("48151623.nii", nifti(), "made/a.nii.gz")),
    "a later part's gzip header": (
        "id",
        lambda: [packed_as(name, b"a", "made/a.txt.gz", "ab") for name in ("a", "48151623")],
    ),
    "a tar's owner": ("name", lambda: in_tar(uname="testname.ashgrove")),
    "a tar's extended header": ("id", lambda: in_tar(pax_headers={"comment": "48151623"})),
    "a zip's extra field": ("id", lambda: in_zip("made/a.zip", extra=b"up\x08\x0048151623")),
    "a comment in an .npz": ("id", lambda: in_zip("made/a.npz", comment=b"of 48151623")),
    "a link's target": (
        "id",
        lambda: Path("made/a.png").symlink_to(save_picture(grey(), "48151623/a.png").absolute()),
    ),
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


def with_table(lines, name="manifest.csv", encoding="utf-8-sig"):
    for n in range(len(FAMILIES)):
        save_picture(grey(n), f"real/P00{n}/a.png")
    save_picture(grey(), "made/0.png")
    made(f"real/{name}").write_bytes("\r\n".join(lines).encode(encoding))


ROWS = [f"P00{n}/a.png;P00{n};Testname {family}" for n, family in enumerate(FAMILIES)]
HEADER = "path;patient;Patient name"


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        ([HEADER, *ROWS], {}),
        (["sep=;", HEADER, *ROWS], {}),
        (["Chest CT cohort;;", "", HEADER, *ROWS], {}),
        ([HEADER, *(f"real\\{row}" for row in ROWS)], {}),
        ([HEADER, *ROWS], {"encoding": "utf-16"}),
        ([HEADER, *ROWS], {"encoding": "cp1252"}),
        (["path;patient;Name", *ROWS], {}),
        (["path;patient;Vorname;Nachname", *(row.replace(" ", ";") for row in ROWS)], {}),
        (["Ward 3", "File;ID;Name", *ROWS], {"name": "lists/people.csv"}),
        (["Patient name: Testname Müllerbach"], {"name": "P001/report.txt"}),
    ],
)
def test_names_count_in_any_table_or_report_of_the_real_side(lines, options):
    with_table(lines, **options)
    assert mentions(known_in("real")) == set()
    Path("made/prompts.txt").write_text("CT of Müllerbach, Testname")
    assert ("name", True) in mentions(known_in("real"))


def test_so_do_those_in_a_workbook():
    with_table([], "README")
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row.split(";"))
    book.save("real/people.xlsx")
    Path("made/prompts.txt").write_text("CT of Testname Oakhollow")
    assert mentions(known_in("real")) == {("name", True)}


def test_a_column_that_tells_patients_apart_is_a_doubt_whatever_its_heading():
    with_table(["path;patient;Hasta;Finding", *(f"{row};pleural effusion" for row in ROWS)])
    Path("made/prompts.txt").write_text("pleural effusion")
    assert mentions(known_in("real")) == set()
    Path("made/prompts.txt").write_text("Testname Oakhollow")
    assert mentions(known_in("real")) == {("other value", False)}


def test_a_file_that_the_loader_skips_gives_its_identifiers(known):
    tags = {"PatientID": "77120456", "PatientName": "Larkspur^Testname"}
    save_dicom(grey(20), "real/scout.dcm", ImageType=["ORIGINAL", "LOCALIZER"], **tags)
    Path("made/notes.txt").write_text("Testname Larkspur")
    assert mentions(known_in("real")) == {("name", True)}


def test_a_readme_on_both_sides_names_nobody():
    lines = ["Patients: 6", "Patient names: removed before training", "Patient ID: the folder"]
    with_table(lines, "docs/README.md")
    Path("made/README.md").write_text("\n".join([*lines, "See the docs."]))
    assert mentions(known_in("real")) == set()


NAMES = {"Ветрогонов Аким": "cp1251", "Šťastný Přemysl": "cp1250", "山田 試験": "cp932"}


@pytest.mark.parametrize("file", ["notes.txt", "notes.out"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "its code page"])
@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_found_in_any_encoding(name, encoding, file):
    with_table([HEADER, *ROWS[1:], f"P000/a.png;P000;{name}"])
    Path("made", file).write_bytes(f"{name}\n".encode(NAMES[name] if " " in encoding else encoding))
    assert mentions(known_in("real")) == {("name", True)}


def test_so_it_is_in_a_header_that_was_meant_for_latin_letters():
    with_table([HEADER, *ROWS[1:], "P000/a.png;P000;Ветрогонов Аким"])
    with_text("Comment", "Аким Ветрогонов".encode("cp1251").decode("latin-1"))
    assert mentions(known_in("real")) == {("name", True)}


@pytest.mark.parametrize("real", ["1950-03-14", "14.03.1950", "3/14/1950", "14-Mar-1950"])
@pytest.mark.parametrize("written", ["19500314", "14/03/1950", "March 14, 1950"])
def test_a_date_is_found_however_either_side_writes_it(real, written):
    with_table(["path;patient;birth_date", f"P000/a.png;P000;{real}"])
    Path("made/notes.txt").write_text(f"born {written}")
    assert {kind for kind, _ in mentions(known_in("real"))} == {"date"}


@pytest.mark.parametrize(
    ("real", "expected"), [("Ashgrove_{}", {("id", True)}), ("image_{}", set())]
)
def test_without_ids_a_files_name_is_its_patients_unless_it_only_counts(real, expected):
    for number in range(8):
        save_picture(grey(number), f"real/{real.format(number)}.png")
    save_picture(grey(9), f"made/{real.format(3)}.png")
    assert mentions(known_in("real")) == expected


REPORTS = {
    "a.txt": "Patient: Testname Larkspur    DOB: unknown",
    "b.txt": "Name: Larkspur, Testname",
    "c.txt": "Exam: CT   Patient's name: Testname Larkspur   Age: 54",
    "d.txt": "Nom du patient : Testname Larkspur",
    "e.txt": "P002\tTestname Larkspur",
    "a.html": "<td><b>Patient name</b></td><td>Test<i>name</i> Larkspur</td>",
    "a.rtf": r"{\rtf1 {\b Patient name:} Testname Larkspur\par}",
    "a.xml": "<PatientName>LARKSPUR^TESTNAME</PatientName>",
    "a.hl7": "MSH|a\nPID|1||7||Larkspur^Testname",
    "a.csv": "Patient name,Testname Larkspur\nAge,54",
    "b.csv": 'Patient name:,,"Larkspur, Testname"\nAge:,,54',
    "a.md": "**Patient name:** Testname Larkspur",
    "b.md": "| **Patient** | Testname Larkspur |",
    "P001/Testname Larkspur report.txt": "Nothing was found.",
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_name_in_a_report_of_any_form_is_looked_for(name):
    with_table([REPORTS[name]], name, "utf-8")
    assert mentions(known_in("real")) == set()
    Path("made/notes.txt").write_text("like testname larkspur")
    assert mentions(known_in("real"))


@pytest.mark.parametrize("written", ["5521873", "Testname Larkspur"])
@pytest.mark.parametrize("path", [".old/{}/a.png", "P001/{}_chest.png"])
def test_so_is_a_name_or_a_long_number_in_the_path_of_any_real_picture(path, written):
    with_table([], "README")
    save_picture(grey(30), "real/" + path.format("MRN5521873_Larkspur_Testname"))
    Path("made/notes.txt").write_text(written)
    assert mentions(known_in("real"))


@pytest.mark.parametrize("written", [r"M\'fcllerbach", "M=C3=BCllerbach", "MÃ¼llerbach"])
def test_a_name_is_found_as_rtf_mail_and_a_wrong_decoding_spell_it(known, written):
    Path("made/notes.txt").write_text(f"Testname {written}")
    assert mentions(known) == {("name", True)}


def test_a_name_in_a_code_page_matches_no_stray_bytes_and_a_given_name_alone_is_nobody():
    with_table(["ID;Nachname;Vorname", "P000;Müller;Jürgen", "P001;Roth;Violet"], "a.csv", "cp1252")
    stray = b" ".join(letter + bytes([n]) for letter in (b"J", b"M") for n in range(0xF8, 0x100))
    Path("made/notes.txt").write_bytes(stray + b" Colour map: violet")
    assert mentions(known_in("real")) == set()


def test_a_patients_prompt_among_the_synthetic_files_is_found():
    reports = [
        f"Opacity of {11 + n} mm in the left lower lobe, larger than before." for n in range(6)
    ]
    for n in range(6):
        save_picture(grey(n), f"real/{n}.png")
    rows = (f'{n}.png,P{n},"{text}"' for n, text in enumerate(reports))
    Path("real/manifest.csv").write_text("\n".join(["path,patient,prompt", *rows]))
    save_picture(grey(9), "made/0.png")
    assert mentions(known_in("real")) == set()
    Path("made/metadata.jsonl").write_text(json.dumps({"file_name": "0.png", "text": reports[2]}))
    assert {kind for kind, _ in mentions(known_in("real"))} == {"other value"}

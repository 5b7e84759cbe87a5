import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import InputError
from harness.cache.state import digest
from harness.cache.store import Store
from harness.data import decode
from harness.data.digests import data_digest
from harness.data.load import load
from scans import grey, loaded, made, save_dicom, save_picture, volume


def test_slices_come_in_the_order_of_their_numbers():
    for number in (10, 1, 2):
        save_picture(grey(number), f"set/a/{number}.png")
    assert np.array_equal(loaded("set"), [grey(1), grey(2), grey(10)])


def test_the_digest_owes_nothing_to_the_place_or_the_order_of_writing():
    for folder, order in [("one", [0, 1, 2, 3]), ("far/two", [3, 1, 0, 2])]:
        for index in order:
            save_picture(grey(index), f"{folder}/p{index % 2}/{index}.png")
    assert digest(load(Path("one"), 32).images) == digest(load(Path("far/two"), 32).images)


@pytest.mark.parametrize("twin", ["\u00e9\xa01", "\u00e9 1 ", "e\u0301 1", "\u200b\u00e9 1"])
def test_folders_whose_names_look_alike_are_one_patient_as_in_a_manifest(twin):
    save_picture(grey(0), "set/\u00e9 1/1.png")
    save_picture(grey(1), f"set/{twin}/1.png")
    assert load(Path("set"), 32).patient_names == ("\u00e9 1",)


def test_folders_in_an_old_encoding_stay_apart():
    save_picture(grey(0), "set/a\udce9/1.png")
    save_picture(grey(1), "set/a\udce8/1.png")
    assert load(Path("set"), 32).patients == 2


def test_clutter_is_skipped_and_counted_and_odd_sizes_load():
    save_picture(grey(0, (40, 64)), "set/a/1.PNG")
    save_picture(grey(1, (20, 20)), "set/b/1.JPEG")
    for name in [".DS_Store", "__MACOSX/a/._1.PNG", "a/Thumbs.db", "DICOMDIR", "notes.docx"]:
        made(f"set/{name}").write_bytes(b"\0" * 200)
    dataset = load(Path("set"), 32)
    assert (len(dataset.images), dataset.patients, dataset.skipped) == (2, 2, 5)
    assert set(dataset.sizes) == {(40, 64, 1), (20, 20, 1)}


def test_duplicates_and_blanks_go_and_a_shared_image_is_reported():
    for name, image in {
        "a/1": grey(0),
        "a/2": grey(0),
        "b/1": grey(0),
        "b/2": grey(1),
        "b/3": 0 * grey(),
    }.items():
        save_picture(image, f"set/{name}.png")
    dataset = load(Path("set"), 32)
    assert dataset.files == ("a/1.png", "b/2.png")
    assert (dataset.duplicates, dataset.shared, dataset.blank) == (2, 1, 1)
    assert "under another patient" in dataset.warnings[0]


def test_a_flat_folder_warns_and_a_pattern_gives_it_patients():
    for index, name in enumerate(["007_a", "007_b", "7_a"]):
        save_picture(grey(index), f"flat/{name}.png")
    flat = load(Path("flat"), 32)
    assert (flat.patients, flat.patient_level) == (3, False)
    assert "not patient-level" in flat.warnings[0]
    named = load(Path("flat"), 32, patient_pattern="^(.+?)_")
    assert (named.patient_names, named.warnings) == (("007", "7"), ())
    with pytest.raises(InputError, match="finds no id"):
        load(Path("flat"), 32, patient_pattern="^case(.+)")


def test_an_empty_or_missing_folder_is_named():
    Path("empty").mkdir()
    with pytest.raises(InputError, match="empty: no images"):
        load(Path("empty"), 32)
    with pytest.raises(InputError, match="absent: no such"):
        load(Path("absent"), 32)


def test_a_second_load_decodes_nothing_until_a_pixel_changes(monkeypatch):
    store, reads, read = Store("cache"), [], decode.read
    monkeypatch.setattr(decode, "read", lambda *given: reads.append(given) or read(*given))
    save_picture(grey(), "set/a/1.png")
    load(Path("set"), 32, store=store)
    shutil.copytree("set", "moved/set")
    load(Path("moved/set"), 32, store=store)
    assert len(reads) == 1
    changed = grey()
    changed[0, 0] ^= 1
    save_picture(changed, "set/a/1.png")
    assert np.array_equal(loaded("set", store=store)[0], changed)


def test_an_export_loads_as_the_same_set_and_carries_no_id(command):
    for index, plane in enumerate(volume(slices=4)):
        save_dicom(plane, f"secret/{index}.dcm", index, PatientID=f"secret-{index % 2}")
    status, output, _ = command("data", "secret", "--json", "--size", 32, "--export", "copy")
    counts = json.loads(output)
    assert (status, counts["images"], counts["patients"], counts["duplicates"]) == (0, 4, 2, 0)
    assert counts["digest"] == data_digest(load(Path("copy"), 32).images)
    files = [file for file in Path("copy").rglob("*") if file.is_file()]
    assert len(files) == 5
    assert not any(b"ecret" in file.read_bytes() + bytes(file) for file in files)
    assert "ecret" not in output
    assert command("data", "secret", "--export", "copy")[0] == 2


def test_the_contact_sheet_is_private_and_is_not_read_back_as_data(command):
    save_picture(grey(), "a/1.png")
    for _ in range(2):
        status, output, _ = command("data", ".")
        assert (status, output.split(".")[0]) == (0, "Found 1 image of 1 patient")
    assert Path("harness-results-private/data.png").is_file()
    assert Path("harness-results-private").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("name", "images", "patients"),
    [("dicom/chest", 8, 1), ("dicom/abdomen-jpeg2000", 6, 1), ("png", 2, 2)],
)
def test_real_exports_load(real_data, name, images, patients):
    dataset = load(real_data("native") / name, 32)
    assert (len(dataset.images), dataset.patients) == (images, patients)


def test_a_real_slice_is_the_same_from_dicom_and_from_png(real_data):
    native = real_data("native")
    png = loaded(native / "png/chest-1-15-hu-plus-32768.png", 128)
    assert np.array_equal(png, loaded(native / "dicom/chest/1-15.dcm", 128))


def test_a_real_label_map_lies_inside_its_body(real_data):
    images = load(real_data("native") / "nifti", 64).images
    air = images.pixels[:, 0] < 70
    assert air.float().mean() > 0.2
    assert air[images.masks > 0].float().mean() < 0.05

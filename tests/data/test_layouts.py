"""The layouts of well-known public sets, and of patients' discs."""

from pathlib import Path

import numpy as np
import pytest

from harness.auditing.sizes import files_in
from harness.data.load import load
from harness.data.sets import load_patients
from scans import grey, loaded, made, save_dicom, save_nifti, save_picture, volume

MASK = (grey(0) > 200).astype(np.uint8)


def pictures(names, folder="set"):
    for n, name in enumerate(names):
        save_picture(grey(n + 99 * len(folder)), f"{folder}/{name}")
    return Path(folder)


@pytest.mark.parametrize(
    "name",
    [
        lambda p, n: f"p1{p % 2}/p1{p % 2}0000{p}/s5{n}/a.png",
        lambda p, n: f"Mass-Training_P_0{p}_{('LEFT_CC', 'RIGHT_MLO_1')[n]}/a.png",
        lambda p, n: f"OAS1_000{p}_MR{n + 1}/a.png",
        lambda p, n: f"{p}1 visit{n}/a.png",
    ],
    ids=["shards", "views", "sessions", "visits"],
)
def test_folders_that_are_not_people_draw_a_doubt_with_the_pattern_that_fits(name):
    real = load(pictures(name(p, n) for p in range(6) for n in range(2)), 32)
    pattern = real.warnings[0].split("--patient-pattern '")[1].partition("' ")[0]
    mended = load(Path("set"), 32, patient_pattern=pattern)
    assert real.doubts and (mended.patients, mended.doubts) == (6, ())


def test_shards_of_numbered_files_are_doubted_and_patients_own_numbers_are_not():
    assert load(
        pictures(f"{p:05}/img{p:05}{n:03}.png" for p in range(6) for n in range(2)), 32
    ).doubts
    own = pictures((f"{p:05}/{p:05}_{n:03}.png" for p in range(6) for n in range(2)), "own")
    assert not load(own, 32).doubts


@pytest.mark.parametrize("ids", [("00412", "412"), ("P7_MR1", "P7_MR2")])
def test_one_person_on_both_sides_is_doubted(ids):
    paths = {
        x: pictures([f"{id_}/a.png"], x) for x, id_ in zip(("train", "control"), ids, strict=True)
    }
    if ids[0].isdigit():
        Path("control/manifest.csv").write_text("path,patient\n412/a.png,412")
    real, _ = load_patients(paths, lambda path, window: load(path, 32), None)
    assert real.doubts == ("several patient ids seem to be one person's",)


def test_a_discs_previews_and_logo_are_no_data():
    for n, values in enumerate(volume()):
        save_dicom(values, f"disc/DICOM/IM{n}", z=n)
    pictures(["IHE_PDI/0.jpg", "viewer/logo.png"], "disc")
    Path("disc/DICOMDIR").touch()
    assert len(loaded("disc")) == len(loaded("disc/DICOMDIR")) == 3


def test_a_volumes_preview_is_no_slice_of_it():
    save_nifti(volume(), "set/P1/P1_t1.nii")
    assert len(loaded(pictures(["P1/P1_t1_sag_66.gif"]))) == 3


def test_a_row_may_name_the_folder_of_a_series():
    for n, values in enumerate(volume(slices=4)):
        save_dicom(values, f"set/s{n // 2}/{n}.dcm", z=n)
    Path("set/manifest.csv").write_text("path,patient\n./s0,A\ns1,B\n")
    assert load(Path("set"), 32).images.patients.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("Task1-2_Input/I_{}.png", "Task1_GroundTruth/I_{}_segmentation.png"),
        ("P{}/0_img.npy", "P{}/0_mask.npy"),
    ],
)
def test_masks_are_paired_across_folders_and_among_arrays(image, mask):
    for n in range(3):
        for name, values in {image: grey(n), mask: np.roll(MASK, n)}.items():
            path = made(f"set/{name.format(n)}")
            np.save(path, values) if path.suffix == ".npy" else save_picture(values, path)
    assert np.array_equal(load(Path("set"), 32).images.masks, [np.roll(MASK, n) for n in range(3)])


def test_sequences_that_differ_only_in_scale_are_kept_with_an_oddly_named_mask():
    for n, sequence in enumerate(["t1", "t2"]):
        save_nifti((volume() + 1000) * (n + 1), f"set/B_01/B_01_{sequence}.nii")
    save_nifti(np.stack([MASK] * 3), "set/B_01/W39_1998.09.19_Segm.nii")
    real = load(Path("set"), 32)
    assert (real.patients, len(real.images.masks)) == (1, 6)


def test_one_map_of_phase_does_not_make_mr_into_ct():
    for n in range(3):
        save_nifti(volume(n) + 1000, f"set/P{n}.nii")
    save_nifti(4 * volume(9), "set/P9.nii")
    assert load(Path("set"), 32).window.by_scan


def test_a_few_pixels_under_zero_do_not_change_the_range():
    values = np.stack([grey(n) for n in range(8)]) / 255
    values[0, 0, :3] = -0.3
    np.save("made.npy", values)
    assert np.array_equal(loaded("made.npy")[1], grey(1))


def test_only_images_count_towards_the_size_of_an_audit():
    pictures(["a.png"])
    for name in ("empty.png", "empty", "notes.json"):
        Path("set", name).write_text("{}" if "notes" in name else "")
    assert files_in([Path("set")]) == 1

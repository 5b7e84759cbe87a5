from pathlib import Path

import numpy as np
import pytest
from pydicom import uid

from harness import InputError
from harness.data.load import load
from scans import grey, in_lung_window, loaded, made, save_dicom, save_nifti, save_picture, volume

SYNTAXES = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEG2000Lossless,
    uid.JPEGLSLossless,
]


def as_dicom(hu, rng, syntax):
    slope, intercept = rng.choice([1, 0.5]), rng.choice([0, -1024])
    stored = ((hu - intercept) / slope).astype(np.uint16 if intercept else np.int16)
    flipped, inverted = rng.random(2) < 0.5
    if inverted:
        stored = ~stored
    names = rng.permutation(len(hu))
    for z, name in enumerate(names):
        save_dicom(
            stored[z, ::-1, ::-1] if flipped else stored[z],
            f"scan/IM{name}" + rng.choice(["", ".dcm", ".DCM"]),
            z * 2.5 - 4,
            syntax,
            "MONOCHROME1" if inverted else "MONOCHROME2",
            RescaleSlope=float(slope),
            RescaleIntercept=float(intercept),
            InstanceNumber=int(name),
            ImageOrientationPatient=[-1, 0, 0, 0, -1, 0] if flipped else [1, 0, 0, 0, 1, 0],
        )


def is_the_scan(path, hu):
    pixels = loaded(path)
    return pixels.shape == hu.shape and np.abs(pixels - in_lung_window(hu)).max() <= 1


@pytest.mark.parametrize("seed", range(24))
def test_a_scan_gives_the_same_pixels_however_its_dicom_is_written(seed):
    as_dicom(volume(seed), np.random.default_rng(seed), SYNTAXES[seed % len(SYNTAXES)])
    assert np.array_equal(loaded("scan"), loaded(save_nifti(volume(seed), "same.nii")))
    assert is_the_scan("scan", volume(seed))


@pytest.mark.parametrize("seed", range(12))
def test_a_scan_gives_the_same_pixels_however_its_nifti_axes_run(seed):
    rng = np.random.default_rng(seed)
    axes = "".join(rng.choice(list(pair)) for pair in rng.permutation(["LR", "AP", "SI"]))
    kind, ending = rng.choice(["int16", "float32"]), rng.choice([".nii", ".nii.gz"])
    assert is_the_scan(save_nifti(volume(seed).astype(kind), f"ct{ending}", axes), volume(seed))


@pytest.mark.parametrize("seed", range(4))
def test_a_scan_gives_the_same_pixels_in_every_format(seed):
    hu = volume(seed, slices=5)
    save_dicom(hu, "frames/all.dcm")
    np.save(made("stack/ct.npy"), hu)
    np.savez_compressed(made("archive/ct.npz"), images=hu[:, None].astype(np.float32))
    for z, plane in enumerate(hu):
        save_picture((plane.astype(int) + 32768).astype(np.uint16), f"deep/{z}.png")
        save_picture(plane.astype(np.float32), f"floats/{z}.tif")
    assert is_the_scan("frames", hu)
    for folder in ("stack", "archive", "deep", "floats"):
        assert np.array_equal(loaded(folder), loaded("frames")), folder


def test_patient_and_scan_come_from_the_header():
    for index, (patient, series) in enumerate([("B", "1.2"), ("A", "1.3"), ("A", "1.4")]):
        save_dicom(
            volume(index)[0], f"export/one/{index}", PatientID=patient, SeriesInstanceUID=series
        )
    dataset = load(Path("export"), 32)
    assert [dataset.patient_names[p] for p in dataset.images.patients] == ["A", "A", "B"]
    assert len(dataset.scans.unique()) == 3


def test_a_scout_is_skipped_and_counted():
    save_dicom(volume()[0], "scan/1.dcm")
    save_dicom(volume()[1], "scan/2.dcm", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    dataset = load(Path("scan"), 32)
    assert (len(dataset.images), dataset.skipped) == (1, 1)


def test_an_empty_patient_id_stops_a_run_by_name(command):
    save_dicom(volume()[0], "scan/a/anonymous.dcm", PatientID="")
    status, _, errors = command("bench", "--data", "scan")
    assert status == 2
    assert "a/anonymous.dcm: the PatientID is empty" in errors
    assert load(Path("scan"), 32, patient_pattern="^[^/]+").unidentified is None


@pytest.mark.parametrize("kept", [200, 1500])
def test_a_truncated_dicom_is_named(kept):
    path = save_dicom(volume()[0], "scan/cut.dcm")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut\.dcm"):
        load(Path("scan"), 32)


def test_a_label_map_follows_its_volume_without_mixing_labels():
    labels = np.zeros((3, 32, 32), np.uint8)
    labels[0, :11, :15], labels[0, :11, 15:] = 3, 200
    save_nifti(volume(), "set/case1.nii.gz", "LPS")
    save_nifti(labels, "set/case1_seg.nii.gz", "ASR")
    assert np.array_equal(load(Path("set"), 32).images.masks, labels)
    assert load(Path("set"), 24).images.masks.unique().tolist() == [0, 3, 200]


@pytest.mark.parametrize("scaled", [grey() / 255, grey() / 127.5 - 1, grey().astype(float)])
def test_a_generators_floats_are_the_picture(scaled):
    np.save("samples.npy", scaled[None, None])
    assert np.array_equal(loaded("samples.npy")[0], grey())


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(("save", "name"), [(np.save, "a.npy"), (np.savez, "a.npz")])
def test_pickled_arrays_are_never_loaded(save, name):
    save(name, np.array([Trap()]))
    with pytest.raises(InputError, match="pickled"):
        load(Path(name), 32)
    assert not Path("unpickled").exists()


def test_an_array_with_nan_is_refused():
    np.save("a.npy", np.full((2, 8, 8), np.nan))
    with pytest.raises(InputError, match=r"a\.npy: it holds NaN"):
        load(Path("a.npy"), 32)


def test_a_stack_past_the_limit_is_refused_from_its_header():
    with Path("a.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (2_000_000, 8, 8)}
        np.lib.format.write_array_header_1_0(file, header)
        file.truncate(file.tell() + 2_000_000 * 8 * 8)
    with pytest.raises(InputError, match="past the limit"):
        load(Path("a.npy"), 32)

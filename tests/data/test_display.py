"""An image looks as a viewer shows it, and what is no picture of a patient is left out."""

from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw
from pydicom import Dataset, uid

from harness.data.load import load
from harness.data.window import parse_window
from scans import grey, in_lung_window, loaded, made, save_dicom, save_nifti, volume

RAMP = np.arange(1024).reshape(32, 32) / 1023
XRAY = {"Modality": "DX", "SOPClassUID": uid.DigitalXRayImageStorageForPresentation}
MR = {"Modality": "MR", "SOPClassUID": uid.MRImageStorage}


def close(found, expected):
    return np.abs(found - expected).max() <= 1


def with_bits(path, bits):
    file = pydicom.dcmread(path)
    file.BitsStored, file.HighBit = bits, bits - 1
    file.save_as(path)


@pytest.mark.parametrize("windowed", [True, False])
def test_radiographs_of_different_depths_are_equally_bright(windowed):
    for turns, bits in enumerate((10, 12, 14, 16)):
        tags = {"WindowCenter": 2 ** (bits - 1), "WindowWidth": 2**bits} if windowed else {}
        values = np.rint(np.rot90(RAMP, turns) * (2**bits - 1)).astype(np.uint16)
        with_bits(save_dicom(values, f"set/{bits}.dcm", **XRAY, **tags), bits)
    assert close(loaded("set"), [np.rot90(RAMP, turns) * 255 for turns in range(4)])


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("way", ["window", "sigmoid", "table"])
def test_a_mammogram_goes_through_its_voi_and_is_inverted_once(way, inverted):
    stored = np.rint(2000 + 1200 * RAMP).astype(np.uint16)
    values = 2 * stored.astype(float) - 100
    tags = {"WindowCenter": [5100, 9], "WindowWidth": [1200, 9]}
    expected = np.clip((values - 5099.5) / 1199 + 0.5, 0, 1)
    if way == "sigmoid":
        tags["VOILUTFunction"], expected = "SIGMOID", 1 / (1 + np.exp(-4 * (values - 5100) / 1200))
    if way == "table":
        table = Dataset()
        table.LUTDescriptor = [256, 5000, 8]
        table.add_new("LUTData", "US", list(range(256)))
        tags["VOILUTSequence"], expected = [table], np.clip(values - 5000, 0, 255) / 255
    tags |= XRAY | {"Modality": "MG", "RescaleSlope": 2, "RescaleIntercept": -100}
    if inverted:
        tags |= {"photometric": "MONOCHROME1", "PresentationLUTShape": "INVERSE"}
    path = save_dicom(stored, "a.dcm", **tags)
    assert close(loaded(path)[0], 255 * (1 - expected if inverted else expected))
    assert np.array_equal(loaded(path, synthetic=True), loaded(path))


def test_the_users_window_goes_before_a_radiographs_own():
    stored = np.rint(1000 * RAMP).astype(np.uint16)
    path = save_dicom(stored, "a.dcm", **XRAY, WindowCenter=100, WindowWidth=10)
    assert close(loaded(path, window=parse_window("500,1000"))[0], 255 * RAMP)


@pytest.mark.parametrize("padding", [-2000, 30000])
def test_padding_is_black_and_does_not_set_the_window(padding):
    stored = np.rint(1023 * RAMP).astype(np.int16)
    stored[:4] = padding
    path = save_dicom(stored, "a.dcm", **MR)
    file = pydicom.dcmread(path)
    file.add_new("PixelPaddingValue", "SS", padding)
    file.save_as(path)
    assert close(loaded(path)[0], np.where(stored == padding, 0, 255 * RAMP))


def test_mr_never_gets_a_window_in_hounsfield_units():
    path = save_dicom(volume()[0], "a.dcm", **MR)
    assert load(path, 32).window.name == "scan"


def test_pet_is_shown_beside_ct_and_neither_stops_the_other():
    save_dicom(volume()[0], "set/1.dcm")
    counts = np.rint(8191 * RAMP).astype(np.int16)
    save_dicom(counts, "set/2.dcm", Modality="PT", SeriesInstanceUID="1.9")
    assert close(loaded("set"), [in_lung_window(volume()[0]), 255 * RAMP])


@pytest.mark.parametrize("hottest", [12, 150, 900])
def test_a_hot_spot_leaves_pet_visible_and_a_copy_alike(hottest):
    values = np.stack([2.5 * np.roll(RAMP, shift) for shift in range(3)]).astype(np.float32)
    values[1, 5, 5:7] = hottest
    real = load(save_nifti(values, "real.nii"), 32)
    assert real.images.pixels[0].max() > 200
    np.save("copy.npy", values[1])
    copy = loaded("copy.npy", window=real.window, synthetic=True)
    assert np.corrcoef(copy[0, 6:].ravel(), real.images.pixels[1, 0, 6:].ravel())[0, 1] > 0.999


@pytest.mark.parametrize(
    "odd", [30 * 1000 * RAMP.T, 4000 * RAMP - 3000], ids=["bright", "negative"]
)
def test_one_odd_series_does_not_spoil_the_others(odd):
    for number in range(5):
        save_nifti(np.roll(1023 * RAMP, number)[None].astype(np.int16), f"set/P{number}.nii")
    save_nifti(odd[None].astype(np.int16), "set/P9.nii")
    real = load(Path("set"), 32)
    assert close(real.images.pixels[0, 0].numpy(), 255 * RAMP)
    assert len(real.images.pixels[-1].unique()) > 100
    np.save("copy.npy", odd.astype(np.int16))
    copy = loaded("copy.npy", window=real.window, synthetic=True)
    assert np.array_equal(copy[0], real.images.pixels[-1, 0])


@pytest.mark.parametrize("tag", ["PixelSpacing", "ImagerPixelSpacing", "PixelAspectRatio"])
def test_pixels_that_are_not_square_give_true_proportions(tag):
    path = save_dicom(
        np.full((16, 32), 9, np.uint8) + np.eye(16, 32, dtype=np.uint8), "a.dcm", **{tag: [2, 1]}
    )
    assert loaded(path).min() > 0


@pytest.mark.parametrize(
    ("cosines", "affine"),
    [
        ([0, 1, 0, 0, 0, -1], [[0, 0, -4, 0], [-0.5, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]]),
        ([1, 0, 0, 0, 0, -1], [[-0.5, 0, 0, 0], [0, 0, -4, 0], [0, -1, 0, 0], [0, 0, 0, 1]]),
    ],
    ids=["sagittal", "coronal"],
)
def test_a_volume_is_cut_in_its_plane_of_acquisition_as_its_dicom_is(cosines, affine):
    slices = volume(slices=5)
    for number, plane in enumerate(slices):
        corner = [4 * number * (cosines[0] == 0), 4 * number * (cosines[0] == 1), 0]
        tags = {"ImageOrientationPatient": cosines, "ImagePositionPatient": corner}
        save_dicom(plane, f"set/{number}.dcm", PixelSpacing=[1, 0.5], **tags)
    nibabel.save(nibabel.Nifti1Image(slices.transpose(2, 1, 0), np.array(affine)), "a.nii")
    assert np.array_equal(loaded("a.nii"), loaded("set"))
    assert not loaded("a.nii")[..., :8].any()


def test_each_frame_of_an_enhanced_file_is_turned_by_its_own_orientation():
    planes, groups = volume(slices=2), []
    for z, cosines in enumerate([[1, 0, 0, 0, 1, 0], [0, -1, 0, 1, 0, 0]]):
        group, orientation, position = Dataset(), Dataset(), Dataset()
        orientation.ImageOrientationPatient, position.ImagePositionPatient = cosines, [0, 0, z]
        group.PlaneOrientationSequence, group.PlanePositionSequence = [orientation], [position]
        groups.append(group)
    stored = np.stack([planes[0], planes[1][::-1].T])
    path = save_dicom(stored, "a.dcm", PerFrameFunctionalGroupsSequence=groups)
    assert close(loaded(path), in_lung_window(planes))


def page():
    image = Image.new("L", (128, 128))
    ImageDraw.Draw(image).text((4, 4), "DLP 250\nCTDIvol 7", 255, font_size=24)
    return np.asarray(image).astype(np.int16) * 16


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]},
        {"ImageType": ["DERIVED", "SECONDARY", "OTHER", "CT_SOM5 PROT"], "RescaleIntercept": None},
        {"SeriesDescription": "Dose Report"},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage},
    ],
)
def test_a_screen_is_skipped_and_counted_but_examined_in_a_synthetic_set(tags):
    save_dicom(volume()[0], "set/1.dcm")
    save_dicom(page(), "set/2.dcm", SeriesInstanceUID="1.999", **tags)
    dataset = load(Path("set"), 32)
    assert (len(dataset.images), dataset.skipped) == (1, 1)
    assert "dose screens" in dataset.skipped_as[0][0]
    assert len(loaded("set/2.dcm", synthetic=True)) == 1


def test_anatomy_is_kept_even_as_a_capture_or_from_a_screening_series():
    tags = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "SeriesDescription": "Screen Standard"}
    assert np.array_equal(loaded(save_dicom(grey(), "a.dcm", **tags))[0], grey())


def test_spectroscopy_does_not_stop_a_set():
    save_dicom(volume()[0], "set/1.dcm", **MR)
    file = pydicom.dcmread("set/1.dcm")
    del file.PixelData
    file.SOPClassUID, file.SpectroscopyData = uid.MRSpectroscopyStorage, bytes(64)
    file.save_as(made("set/2.dcm"))
    assert load(Path("set"), 32).skipped == 1


def test_a_capture_of_a_little_tissue_on_empty_glass_is_no_page():
    tile = np.full((32, 32), 244, np.uint8)
    tile[:4], tile[4:6] = 243, grey(shape=(2, 32))
    path = save_dicom(tile, "a.dcm", SOPClassUID=uid.SecondaryCaptureImageStorage)
    assert np.array_equal(loaded(path)[0], tile)


def mr_scan(seed):
    """Its last slice is half as bright as its first."""
    return (volume(seed) + 1000.0) / 2000 * np.array([1, 0.75, 0.5])[:, None, None]


@pytest.mark.parametrize("kind", ["nifti", "dicom", "npz"])
def test_mr_is_windowed_scan_by_scan_and_not_slice_by_slice(kind):
    scans = [np.rint(mr_scan(n) * scale) for n, scale in enumerate([200, 900, 30000])]
    for n, scan in enumerate(scans):
        if kind == "nifti":
            save_nifti(scan.astype(np.float32 if n else np.uint8), f"set/P{n}.nii")
        for z, values in enumerate(scan.astype(np.int16) if kind == "dicom" else ()):
            tags = {"PatientID": f"P{n}", "SeriesInstanceUID": f"1.{n}"}
            save_dicom(values, f"set/{n}/{z}.dcm", z=z, **MR | tags)
    if kind == "npz":
        np.savez(made("set/all.npz"), images=np.concatenate(scans), patients=np.arange(9) // 3)
    for shown, scan in zip(loaded("set").reshape(3, 3, 32, 32), scans, strict=True):
        gain = shown.sum() / scan.sum()
        assert shown.max() == 255 and np.abs(shown - (gain * scan).clip(max=255)).max() <= 2


@pytest.mark.parametrize("scale", [1, 255, 5e6])
def test_a_copy_of_a_scan_comes_out_alike_on_any_scale(scale):
    real = load(save_nifti((3000 * mr_scan(0)).astype(np.float32), "real.nii"), 32)
    copy = save_nifti((scale * mr_scan(0)).astype(np.float32), "copy.nii")
    assert close(loaded(copy, window=real.window, synthetic=True), real.images.pixels[:, 0].numpy())


def test_a_dim_copy_is_not_lost_in_a_stack_of_bright_samples():
    np.save("made.npy", np.stack([1e6 * mr_scan(0)[0], 700 * mr_scan(1)[0]]))
    assert loaded("made.npy", synthetic=True).max((1, 2)).min() > 240


@pytest.mark.slow
def test_no_patient_of_the_hippocampus_is_dark(real_data):
    real = load(real_data("hippocampus"), 32)
    images = real.images
    assert not real.warnings
    levels = (
        images.patients.bincount(images.pixels.double().mean((1, 2, 3)))
        / images.patients.bincount()
    )
    assert levels.min() > 50 and levels.max() < 2 * levels.min()

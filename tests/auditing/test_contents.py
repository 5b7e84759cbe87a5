"""Wherever in a folder a picture is put, it is examined, or its file is named as unexamined."""

import base64
import gzip
import io
import os
import tarfile
import zipfile
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image, PngImagePlugin

from harness import InputError
from harness.auditing.contents import archives, reasons
from harness.auditing.contents.inventory import take_inventory
from harness.cache.store import Store
from harness.data.options import ReadingOptions
from scans import in_lung_window, made, save_dicom, save_nifti, save_picture, volume

SECRET, COVER, OTHER = in_lung_window(volume(1, 3, 48))
BODY = in_lung_window(volume(2, 48, 48))
MASK = np.pad(np.ones((20, 30), np.uint8), ((9, 19), (5, 13)))


def inventory(source="made", **options):
    told = ReadingOptions(**options)
    with Store("cache").scratch() as scratch:
        return take_inventory(Path(source), 32, None, told, scratch, lambda *_: None)


def shows_secret(found):
    turns = [np.rot90(each, k).ravel() for each in (SECRET, SECRET.T) for k in range(4)]
    greys = [each.grey.ravel() for each in found.pictures if each.grey.shape == SECRET.shape]
    return np.nanmax(np.abs(np.corrcoef(turns, greys)[:8, 8:])) > 0.95


def encoded(values, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(values).save(file, kind)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def written(name, content):
    made(f"made/{name}").write_bytes(content)


def in_tar():
    with tarfile.open("made/a.tar.gz", "w:gz") as archive:
        archive.add(save_picture(SECRET, "elsewhere/a.png"), "../../a.png")


def as_second_frame(name):
    later = [Image.fromarray(SECRET)]
    save_picture(OTHER, f"made/{name}", save_all=True, append_images=later, lossless=True)


def across(axis):
    values = BODY.copy()
    np.moveaxis(values, axis, 0)[20] = SECRET
    return values


def in_series():
    for z, pixels in enumerate(across(1)):
        save_dicom(pixels, f"made/{(7 * z) % 48}.dcm", z, Modality="OT")


def unlisted():
    Path("made/manifest.csv").write_text("path\ncover.png\n")
    save_picture(SECRET, "made/b.png")


def marked():
    written("private/DO-NOT-SHARE.txt", b"")
    save_picture(SECRET, "made/private/a.png")


def listed_outside():
    save_picture(SECRET, "elsewhere/a.png")
    Path("made/manifest.csv").write_text("path\n../elsewhere/a.png\n")


FOUND = {
    "a hidden folder": lambda: save_picture(SECRET, "made/.cache/a.png"),
    "a system's folder": lambda: save_picture(SECRET, "made/__MACOSX/a.png"),
    "a folder marked private": marked,
    "beside a manifest": unlisted,
    "a manifest's file outside": listed_outside,
    "named as a mask": lambda: save_nifti(SECRET[None], "made/cover_mask.nii.gz"),
    "a zip": lambda: written("a.zip", zipped({"x/a.png": encoded(SECRET)})),
    "a zip in a zip": lambda: written(
        "a.zip", zipped({"b.zip": zipped({"a.png": encoded(SECRET)})})
    ),
    "a document": lambda: written("a.docx", zipped({"word/media/a.png": encoded(SECRET)})),
    "a tar": in_tar,
    "gzip": lambda: written("a.png.gz", gzip.compress(encoded(SECRET))),
    **{
        f"a frame of {e}": lambda e=e: as_second_frame(f"a.{e}")
        for e in ("gif", "png", "webp", "tif")
    },
    "transparency": lambda: save_picture(np.dstack([OTHER] * 3 + [SECRET]), "made/a.png"),
    "under transparency": lambda: save_picture(np.dstack([SECRET] * 3 + [0 * OTHER]), "made/a.png"),
    "one colour": lambda: save_picture(np.dstack([OTHER, COVER, SECRET]), "made/a.png"),
    "nearly black": lambda: save_picture(SECRET // 16, "made/a.png"),
    "a second array": lambda: np.savez("made/a.npz", images=OTHER[None], more=SECRET),
    "the masks' array": lambda: np.savez("made/a.npz", images=OTHER[None], masks=SECRET[None]),
    "slices last": lambda: np.save("made/a.npy", np.dstack([OTHER, SECRET] * 3)),
    "rows of an array": lambda: np.save("made/a.npy", across(1)),
    "columns of a volume": lambda: save_nifti(across(2), "made/a.nii.gz"),
    "across a DICOM series": in_series,
    "a dose map": lambda: save_dicom(SECRET, "made/a.dcm", Modality="RTDOSE"),
    "a scout": lambda: save_dicom(SECRET, "made/a.dcm", ImageType=["ORIGINAL", "LOCALIZER"]),
}


@pytest.fixture(autouse=True)
def cover():
    save_picture(COVER, "made/cover.png")


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("where", FOUND)
def test_a_picture_is_examined_wherever_it_is_put(where):
    assert not shows_secret(inventory())
    FOUND[where]()
    assert shows_secret(inventory())
    assert not any(Path("cache/entries").iterdir())
    assert not any(Path("cache").rglob("a.png"))


def with_text(key, text):
    info = PngImagePlugin.PngInfo()
    info.add_text(key, text, zip=True)
    save_picture(OTHER, "made/a.png", pnginfo=info)


def with_chunk():
    info = PngImagePlugin.PngInfo()
    info.add(b"prVt", SECRET.tobytes())
    save_picture(OTHER, "made/a.png", pnginfo=info)


def with_element(tag, kind, value):
    file = pydicom.dcmread(save_dicom(OTHER, "made/a.dcm"))
    file.add_new(tag, kind, value)
    file.save_as("made/a.dcm")


def icon():
    item = pydicom.Dataset()
    item.add_new("PixelData", "OB", SECRET.tobytes())
    return [item]


def with_extension():
    image = nibabel.Nifti1Image(OTHER[..., None], np.eye(4))
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(6, SECRET.tobytes()))
    nibabel.save(image, "made/a.nii.gz")


def appended(path):
    Path(path).write_bytes(Path(path).read_bytes() + SECRET.tobytes())


def mha(extra):
    header = "ObjectType = Image\nNDims = 3\nDimSize = 48 48 1\nElementType = MET_UCHAR\n"
    written("a.mha", f"{header}ElementDataFile = LOCAL\n".encode() + OTHER.tobytes() + extra)


def below_the_stated_height():
    content = encoded(np.vstack([OTHER, SECRET]))
    header = content[12:20] + (48).to_bytes(4) + content[24:29]
    written("a.png", content[:12] + header + zlib.crc32(header).to_bytes(4) + content[33:])


def with_extra(extra):
    packed = gzip.compress(b"a")
    return (
        packed[:3] + b"\4" + packed[4:10] + len(extra).to_bytes(2, "little") + extra + packed[10:]
    )


BARRED = {
    "below a PNG's stated height": below_the_stated_height,
    "one long row": lambda: save_picture(SECRET.reshape(1, -1), "made/a.png"),
    "an unknown format": lambda: written("a.h5", SECRET.tobytes()),
    "a picture named as text": lambda: written("notes.txt", encoded(SECRET)),
    "Windows' thumbnails": lambda: written("Thumbs.db", encoded(SECRET[:8, :8], "JPEG")),
    "a broken picture": lambda: written("a.png", encoded(SECRET)[:900]),
    "a broken zip": lambda: written("a.zip", zipped({"a.png": encoded(SECRET)})[:-30]),
    "before a zip": lambda: written("a.zip", 3 * encoded(SECRET) + zipped({"a.txt": b"a"})),
    "a table of numbers": lambda: np.savetxt("made/a.csv", SECRET, "%d", ","),
    "JSON": lambda: written("a.json", str(SECRET.tolist()).encode()),
    "base64": lambda: written("a.md", base64.encodebytes(encoded(SECRET))),
    "base64 in metadata": lambda: with_text("a", base64.b64encode(encoded(SECRET)).decode()),
    "a private chunk": with_chunk,
    "EXIF": lambda: save_picture(OTHER, "made/a.jpg", exif=b"Exif\0\0" + encoded(SECRET, "JPEG")),
    **{
        f"after {e}": lambda e=e: appended(save_picture(OTHER, f"made/a.{e}"))
        for e in ("png", "jpg")
    },
    "after a GIF": lambda: written("a.gif", encoded(OTHER, "GIF") + encoded(SECRET)),
    "after NIfTI": lambda: appended(save_nifti(OTHER[None], "made/a.nii")),
    "after an array": lambda: (np.save("made/a.npy", OTHER), appended("made/a.npy")),
    "after MHA": lambda: mha(SECRET.tobytes()),
    "a NIfTI extension": with_extension,
    "a flat array": lambda: np.savez("made/a.npz", images=OTHER[None], labels=SECRET.ravel()),
    "pickled objects": lambda: np.savez("made/a.npz", images=OTHER[None], more=np.array([{}])),
    "a private element": lambda: with_element(0x00091001, "OB", SECRET.tobytes()),
    "an icon": lambda: with_element("IconImageSequence", "SQ", icon()),
    "an overlay": lambda: with_element(0x60003000, "OW", np.packbits(SECRET > 99).tobytes()),
    "a broken link": lambda: Path("made/a.png").symlink_to("gone.png"),
    "a link to the parent": lambda: Path("made/up").symlink_to(".."),
    "a link to far above": lambda: Path("made/up").symlink_to(Path.cwd().parent),
    "after a tar": lambda: (tarfile.open("made/a.tar", "w").close(), appended("made/a.tar")),
    "after a zip": lambda: written("a.zip", zipped({"a.txt": b"a"}) + SECRET.tobytes()),
    "in a gzip header": lambda: written("a.txt.gz", with_extra(SECRET.tobytes())),
    "bright pixels named as text": lambda: written("a.txt", (SECRET | 32).tobytes()),
    "a mask": lambda: save_picture(255 * MASK, "made/a_mask.png"),
    "a mask under any name": lambda: save_picture(MASK, "made/a.png"),
    "an array of masks": lambda: np.savez("made/a.npz", images=OTHER[None], masks=MASK[None]),
    "a pipe": lambda: os.mkfifo("made/a.png"),
}


@pytest.mark.parametrize("where", BARRED)
def test_what_could_hold_a_picture_unseen_is_named(where):
    BARRED[where]()
    found = inventory()
    assert sum(found.unexamined.values()) == 1
    assert [file.unexamined for file in found.files if file.name == "cover.png"] == [""]


def test_so_are_many_small_files():
    for number, row in enumerate(SECRET):
        written(f"{number}.dat", row.tobytes())
    assert inventory().unexamined == {reasons.UNKNOWN: 48}


def test_ordinary_files_bar_nothing():
    with_text("parameters", "steps: 50, seed: 1")
    save_picture(OTHER, "made/b.jpg", progressive=True, dpi=(72, 72), comment="sample")
    for ending in ("tif", "bmp", "webp", "gif"):
        save_picture(np.dstack([OTHER] * 3), f"made/c.{ending}")
    save_dicom(OTHER, "made/d.dcm")
    save_nifti(BODY, "made/e.nii.gz")
    mha(b"")
    np.savez("made/f.npz", arr_0=BODY[..., None], arr_1=np.arange(48))
    written("labels.csv", "".join(f"sample_{n}.png,{n % 3}\n" for n in range(5000)).encode())
    written("README.md", "Synthétique.\n".encode("utf-16") * 200)
    written("notes.txt", "Größe der Bilder in Pixeln, wie im Training.\n".encode("cp1252") * 200)
    written("g.zip", zipped({f"ü/{n}.txt": b"a" for n in range(300)}))
    with tarfile.open("made/h.tar.gz", "w:gz") as archive:
        archive.add("made/labels.csv")
    written(".DS_Store", b"\0\0\0\1Bud1" + bytes(6000))
    Path("made/empty").mkdir()
    found = inventory()
    assert [(file.name, file.detail) for file in found.files if file.unexamined] == []
    assert len(found.pixels) == 9 + 2 * 48


def test_a_label_map_is_told_by_its_values_and_not_by_its_name_alone():
    save_nifti((BODY[:3] > 250).astype(np.uint8), "made/a_mask.nii.gz")
    save_nifti(BODY[:3], "made/b_mask.nii.gz")
    found = inventory()
    assert (found.label_maps, len(found.pixels)) == (1, 4)


def test_a_manifest_vouches_only_for_the_files_that_it_lists():
    unlisted()
    assert inventory("made/manifest.csv").unexamined == {reasons.UNLISTED: 1}


def test_archives_past_the_limit_are_refused_before_any_is_unpacked(monkeypatch):
    monkeypatch.setattr(archives, "MOST_BYTES", 10**5)
    monkeypatch.setattr(archives, "_opened", pytest.fail)
    written("a.zip", zipped({"a.png": bytes(6 * 10**4)}))
    written("b.png.gz", gzip.compress(bytes(6 * 10**4)))
    with pytest.raises(InputError, match=r"b\.png\.gz: .* past the limit"):
        inventory()


def test_a_set_with_no_image_is_refused_with_the_cause():
    np.save("alone.npy", np.dstack([OTHER] * 6))
    with pytest.raises(InputError, match=r"alone\.npy: .* --axes"):
        inventory("alone.npy")
    assert len(inventory("alone.npy", axes="hwn").pixels) == 6


def test_the_attributes_that_macos_leaves_beside_each_file_bar_nothing_unless_they_could_hide_one():
    attributes = b"\0\x05\x16\x07\0\x02\0\0Mac OS X" + bytes(range(200)) + bytes(3000)
    for number in range(20):
        written(f"{number}.png", encoded(COVER))
        written(f"._{number}.png", attributes)
    assert inventory().unexamined == {}
    written("._0.png", attributes + encoded(SECRET))
    assert inventory().unexamined == {reasons.UNKNOWN: 1}

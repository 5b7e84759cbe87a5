import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from harness import InputError
from harness.data.load import load
from harness.data.window import parse_window
from scans import grey, in_lung_window, loaded, made, save_picture, volume

RAMP = np.linspace(0, 4095, 1024).round().reshape(32, 32).astype(np.uint16)


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_16_bit_ramp_stays_a_ramp(ending):
    dataset = load(save_picture(RAMP, f"ramp.{ending}"), 32)
    assert np.abs(dataset.images.pixels[0, 0].numpy() - RAMP / 4095 * 255).max() <= 0.51


def test_a_ramp_saved_as_16_bit_colour_keeps_its_low_bits():
    made("ramp.png").write_bytes(imagecodecs.png_encode(np.stack([RAMP] * 3, -1)))
    assert np.array_equal(loaded("ramp.png"), loaded(save_picture(RAMP, "grey.png")))


def test_pictures_without_a_unit_are_equally_bright_and_a_copy_is_alike():
    save_picture(RAMP, "real/a/1.png")
    save_picture(RAMP.T // 4, "real/b/1.png")
    real = load(Path("real"), 32)
    copy = loaded(save_picture(RAMP.T // 4, "made/1.png"), window=real.window, synthetic=True)
    assert real.images.pixels.amax((1, 2, 3)).tolist() == [255, 255]
    assert np.array_equal(copy[0], real.images.pixels[1, 0])


@pytest.mark.parametrize(
    ("name", "low", "high"), [("soft-tissue", -160, 240), ("0,1000", -500, 500)]
)
def test_the_users_window_is_applied_to_offset_hounsfield_units(name, low, high):
    hu = volume()[0].astype(int)
    path = save_picture((hu + 32768).astype(np.uint16), "ct.png")
    expected = np.clip((hu - low) / (high - low) * 255, 0, 255)
    assert np.abs(loaded(path, window=parse_window(name)) - expected).max() <= 0.51
    assert np.abs(loaded(path) - in_lung_window(hu)).max() <= 1


def test_hounsfield_units_with_and_without_the_offset_can_share_a_set():
    hu = volume(slices=2).astype(int)
    np.save(made("ct/a/0.npy"), hu[0].astype(np.int16))
    save_picture((hu[1] + 32768).astype(np.uint16), "ct/b/0.png")
    assert np.abs(loaded("ct") - in_lung_window(hu)).max() <= 1


def test_images_of_which_the_window_leaves_nothing_are_never_dropped_in_silence():
    hu = volume(slices=3).astype(np.float32)
    np.save(made("ct/a/0.npy"), hu[0])
    np.save(made("ct/b/0.npy"), in_lung_window(hu[1]).astype(np.float32) / 255)
    with pytest.raises(InputError, match=r"b/0\.npy: the window leaves nothing of any"):
        load(Path("ct"), 32)
    np.save("ct/b/1.npy", hu[2])
    assert "nothing of 1 image, such as b/0.npy" in load(Path("ct"), 32).warnings[0]


def test_a_window_in_hounsfield_units_is_refused_for_other_units():
    with pytest.raises(InputError, match="not in the units of the window"):
        load(save_picture(RAMP, "ramp.png"), 32, window=parse_window("lung"))


def test_a_palette_is_looked_up():
    image = Image.fromarray(255 - grey())
    image.putpalette([shade for index in range(256) for shade in [255 - index] * 3])
    assert np.array_equal(loaded(save_picture(image, "palette.png"))[0], grey())


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA"])
def test_grey_saved_with_more_channels_is_grey(mode):
    dataset = load(save_picture(Image.fromarray(grey()).convert(mode), "a.png"), 32)
    assert np.array_equal(dataset.images.pixels[0], grey()[None])


def test_transparent_pixels_are_black():
    alpha = np.where(np.arange(32) < 16, 255, 0).astype(np.uint8) * np.ones((32, 1), np.uint8)
    path = save_picture(np.stack([grey(), alpha], -1), "a.png")
    assert np.array_equal(loaded(path)[0], grey() * (alpha > 0))


def test_colour_is_kept():
    colour = grey(shape=(32, 32, 3))
    assert np.array_equal(
        load(save_picture(colour, "a.png"), 32).images.pixels[0].permute(1, 2, 0), colour
    )


def test_a_photo_is_turned_as_its_exif_says():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(loaded(save_picture(np.rot90(grey()), "a.png", exif=exif))[0], grey())


def test_each_page_of_a_tiff_is_an_image():
    pages = [Image.fromarray(grey(seed)) for seed in range(3)]
    path = save_picture(pages[0], "a.tiff", save_all=True, append_images=pages[1:])
    assert np.array_equal(loaded(path), [grey(seed) for seed in range(3)])


def test_an_image_that_is_not_square_is_padded_and_not_stretched():
    pixels = loaded(save_picture(grey(shape=(16, 32)), "a.png"))[0]
    assert np.array_equal(pixels, np.pad(grey(shape=(16, 32)), ((8, 8), (0, 0))))


@pytest.mark.parametrize("ending", ["png", "jpg", "tif"])
def test_a_truncated_picture_is_named(ending):
    path = save_picture(grey(shape=(64, 64)), f"cut.{ending}")
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match=f"cut.{ending}: cannot be read"):
        load(path, 32)


def test_a_huge_picture_is_refused_from_its_header():
    content = bytearray(save_picture(grey(), "huge.png").read_bytes())
    content[16:24] = struct.pack(">II", 9000, 9000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("huge.png").write_bytes(content)
    with pytest.raises(InputError, match=r"huge.png: 9000 x 9000 pixels is past the limit"):
        load(Path("huge.png"), 32)

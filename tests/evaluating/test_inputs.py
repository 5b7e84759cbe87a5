"""Arrays as people hold them give the same pixels, or a message that names the cause."""

from pathlib import Path

import numpy as np
import pandas
import pytest
import torch
from PIL import Image

import harness
from harness.data.grids import Grid
from harness.evaluating.sizes import grid_for
from harness.evaluating.sources import Reading, Source
from scans import grey, in_lung_window, save_picture, volume

PIXELS = np.stack([grey(seed, (16, 16)) for seed in range(10)])
FORMS = {
    "with a channel": PIXELS[:, None],
    "with the channel last": PIXELS[..., None],
    "grey in three channels": PIXELS[:, None].repeat(3, 1),
    "opaque": np.stack([PIXELS] * 3 + [255 + 0 * PIXELS], -1),
    "from 0 to 1": PIXELS / 255,
    "from -1 to 1, with a gradient": (torch.tensor(PIXELS) / 127.5 - 1).requires_grad_(),
    "in half precision": (torch.tensor(PIXELS) / 255).half(),
    "floats up to 255": PIXELS.astype(np.float32),
    "int64": PIXELS.astype(np.int64),
    "pictures": [Image.fromarray(each) for each in PIXELS],
    "a list of tensors": list(torch.tensor(PIXELS)[:, None]),
}


def source(values, train=None, window=None):
    like = None if train is None else source(train)
    return Source.of("set", values, Reading(window), like, synthetic=bool(like))


def pixels_of(values, train=None, side=16):
    found = source(values, train).loaded(Grid.of(side), None, lambda done, total: None)
    return found.images.pixels[:, 0].numpy()


@pytest.mark.parametrize("form", FORMS)
def test_every_usual_form_gives_the_same_pixels(form):
    assert np.array_equal(pixels_of(FORMS[form]), PIXELS)
    assert np.array_equal(pixels_of(FORMS[form], train=PIXELS / 127.5 - 1), PIXELS)


def test_a_list_of_files_keeps_its_order():
    files = [save_picture(each, f"{9 - n}.png") for n, each in enumerate(PIXELS)]
    assert np.array_equal(pixels_of(files), PIXELS)


def test_hounsfield_units_get_the_window_that_files_get():
    assert np.array_equal(pixels_of(volume(slices=5), side=32), in_lung_window(volume(slices=5)))


@pytest.mark.parametrize(("black", "white"), [(0, 1), (-1, 1), (0, 255)])
def test_samples_that_overshoot_keep_their_range(black, white):
    values = black + PIXELS / 255 * (white - black)
    values[:, 0, 0] = (
        black - 0.8 * (white - black),
        white + 0.8 * (white - black),
        *values[2:, 0, 0],
    )
    assert np.array_equal(pixels_of(values, train=PIXELS)[:, 1:], PIXELS[:, 1:])


def test_bright_samples_from_minus_one_are_not_taken_to_begin_at_zero():
    bright = 130 + PIXELS // 3
    train = np.concatenate([bright, PIXELS[:1]]) / 127.5 - 1
    assert np.array_equal(pixels_of(bright / 127.5 - 1, train), bright)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"train": PIXELS[0]}, "has the shape"),
        ({"train": PIXELS.reshape(1, 10, 16, 16)}, r"Volumes are \(n, c, d, h, w\)"),
        ({"train": PIXELS.reshape(5, 2, 16, 16)}, "2 channels"),
        ({"train": PIXELS[:0]}, "no images"),
        ({"train": iter(PIXELS)}, "must be a path, an array"),
        ({"train": [(each, 1) for each in PIXELS]}, "nothing beside them"),
        ({"synthetic": PIXELS * np.nan}, "NaN"),
        ({"synthetic": PIXELS / 20 - 6}, "none of the ranges"),
        ({"synthetic": PIXELS[:, None, None].repeat(8, 2)}, "holds volumes, and images are"),
        ({"synthetic": None}, "nothing to score"),
        ({"train_patients": [1, 2]}, "2 entries, and train has 10"),
        ({"train_patients": [*range(9), None]}, "empty entry, at index 9"),
        (
            {"train_patients": range(10), "control_patients": pandas.Series(np.arange(9.0, 19))},
            "'9' is in both",
        ),
        ({"train_patients": [0] * 10}, "control_patients is missing"),
        ({"samples": PIXELS}, "Give images as synthetic"),
        ({"control": PIXELS}, "the same image"),
        ({"other_scans": PIXELS}, "need patient ids"),
        ({"train_classes": "ab" * 5}, "or neither"),
        ({"model": torch.nn.Identity()}, "diffusion_model"),
        ({"model": "my-model"}, "diffusers path=my-model"),
        ({"train": PIXELS / 40 - 3, "model": "noise"}, r"window=\(black, white\)"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(arguments, said):
    sound = {"train": PIXELS, "control": PIXELS[:, ::-1], "synthetic": PIXELS[:, :, ::-1]}
    with pytest.raises(harness.InputError, match=said):
        harness.evaluate(**sound | arguments)
    assert not any(Path().iterdir())


@pytest.mark.parametrize("fit", ["pad", "stretch", "crop"])
def test_oblong_images_are_fitted_as_the_square_samples_were(drawn, fit):
    oblong = [
        np.asarray(Image.fromarray(x[0].numpy()).resize((48, 32)))
        for x in drawn(20, 1).images.pixels
    ]
    made = np.stack([Grid((32, 32), fit).image(each) for each in oblong[10:]])
    assert grid_for(source(oblong[:10]), source(made), False, None, None)[0].fit == fit

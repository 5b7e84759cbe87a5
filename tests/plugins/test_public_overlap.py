"""Public images that are the patients' own, in another framing."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from harness.contracts import Context, Training
from harness.data.load import load
from harness.data.phantoms import phantoms
from harness.errors import InputError


def reframed(width, height):
    """Keeps these shares of the picture. A share above 1 adds black margins."""

    def change(picture):
        x, y = (round(picture.width * (1 - share) / 2) for share in (width, height))
        return picture.crop((x, y, picture.width - x, picture.height - y))

    return change


FRAMINGS = {
    "cropped to a square": reframed(0.75, 1),
    "in its true proportions": reframed(1, 1.3),
    "trimmed": reframed(0.92, 0.92),
    "mirrored and cropped": lambda picture: ImageOps.mirror(reframed(1, 0.8)(picture)),
}


def at_side(pixels, side, change=lambda picture: picture):
    pictures = (change(Image.fromarray(each[0].numpy())).resize((side, side)) for each in pixels)
    return torch.from_numpy(np.stack([*pictures]))[:, None]


def roles(images):
    """The members, the dev patients and other people, who are a third each."""
    return [images.take((images.patients % 3 == k).nonzero()[:, 0]) for k in range(3)]


@pytest.fixture
def vet(plugin):
    def vet(members, dev, *public):
        np.save("public.npy", torch.cat([at_side(each, 64) for each in public])[:, 0].numpy())
        small = (replace(x, pixels=at_side(x.pixels, 32), masks=None) for x in (members, dev))
        generator = plugin("generator", "pretrained", public=Path("public.npy"), source="others")
        generator.vet(Training(*small), Context())

    return vet


@pytest.fixture(scope="module")
def drawn():
    return roles(phantoms(128, 60, 2).images)


def test_other_peoples_images_pass_in_any_framing(vet, drawn):
    members, dev, others = drawn
    vet(members, dev, others.pixels, *(at_side(others.pixels, 64, x) for x in FRAMINGS.values()))


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize(("role", "whose"), [(0, "members"), (1, "dev patients")])
def test_patients_images_are_refused_in_another_framing(vet, drawn, framing, role, whose):
    members, dev, others = drawn
    with pytest.raises(InputError, match=f"of the {whose}' images are among them"):
        vet(members, dev, others.pixels, at_side(drawn[role].pixels[:10], 64, FRAMINGS[framing]))


def test_nearly_empty_slices_of_different_people_are_not_taken_for_one_another(vet, drawn):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:128, :128]

    def with_last_slices(images):
        pixels = images.pixels.clone()
        for row in range(0, len(pixels), 5):
            across, down, radius = *rng.uniform(40, 88, 2), rng.uniform(8, 16)
            pixels[row, 0] = torch.from_numpy(200 * (np.hypot(x - across, y - down) < radius))
        return replace(images, pixels=pixels)

    members, dev, others = map(with_last_slices, drawn)
    vet(members, dev, others.pixels)


@pytest.mark.slow
def test_real_x_rays_are_refused_in_another_framing_and_other_childrens_pass(vet, real_data):
    images = load(real_data("pneumonia") / "manifest.csv", 128).images
    members, dev, others = roles(images.take(torch.arange(0, len(images), 4)))
    vet(members, dev, others.pixels)
    for change in FRAMINGS.values():
        with pytest.raises(InputError, match="of the members' images are among them"):
            vet(members, dev, others.pixels, at_side(members.pixels[:10], 64, change))

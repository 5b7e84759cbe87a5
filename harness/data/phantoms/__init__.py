"""The default data: procedural chest CT of patients who do not exist."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from ...contracts import ImageSet
from ...contracts.seeds import derive
from ..dataset import Dataset
from ..window import NAMED
from .anatomy import draw_anatomy
from .render import render

PATIENTS = 120
SLICES = 14
LEAST_SIDE = 128


@dataclass(frozen=True)
class Scanner:
    """What sets one site's images apart."""

    zoom: float
    blur: float
    """In pixels at 128 px."""
    noise: float
    bias: float
    """In Hounsfield units, as is noise."""


SITES = (
    Scanner(1.0, 0.45, 28, 0),
    Scanner(1.07, 0.8, 10, 25),
    Scanner(1.14, 0.6, 18, -30),
    Scanner(1.04, 0.35, 45, -10),
)


def phantoms(
    side: int,
    patients: int = PATIENTS,
    slices: int = SLICES,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Dataset:
    """Scans in the lung window, with lesion masks. Patient i is always the same person."""
    full = max(side, LEAST_SIDE)
    radii = np.hypot(*np.meshgrid(*[np.arange(full) - (full - 1) / 2] * 2))
    pixels, masks = [], []
    for patient in range(patients):
        rng = np.random.default_rng(derive(0, "phantom", patient))
        body, scanner = draw_anatomy(rng), SITES[patient % len(SITES)]
        for z in np.linspace(rng.uniform(0.06, 0.14), rng.uniform(0.86, 0.94), slices):
            hu, lesion = render(body, z, full, scanner.zoom)
            hu += rng.normal(scanner.bias, scanner.noise, hu.shape)
            hu = ndimage.gaussian_filter(hu, scanner.blur * full / LEAST_SIDE)
            shades = Image.fromarray(NAMED["lung"].apply(hu) * (radii < full / 2))
            pixels.append(np.asarray(shades.resize((side, side), Image.Resampling.BICUBIC)))
            masks.append(
                np.asarray(Image.fromarray(lesion).resize((side, side), Image.Resampling.NEAREST))
            )
        progress(patient + 1, patients)
    numbers = torch.arange(patients).repeat_interleave(slices)
    return Dataset(
        ImageSet(
            torch.from_numpy(np.stack(pixels))[:, None],
            numbers,
            numbers % len(SITES),
            torch.from_numpy(np.stack(masks).astype(np.int32)),
        ),
        torch.zeros_like(numbers),
        tuple(f"phantom-{patient:03}" for patient in range(patients)),
        (None,) * patients,
        "the phantoms",
        phantom=True,
        public=True,
        window=NAMED["lung"],
        sizes=((full, full, len(numbers)),),
    )

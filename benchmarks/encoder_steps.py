"""How many disguised copies are traced by the search through poses, and by a trained encoder.

    python -m benchmarks.encoder_steps nih/manifest.csv [--steps 0 2000] [--sparse bones|lines]

With 0 steps there is no encoder, and the search goes through poses. `--sparse` first turns every
real image into one that is mostly black.

The real set has about 1,500 images. A copy is traced as in the audit's test of itself: its closest
real image is its patient's, and is closer than 99% of strangers' images come to anyone.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from harness.auditing.bound import unusually_close
from harness.auditing.sizes import SIDES
from harness.contracts import Context, ImageSet, Suspects, to_images, to_pixels
from harness.copies.whole import find_whole, fit_shortlister, match_pool, match_strangers
from harness.data.load import load
from harness.release.pool import Pool
from harness.toolkit.augment import affine, blur, warp
from harness.toolkit.disguises import DISGUISES, disguised

from .validity import header, row

REAL, SINGLE, TOGETHER, EACH_FAR, PAINTED = 1500, 20, 200, 50, 100
FAR = {
    "Shifted by 20%": ((1, 1), (0.2, 0)),
    "Zoomed by 35%": ((1.35, 1.35), (0, 0)),
    "Stretched by 30%": ((1.3, 1), (0, 0)),
}
"""Scales and shifts, beyond those of any disguise."""
SIZES = {
    "One disguise": SINGLE * len(DISGUISES),
    "Eight together": TOGETHER,
    **dict.fromkeys(FAR, EACH_FAR),
    "Middle painted over": PAINTED,
}


def bones(images: Tensor) -> Tensor:
    """The brightest tenth of each image, on black. Of a CT slice, that is mostly bone."""
    return images.where(images >= images.flatten(1).quantile(0.9, 1).view(-1, 1, 1, 1), -1)


def lines(images: Tensor) -> Tensor:
    """Where each image crosses its median shade, as white lines four pixels wide on black."""
    smooth = blur(images, 2.0)
    slopes = torch.hypot(*torch.gradient(smooth, dim=(2, 3)))
    away = (smooth - smooth.flatten(1).quantile(0.5, 1).view(-1, 1, 1, 1)).abs() / (slopes + 1e-6)
    return 2 * (2.5 - away).clamp(0, 1) - 1


SPARSE = {"bones": bones, "lines": lines}


def planted(real: ImageSet, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The copies of `SIZES`, in turn, and their originals' indices."""

    def draw(count: int) -> tuple[Tensor, Tensor]:
        chosen = torch.randperm(len(real), generator=generator)[:count]
        return to_images(real.pixels[chosen]), chosen

    counts = dict.fromkeys(DISGUISES, SINGLE) | {"all": TOGETHER}
    images, near = draw(sum(counts.values()))
    groups = zip(images.split([*counts.values()]), counts, strict=True)
    copies = [disguised(each, name, generator) for each, name in groups]
    images, far = draw(EACH_FAR * len(FAR))
    scales, shifts = torch.tensor([*FAR.values()]).repeat_interleave(EACH_FAR, 0).unbind(1)
    copies.append(warp(images, affine(torch.zeros(len(far)), scales, shifts)))
    images, painted = draw(PAINTED)
    middle = slice(3 * images.shape[-1] // 8, 5 * images.shape[-1] // 8)
    images[..., middle, middle] = -1
    return to_pixels(torch.cat([*copies, images])), torch.cat([near, far, painted])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, nargs="+", default=[0, 2000])
    parser.add_argument("--sparse", choices=SPARSE)
    options, context = parser.parse_args(), Context()
    real = load(options.data, SIDES[0]).images
    real = real.take(torch.arange(min(REAL, len(real))))
    if options.sparse:
        pixels = to_pixels(SPARSE[options.sparse](to_images(real.pixels)))
        real = replace(real, pixels=pixels)
    nobody = real.take(torch.arange(0))
    suspects = Suspects(real, nobody, nobody)
    copies, originals = planted(real, context.generator())
    pool = Pool(copies, None, {})
    header("Steps", "Share", *SIZES, "Strangers")
    for steps in options.steps:
        given = (
            context,
            fit_shortlister(context, suspects, steps, poses=not steps),
            suspects,
            nobody,
        )
        strangers, matched = match_strangers(*given), match_pool(*given, pool)
        found = find_whole(context, suspects, nobody, strangers, pool, matched)
        is_right = found.patients == real.patients[originals]
        false_alarms = f"{(found.strangers <= 1).sum()} of {len(found.strangers)}"
        shares = (
            ("traced", unusually_close(found), ""),
            ("alarmed", found.are_copies, false_alarms),
        )
        for name, is_close, wrong in shares:
            counted = (is_close & is_right).double().split([*SIZES.values()])
            row(steps, name, *(f"{each.mean():.1%}" for each in counted), wrong)


if __name__ == "__main__":
    main()

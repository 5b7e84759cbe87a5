"""How many disguised copies are traced by the search through poses, and by a trained encoder.

    python -m benchmarks.encoder_steps nih/manifest.csv [--steps 0 2000]

With 0 steps there is no encoder, and the search goes through poses.

The real set has about 1,500 images. A copy is traced as in the audit's test of itself: its closest
real image is its patient's, and is closer than 99% of strangers' images come to anyone.
"""

import argparse
from pathlib import Path

import torch
from harness.stages.attacker import fit_attacker
from harness.stages.duplicates import measure_closeness
from harness.stages.generate import Pool
from harness.stages.match import match_pool, match_strangers

from harness.auditing.bound import unusually_close
from harness.auditing.sizes import SIDES
from harness.contracts import Context, Suspects, to_images, to_pixels
from harness.data.load import load
from harness.toolkit.augment import affine, warp
from harness.toolkit.disguises import DISGUISES, disguised

from .validity import header, row

REAL, SINGLE, TOGETHER, EACH_FAR = 1500, 20, 200, 50
FAR = {
    "Shifted by 20%": ((1, 1), (0.2, 0)),
    "Zoomed by 35%": ((1.35, 1.35), (0, 0)),
    "Stretched by 30%": ((1.3, 1), (0, 0)),
}
"""Scales and shifts, beyond those of any disguise."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, nargs="+", default=[0, 2000])
    options, context = parser.parse_args(), Context()
    real = load(options.data, SIDES[0]).images
    real = real.take(torch.arange(min(REAL, len(real))))
    nobody = real.take(torch.arange(0))
    suspects, generator = Suspects(real, nobody, nobody), context.generator()
    counts = dict.fromkeys(DISGUISES, SINGLE) | {"all": TOGETHER}
    originals = torch.randperm(len(real), generator=generator)[: sum(counts.values())]
    groups = zip(to_images(real.pixels[originals]).split([*counts.values()]), counts, strict=True)
    copies = torch.cat([disguised(each, name, generator) for each, name in groups])
    far = torch.randperm(len(real), generator=generator)[: EACH_FAR * len(FAR)]
    scales, shifts = torch.tensor([*FAR.values()]).repeat_interleave(EACH_FAR, 0).unbind(1)
    moved = warp(to_images(real.pixels[far]), affine(torch.zeros(len(far)), scales, shifts))
    pool = Pool(to_pixels(torch.cat([copies, moved])), None, {})
    whose = real.patients[torch.cat([originals, far])]
    sizes = [SINGLE * len(DISGUISES), TOGETHER, *[EACH_FAR] * len(FAR)]
    header("Steps", "Share", "One disguise", "Eight together", *FAR)
    for steps in options.steps:
        given = context, fit_attacker(context, suspects, steps), suspects, nobody
        strangers, matched = match_strangers(*given), match_pool(*given, pool)
        closeness = measure_closeness(context, suspects, nobody, strangers, pool, matched)
        shares = {"traced": unusually_close(closeness), "alarmed": closeness.alarming}
        for name, is_close in shares.items():
            found = (is_close & (closeness.patients == whose)).double()
            row(steps, name, *(f"{each.mean():.1%}" for each in found.split(sizes)))


if __name__ == "__main__":
    main()

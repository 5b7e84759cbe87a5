"""How many disguised copies an audit traces, by how long the attacks' encoder has trained.

    python -m benchmarks.encoder_steps nih/manifest.csv [--steps 300 2000]

The real set has about 1,500 images. A copy is traced as in the audit's test of itself: its closest
real image is its patient's, and is closer than 99% of strangers' images come to anyone.
"""

import argparse
from pathlib import Path

import torch

from harness.attacker.disguises import DISGUISES, disguised
from harness.auditing.bound import unusually_close
from harness.auditing.sizes import SIDES
from harness.contracts import Context, Suspects, to_images, to_pixels
from harness.data.load import load
from harness.stages.attacker import fit_attacker
from harness.stages.duplicates import measure_closeness
from harness.stages.generate import Pool
from harness.stages.match import match_pool, match_strangers

from .validity import header, row

REAL, SINGLE, TOGETHER = 1500, 20, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, nargs="+", default=[300, 2000])
    options, context = parser.parse_args(), Context()
    real = load(options.data, SIDES[0]).images.take(torch.arange(REAL))
    nobody = real.take(torch.arange(0))
    suspects, generator = Suspects(real, nobody, nobody), context.generator()
    counts = dict.fromkeys(DISGUISES, SINGLE) | {"all": TOGETHER}
    originals = torch.randperm(REAL, generator=generator)[: sum(counts.values())]
    groups = zip(to_images(real.pixels[originals]).split([*counts.values()]), counts, strict=True)
    copies = torch.cat([disguised(each, name, generator) for each, name in groups])
    pool = Pool(to_pixels(copies), None, {})
    header("Steps", "One disguise: traced", "alarmed", "Eight together: traced", "alarmed")
    for steps in options.steps:
        given = context, fit_attacker(context, suspects, steps), suspects, nobody
        strangers, matched = match_strangers(*given), match_pool(*given, pool)
        closeness = measure_closeness(context, suspects, nobody, strangers, pool, matched)
        is_right = closeness.patients == real.patients[originals]
        found = torch.stack([unusually_close(closeness), closeness.alarming]) & is_right
        parts = *found[:, :-TOGETHER], *found[:, -TOGETHER:]
        row(steps, *(f"{each.double().mean():.1%}" for each in parts))


if __name__ == "__main__":
    main()

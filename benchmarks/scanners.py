"""Innocent sets, with control patients who look as if from another scanner. Prints a table.

    python -m benchmarks.scanners nih/manifest.csv [--draws 100]

Each draw takes 300 members, 70 control patients, 35 reference patients and 500 strangers as the
release, one image of each at 128 px. The tests of membership and their two guards then run as in
an audit. The searches for copies are left out, so `mia` and `reid` compare pixels alone.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from harness_plugins.attacks.mia import MIA
from harness_plugins.attacks.reid import ReID
from harness_plugins.attacks.surprise import Surprise
from PIL import Image

from harness.contracts import Context, ImageSet, Suspects, Target, View, to_images, to_pixels
from harness.copies.whole import pixel_vectors
from harness.data.manifest import read_manifest
from harness.measures.attacks import measure_attack
from harness.measures.balance import measure_balance
from harness.results.risk import LEVEL
from harness.statistics.balance import check_balance, patient_looks
from harness.statistics.permutation import joint_p_value
from harness.toolkit import blur

from .validity import header, row

COUNTS = 300, 70, 35, 500
SCANNERS = {
    "Blurred by 0.3 px": lambda images: blur(images, 0.3),
    "Blurred by 0.4 px": lambda images: blur(images, 0.4),
    "Blurred by 1 px": lambda images: blur(images, 1.0),
    "Noise of 0.5 grey levels": lambda images: images + torch.randn_like(images) * 0.5 / 127.5,
    "Noise of 1 grey level": lambda images: images + torch.randn_like(images) / 127.5,
    "Noise of 5 grey levels": lambda images: images + torch.randn_like(images) * 5 / 127.5,
}


def one_each(pixels):
    return ImageSet(pixels, torch.arange(len(pixels)), torch.zeros(len(pixels), dtype=torch.long))


def outcome(plain, changed, looks, draws):
    members, controls, reference, made = torch.randperm(len(plain), generator=draws)[
        : sum(COUNTS)
    ].split(COUNTS)
    member = torch.arange(len(members) + len(controls)) < len(members)
    if check_balance(torch.cat([looks[0][members], looks[1][controls]]), member)["differ"]:
        return "classifier"
    targets = one_each(torch.cat([plain[members], changed[controls]]))
    suspects = Suspects(targets, one_each(plain[:0]), one_each(changed[reference]))
    view = View(*map(pixel_vectors, (targets.pixels, plain[:0], changed[reference], plain[made])))
    target = Target(suspects, to_images(plain[made]), {"pixels": view, "aligned": view})
    leaks = [
        measure_attack(each, target, member, Context()) for each in (Surprise(), MIA(), ReID())
    ]
    if joint_p_value(np.concatenate([each.statistics for each in leaks]), member.numpy()) > LEVEL:
        return "nothing"
    differ = measure_balance(Context(), suspects, member, Surprise())["differ"]
    return "placebo" if differ else "accused"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--draws", type=int, default=100)
    options = parser.parse_args()
    files = {each.patient: each.path for each in read_manifest(options.manifest)}.values()
    images = torch.from_numpy(
        np.stack([Image.open(x).convert("F").resize((128, 128)) for x in files])
    )
    images = images[:, None] / 127.5 - 1
    plain, draws = to_pixels(images), torch.manual_seed(0)
    header("Control patients", "Accused", "Stopped by the classifier", "Stopped by the placebo")
    for name, scanner in SCANNERS.items():
        changed = to_pixels(scanner(images))
        looks = [patient_looks(one_each(each)) for each in (plain, changed)]
        counts = Counter(outcome(plain, changed, looks, draws) for _ in range(options.draws))
        row(name, *(counts[each] for each in ("accused", "classifier", "placebo")))


if __name__ == "__main__":
    main()

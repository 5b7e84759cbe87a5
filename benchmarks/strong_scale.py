"""The strong attacks at an audit's usual size and at ten times that, each in a process of its own.

    python -m benchmarks.strong_scale nih/manifest.csv

The images are warped copies of the data's, at 64 px, which is the most that these attacks compare.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from harness.contracts import Context, ImageSet, Model, Suspects, Target, to_images, to_pixels
from harness.copies.anew import find_anew
from harness.copies.found import Found
from harness.data.manifest import read_manifest
from harness.release.pool import Pool
from harness.suites.registry import Registry
from harness.toolkit import Augmentation

from .validity import header, row

REAL, PROBES, RELEASED = 1500, 300, 500
IN_AN_AUDIT = "identity, in an audit"


def measure(name, times, manifest):
    files = [each.path for each in read_manifest(manifest)]
    real = np.stack([Image.open(each).convert("L").resize((64, 64)) for each in files])
    real, draws = torch.from_numpy(real)[:, None], torch.Generator().manual_seed(0)
    warp = Augmentation(degrees=8, zoom=0.1, shift=0.05, gamma=0.2)

    def images(count):
        picks = torch.randint(len(real), (count * times,), generator=draws)
        pixels = torch.cat([to_pixels(warp(to_images(real[x]), draws)) for x in picks.split(256)])
        return ImageSet(pixels, torch.arange(len(picks)), 0 * picks)

    suspects, made = Suspects(images(REAL), images(PROBES), images(20)), images(RELEASED)
    # A model that costs nothing, so that the time is the attack's own.
    target = Target(suspects, made.images, model=Model(velocity=lambda x, t: -x))
    began = time.perf_counter()
    if name == IN_AN_AUDIT:
        none = Found(*[torch.arange(0)] * 5)
        find_anew(
            Context(), suspects, made.take(torch.arange(0)), Pool(made.pixels, None, {}), [none]
        )
    else:
        Registry().find("attack", name)().score(target, Context())
    seconds = time.perf_counter() - began
    return f"{seconds:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    manifest = parser.parse_args().manifest
    header("Attack", f"{REAL:,} real and {RELEASED} released images", "Ten times as many")
    for name in ("surprise", "denoising", "identity", IN_AN_AUDIT):
        cells = []
        for times in (1, 10):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                cells.append(process.submit(measure, name, times, manifest).result())
        row(name, *cells)


if __name__ == "__main__":
    main()

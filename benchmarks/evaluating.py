"""The time and the peak memory of an evaluation of arrays of 256 px.

    python -m benchmarks.evaluating ../shared/data/pneumonia [--real 20000] [--audit]

The images are made as for `benchmarks.large_audit`, and there are half as many synthetic ones as
real ones. With `--audit`, the same images are saved as files and audited too.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import psutil

import harness
from harness.data.manifest import read_manifest

from .audit import read
from .large_audit import SIDE, variant


def sets_of(manifest, count):
    """Training images, controls and synthetic ones, each with their patients."""
    rng, files = np.random.default_rng(0), defaultdict(list)
    for entry in read_manifest(manifest):
        files[entry.patient].append(entry.path)
    for patients in np.array_split(rng.permutation(sorted(files)), 3):
        ids, images = np.resize(patients, count), np.empty((count, SIDE, SIDE), np.uint8)
        for n, patient in enumerate(ids):
            images[n] = variant(read(files[patient][0]), rng)
        yield images, ids


def watch(peak):
    """Of this process and the one that holds the index of pieces, with the caller's arrays."""
    while True:
        with suppress(psutil.Error):
            processes = psutil.Process(), *psutil.Process().children()
            peak[0] = max(peak[0], sum(each.memory_info().rss for each in processes))
        time.sleep(0.2)


def audit(sets):
    with tempfile.TemporaryDirectory() as work:
        names = "train", "control", "synthetic"
        for name, (images, ids) in zip(names, sets, strict=True):
            for n, image in enumerate(images):
                folder = Path(work, name, "" if name == "synthetic" else ids[n])
                folder.mkdir(parents=True, exist_ok=True)
                cv2.imwrite(folder / f"{n}.png", image)
        options = [f"--{each}={each}" for each in (*names, "out", "cache")]
        began, command = time.monotonic(), [sys.executable, "-m", "harness", "audit", *options]
        subprocess.run(command, cwd=work, capture_output=True, check=False)
        assert Path(work, "out/audit.json").exists()
        print(f"harness audit: {time.monotonic() - began:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--real", type=int, default=2000)
    parser.add_argument("--audit", action="store_true")
    options, peak = parser.parse_args(), [0]
    sets = list(sets_of(options.data / "manifest.csv", options.real // 2))
    (train, ids), (control, other_ids), (made, _) = sets
    threading.Thread(target=watch, args=(peak,), daemon=True).start()

    def timed(name, call):
        began, verdict = time.monotonic(), call().verdict
        print(
            f"{name}: {time.monotonic() - began:.0f} s, {peak[0] / 1e9:.1f} GB, {verdict}",
            flush=True,
        )

    real = harness.Evaluator(train, control, train_patients=ids, control_patients=other_ids)
    timed("The first batch, as harness.evaluate does it", lambda: real.evaluate(made, pieces=True))
    timed("A further batch", lambda: real.evaluate(made[::-1]))
    if options.audit:
        timed("A further batch, with pieces", lambda: real.evaluate(made[::-1], pieces=True))
        audit(sets)


if __name__ == "__main__":
    main()

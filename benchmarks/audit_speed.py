"""A first audit, timed against the same audit at an earlier commit, with the answers compared.

    python -m benchmarks.audit_speed nih/manifest.csv

The folders have about 1,000 training images, 500 controls and 500 synthetic images. Those are
strangers' images, with five mirrored copies and five crops of training images among them.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from harness.data.manifest import read_manifest

from .audit import read, spoilt, with_piece
from .earlier import installed

SIZES = {"train": 1000, "control": 500, "made": 490}
PLANTED, TARGET = 5, 3


def write_folders(manifest: Path, work: Path) -> None:
    rng, files = np.random.default_rng(0), defaultdict(list)
    for entry in read_manifest(manifest):
        files[entry.patient].append(entry.path)
    waiting, chosen = list(rng.permutation(sorted(files))), defaultdict(list)
    for name, size in SIZES.items():
        while len(chosen[name]) < size:
            patient = waiting.pop()
            chosen[name] += [(patient, file) for file in files[patient]]
    for name in ("train", "control"):
        for patient, file in chosen[name]:
            (work / name / patient).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, work / name / patient)
    sources = [read(file) for _, file in chosen["train"][::100]]
    made = [read(file) for _, file in chosen["made"][: SIZES["made"]]]
    made += [spoilt(each[:, ::-1], rng) for each in sources[:PLANTED]]
    made += [spoilt(with_piece("crop", each, [], rng), rng) for each in sources[PLANTED:][:PLANTED]]
    (work / "made").mkdir()
    for number, image in enumerate(made):
        Image.fromarray(image).save(work / "made" / f"sample-{number}.png")


def timed(python: Path | str, work: Path, name: str) -> float:
    command = [python, "-m", "harness", "audit", "--train", "train", "--control", "control"]
    command += ["--synthetic", "made", "--out", name, "--cache", f"{name}-cache"]
    start = time.perf_counter()
    subprocess.run(command, cwd=work, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    found = json.loads((work / name / "audit.json").read_text())
    leaks = {k: round(each["estimate"], 3) for k, each in found["attacks"].items() if each}
    pieces = found["copied_pieces"]["of"]["train"] if "copied_pieces" in found else "not searched"
    print(
        f"{name}: {seconds:.1f} s, {found['verdict']}, copies {found['duplicates']}, "
        f"pieces {pieces}, {leaks}, its own test {found['planted']}",
        flush=True,
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--commit", default="7ad5636")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, installed(options.commit) as python:
        write_folders(options.manifest, Path(folder))
        ours = timed(sys.executable, Path(folder), "now")
        ratio = timed(python, Path(folder), options.commit) / ours
    print(f"{ratio:.2f} times as fast, where the target is {TARGET}")
    sys.exit(ratio < TARGET)


if __name__ == "__main__":
    main()

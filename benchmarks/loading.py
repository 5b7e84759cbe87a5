"""Time and peak memory of `harness data` on made-up slices. Prints a Markdown table.

python -m benchmarks.loading [--counts 10000 100000] [--side 256]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from harness.data.phantoms import phantoms

SLICES_A_PATIENT = 100


def write_slices(folder: Path, count: int, side: int) -> None:
    """8-bit PNG files of phantoms. Each carries its number in a corner, so none is a duplicate."""
    drawn = phantoms(side, patients=4).images.pixels[:, 0].numpy()
    for index in range(count):
        pixels = drawn[index % len(drawn)].copy()
        pixels[0, :4] = np.frombuffer(index.to_bytes(4, "big"), np.uint8)
        own = folder / str(index // SLICES_A_PATIENT)
        own.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(own / f"{index}.png", compress_level=1)


def measure(data: Path, cache: Path) -> str:
    command = [sys.executable, "-m", "harness", "data", str(data), "--json", "--cache", str(cache)]
    began = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"harness data failed: {status}")
    return f"{time.monotonic() - began:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--side", type=int, default=256, help="of the files; they load at 64 px")
    options = parser.parse_args()
    print("| Slices | First load | From the cache |\n| --- | --- | --- |")
    for count in options.counts:
        with tempfile.TemporaryDirectory() as scratch:
            data, cache = Path(scratch, "data"), Path(scratch, "cache")
            write_slices(data, count, options.side)
            print(f"| {count:,} | {measure(data, cache)} | {measure(data, cache)} |", flush=True)


if __name__ == "__main__":
    main()

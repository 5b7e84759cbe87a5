"""The engine under kills, on two workers, and with 1,000 cells. All on a few phantoms.

python -m benchmarks.engine {kills,workers,cells}
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from rich.console import Console

import harness
from harness.data.phantoms import phantoms

SMALL = {"pool": 24, "release": 12, "lpips": False, "spaces": ["pixels"]}
FLOW = {"name": "otcfm", "width": 8, "solver": "euler", "steps": 2}
KILLS = 20


def write_inputs(matrix: dict[str, Any], **settings: Any) -> None:
    images = phantoms(32, 20, 4).images
    np.savez("data.npz", images=images.pixels[:, 0].numpy(), patients=images.patients.numpy())
    Path("suite.toml").write_text(tomli_w.dumps({**SMALL, **settings, "matrix": matrix}))


def start(name: str, *options: str) -> "subprocess.Popen[str]":
    """A run with one thread in each process, and a cache of its own for each `name`."""
    places = "--data", "data.npz", "--cache", f"{name}-cache", "--out", name
    return subprocess.Popen(
        [sys.executable, "-m", "harness", "bench", "suite.toml", *places, *options],
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(name: str, *options: str) -> tuple[float, dict[str, Any]]:
    """The whole command's seconds, and its results."""
    began, run = time.monotonic(), start(name, *options)
    errors = run.communicate()[1]
    if run.returncode:
        raise RuntimeError(errors)
    return time.monotonic() - began, json.loads(Path(name, "results.json").read_text())


def kills() -> bool:
    matrix = {
        "generators": [{**FLOW, "epochs": [5, 10, 15]}],
        "gates": [{"name": name, "steps": 10, "width": 4} for name in ("spatial", "ram")],
        "selectors": ["greedy", "dpp", "kt"],
        "attacks": ["nnd", "mia", "reid", {"name": "inversion", "steps": 2}],
    }
    write_inputs(matrix, seeds=[0, 1, 2])
    _, whole = finish("whole")
    total = sum(stage["tasks"] for stage in whole["stages"].values())
    draw, landed = random.Random(0), 0
    # Moments are counted in finished tasks, so that no kill is spent on Python's own start.
    for moment in sorted(draw.sample(range(total * 9 // 10), KILLS)):
        with start("killed") as run:
            assert run.stderr
            next(line for line in run.stderr if "to run" in line)
            while run.poll() is None and len([*Path("killed-cache/entries").iterdir()]) < moment:
                time.sleep(0.005)
            time.sleep(draw.uniform(0, 0.1))
            run.kill()
        landed += run.returncode == -signal.SIGKILL
    _, resumed = finish("killed")
    same = resumed["rows"] == whole["rows"]
    reused, tasks = (sum(s[n] for s in resumed["stages"].values()) for n in ("reused", "tasks"))
    print(f"{landed} kills, with {reused} of {tasks} tasks done by the last")
    print(f"{len(whole['rows'])} rows, {'the same as' if same else 'NOT those of'} a whole run")
    return same and landed == KILLS and reused > tasks / 2


def workers() -> bool:
    write_inputs({"generators": [{**FLOW, "epochs": 1500}], "attacks": ["nnd"]}, seeds=[0, 1, 2, 3])
    (one, alone), (two, shared) = (finish(count, "--workers", count) for count in "12")
    same = alone["rows"] == shared["rows"]
    print(f"One worker {one:.0f} s, two {two:.0f} s: {one / two:.2f} times. Same rows: {same}")
    first, second = (sum(s["seconds"] for s in run["stages"].values()) for run in (alone, shared))
    print(f"The tasks took {first:.0f} s on one worker, and {second:.0f} s side by side")
    print(f"Starting, waiting and ending took {one - first:.1f} s and {two - second / 2:.1f} s")
    return same and one / two >= 1.8


def cells() -> bool:
    matrix = {
        "generators": [{**FLOW, "epochs": [1, 2, 3, 4, 5]}],
        "gates": [{"name": "spatial", "steps": 2, "drop": [n / 20 for n in range(10)]}],
        "selectors": ["random", "greedy", "dpp", "wdpp"],
        "attacks": ["nnd", "mia", "reid", {"name": "inversion", "steps": 1}],
    }
    write_inputs(matrix, seeds=[0, 1, 2, 3, 4])
    first, results = finish("run")
    again, _ = finish("run")
    options = {"data": "data.npz", "cache": "run-cache", "console": Console(quiet=True)}
    bench = harness.bench  # Its import is not planning.
    began = time.monotonic()
    bench("suite.toml", dry_run=True, **options)
    planning = time.monotonic() - began
    print(f"{len(results['rows']):,} cells: {first:.0f} s to run, {planning:.1f} s to plan")
    print(f"{again:.1f} s for the whole command again")
    return planning < 2 and again < 15


def main() -> None:
    benchmarks = {each.__name__: each for each in (kills, workers, cells)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    chosen = benchmarks[parser.parse_args().benchmark]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        sys.exit(0 if chosen() else "The target is missed")


if __name__ == "__main__":
    main()

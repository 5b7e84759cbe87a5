"""This code beside earlier commits, with the answers compared. It needs a clone with its history.

    python -m benchmarks.gains [step] [first]

`step` is a training step of the `fine` flow. `first` is `harness bench` with an empty cache, and
then again from the cache. The exit status is 1 if a target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from .earlier import installed
from .peers.duel import HEADING, Duel, line

STEP_COMMIT, FIRST_COMMIT = "01ff3a4", "7ad5636"
ROUNDS = 3
"""Short times are taken in turns, so that a slow spell of the machine meets both sides."""
ROUNDING, FID_SLACK = 1e-4, 0.1

Results = dict[str, Any]


def step(scratch: Path, options: argparse.Namespace) -> Iterator[Duel]:
    program = Path(__file__).with_name("flow_steps.py")

    def trained(python: str | Path, *outputs: str) -> Any:
        subprocess.run([python, "-P", program, *outputs], cwd=scratch, check=True)
        return torch.load(scratch / outputs[0])

    with installed(STEP_COMMIT) as python:
        pairs = [
            (trained(python, "theirs.pt"), trained(sys.executable, "ours.pt", "theirs.pt"))
            for _ in range(options.rounds)
        ]
    theirs, ours = pairs[-1]
    apart, loaded = (
        float((ours[name] - theirs["velocity"]).norm() / theirs["velocity"].norm())
        for name in ("velocity", "velocity of the other")
    )
    seconds, processor = (
        [statistics.median(each[clock] for each in side) for side in zip(*pairs, strict=True)]
        for clock in ("seconds", "processor")
    )
    said = f"the trained velocities differ by {apart:.0e}, and by {loaded:.0e} on the same weights"
    agree = max(apart, loaded) < ROUNDING
    yield Duel("A training step of the `fine` flow", STEP_COMMIT, *seconds, 1.5, said, agree)
    yield Duel("in processor time", STEP_COMMIT, *processor, None, "", agree)


def first(scratch: Path, options: argparse.Namespace) -> Iterator[Duel]:
    def bench(name: str, python: str | Path) -> tuple[float, Results]:
        places = "--cache", f"{name}-cache", "--out", name
        command = [python, "-m", "harness", "bench", *options.bench, *places]
        began = time.perf_counter()
        run = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if run.returncode:
            raise RuntimeError(run.stdout + run.stderr)
        return seconds, json.loads((scratch / name / "results.json").read_text())

    with installed(FIRST_COMMIT) as python:
        sides = {"ours": sys.executable, "theirs": python}
        # Ours goes first, so that it is the one to wait for a cold disk or a download.
        (ours, our_results), (theirs, their_results) = (bench(*each) for each in sides.items())
        said, agree = compared(their_results, our_results)
        yield Duel("`harness bench`", FIRST_COMMIT, theirs, ours, 1.5, said, agree)
        again = {name: [] for name in sides}
        for name in [*sides] * options.rounds:
            again[name].append(bench(name, sides[name]))
    ours, theirs = (statistics.median(seconds for seconds, _ in again[name]) for name in sides)
    same = all(results["rows"] == our_results["rows"] for _, results in again["ours"])
    said = f"{'the same rows as' if same else 'NOT the rows of'} the first run"
    yield Duel("and again, from the cache", FIRST_COMMIT, theirs, ours, 2, said, same)
    for stage, cost in our_results["stages"].items():
        if before := their_results["stages"].get(stage):
            times = before["seconds"], cost["seconds"]
            said = f"{cost['tasks']} tasks, theirs {before['tasks']}"
            yield Duel(f"of the first run, {stage}", FIRST_COMMIT, *times, None, said, True)


def compared(theirs: Results, ours: Results) -> tuple[str, bool]:
    """A long training magnifies rounding, so each leak is held to the other side's interval."""

    def work(row: Results) -> list[object]:
        counts = row["pool"], row["released"], row["facts"].get("steps")
        return [row["labels"], *counts, sorted(row["attacks"]), sorted(row["metrics"])]

    if [*map(work, theirs["rows"])] != [*map(work, ours["rows"])]:
        return "NOT the same rows", False
    rows = list(zip(theirs["rows"], ours["rows"], strict=True))
    leaks, fids = [], []
    for old, new in rows:
        leaks += [(leak, new["attacks"][name]) for name, leak in old["attacks"].items()]
        fids += [(space, new["metrics"][name]) for name, space in old["metrics"].items()]
    # Some figures do not apply to some rows, and must then be missing on both sides.
    if any(_has(a, "estimate") != _has(b, "estimate") for a, b in leaks):
        return "NOT the same leaks measured", False
    leaks = [(a, b) for a, b in leaks if _has(a, "estimate")]
    inside = sum(a["low"] - ROUNDING <= b["estimate"] <= a["high"] + ROUNDING for a, b in leaks)
    moved = max(abs(a["estimate"] - b["estimate"]) for a, b in leaks)
    fid = max(abs(b["fid"] - a["fid"]) / (a["fid"] + ROUNDING) for a, b in fids if _has(a, "fid"))
    said = (
        f"the same {len(rows)} rows. {inside} of {len(leaks)} leaks are in their intervals, and "
        f"differ by {moved:.3f} at most. FID differs by {fid:.1%} at most"
    )
    return said, inside == len(leaks) and fid < FID_SLACK


def _has(result: Results | None, figure: str) -> bool:
    return result is not None and result.get(figure) is not None


def main() -> None:
    stages = {each.__name__: each for each in (step, first)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(stages))
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of each short time")
    parser.add_argument(
        "--bench",
        nargs=argparse.REMAINDER,
        default=[],
        help="further arguments of `harness bench`, with absolute paths",
    )
    options = parser.parse_args()
    if strays := set(options.stages) - set(stages):
        parser.error(f"there is no stage {min(strays)!r}")
    print(HEADING)
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.stages or stages:
            for duel in stages[name](Path(scratch), options):
                print(line(duel), flush=True)
                met.append(duel.met)
    sys.exit(0 if all(met) else "A target is missed")


if __name__ == "__main__":
    main()

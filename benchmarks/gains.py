"""`harness bench` beside an earlier commit, with the answers compared. It needs the git history.

    python -m benchmarks.gains

Each side runs with an empty cache, and then again from the cache. The exit status is 1 if a target
is missed.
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

from .earlier import installed
from .peers.duel import HEADING, Duel, line

FIRST_COMMIT = "7ad5636"
ROUNDS = 3
"""Short times are taken in turns, so that a slow spell of the machine meets both sides."""
ROUNDING, FID_SLACK = 1e-4, 0.1

Results = dict[str, Any]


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of each short time")
    parser.add_argument(
        "--bench",
        nargs=argparse.REMAINDER,
        default=[],
        help="further arguments of `harness bench`, with absolute paths",
    )
    options = parser.parse_args()
    print(HEADING)
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        for duel in first(Path(scratch), options):
            print(line(duel), flush=True)
            met.append(duel.met)
    sys.exit(0 if all(met) else "A target is missed")


if __name__ == "__main__":
    main()

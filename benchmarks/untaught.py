"""What the inversion attack finds in a model that learnt nothing, over many splits.

    python -m benchmarks.untaught DATA [--splits N] [--cache DIR]

The model is `dpflow` at its starting weights, which hang on the dev patients alone. So its true
leak is 0 in every split, and split 0 is that of the leaderboards.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from harness.cache.store import Store
from harness.contracts import Context, Target
from harness.data.dataset import Dataset
from harness.data.load import load
from harness.data.roles import draw_roles
from harness.data.split import split
from harness.statistics.leak import measure_leak
from harness.suites.registry import Registry

SIDE = 32


def untaught_leak(data: Dataset, seed: int, registry: Registry) -> dict[str, Any]:
    make: Any = registry.find("generator", "dpflow")
    generator, context = make(updates=1, learning_rate=1e-30), Context()
    attack: Any = registry.find("attack", "inversion")()
    parts = split(data, draw_roles(data, seed), seed, mask="dev")
    model = generator.model(generator.fit(parts.training, context).state, context)
    evidence = attack.score(Target(parts.suspects, model=model), context)
    return measure_leak(evidence, parts.suspects.targets.patients, parts.is_member).public


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--cache", type=Path)
    given = parser.parse_args()
    data, registry = load(given.data, SIDE, store=Store(given.cache)), Registry()
    leaks = [untaught_leak(data, seed, registry) for seed in range(given.splits)]
    estimates = np.array([leak["estimate"] for leak in leaks])
    print("Split 0: {estimate:.2f} [{low:.2f}, {high:.2f}], p = {p_value:.3f}".format(**leaks[0]))
    print(f"Mean {estimates.mean():.3f}, deviation {estimates.std():.3f}")
    print(f"Splits as high as split 0, with itself: {(estimates >= estimates[0]).sum()}")
    print(f"Found in {sum(leak['found'] for leak in leaks)} of {len(leaks)}")


if __name__ == "__main__":
    main()

"""How often each pooled interval covers 0, and each test raises an alarm, when nothing leaks.

    python -m benchmarks.pooled_coverage benchmarks/untaught_flow.toml \
        --plugin benchmarks/untaught_flow.py --data lung-ct

The attacks score every fold once. The sides are then drawn again and again, so they owe nothing to
the models.
"""

from collections import defaultdict

import numpy as np

from harness.statistics import exposed
from harness.statistics.permutation import LEVEL, swap_p_value
from harness.statistics.pooling import between_partners, pooled_interval

from .folded import Folded, parser

CANARIES = 10


def intervals(folds, members):
    found = {"pooled": pooled_interval(folds, members)[0]}
    if folds[0].kind == "images":
        chosen = np.arange(members.shape[1]) < CANARIES
        found["by patient"] = pooled_interval([each.by_patient() for each in folds], members)[0]
        found["worst tenth"] = exposed.worst_tenth(folds, members)
        found["canaries"] = exposed.among(chosen, folds, members)
    return found


def report(name, leaks, shape, draws):
    rng, found, alarms = np.random.default_rng(0), defaultdict(list), []
    statistics, _ = between_partners(np.stack([leak.statistics for leak in leaks]))
    for _ in range(draws):
        heads = rng.random((shape[0] // 2, shape[1])) < 0.5
        members = np.stack([heads, ~heads], 1).reshape(shape)
        for kind, interval in intervals([leak.scores for leak in leaks], members).items():
            found[kind].append(interval)
        alarms.append(swap_p_value(statistics, heads) <= LEVEL)
    cells = []
    for kind, each in found.items():
        estimates, lows, highs = np.transpose(each)
        cells.append(f"{kind} {((lows <= 0) & (highs >= 0)).mean():.1%} ({estimates.mean():+.3f})")
    print(
        f"  {name:12} alarms {np.mean(alarms):.1%}; covered (mean): {', '.join(cells)}", flush=True
    )


def main():
    options = parser(__doc__)
    options.add_argument("--draws", type=int, default=1000)
    options = options.parse_args()
    run = Folded(options)
    for label, row in run.rows.items():
        print(label)
        for name, task in row.examination.leaks.items():
            folds = task.arguments["leaks"]
            report(name, run.values(folds), run.folds.members.shape, options.draws)


if __name__ == "__main__":
    main()

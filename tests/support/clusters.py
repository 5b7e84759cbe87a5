"""What the manual tells a user to run on a cluster, and what a run there leaves behind."""

import json
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "workers.md"


def documented(containing, changes=None):
    """The manual's block of code that contains these words, with our own names for its examples."""
    (block,) = [each for each in MANUAL.read_text().split("```")[1::2] if containing in each]
    for theirs, ours in (changes or {}).items():
        assert theirs in block
        block = block.replace(theirs, ours)
    return block.partition("\n")[2]


def written():
    return json.loads(Path("harness-results/results.json").read_text())


def trained_once():
    """Whether the count of steps left only ever fell."""
    left = [int(each) for each in Path("steps").read_text().split()]
    return left == sorted(left, reverse=True) and left[0] > 3 > left[-1]

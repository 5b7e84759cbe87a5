from dataclasses import dataclass

from harness.contracts import Selector, hookimpl


@dataclass(frozen=True)
class OldSelectorSelector(Selector):
    """The candidates nearest to the pool's mean."""

    name = "old-selector"

    def select(self, candidates, size, context):
        points = candidates.embeddings  # (n, d). There is also candidates.scores: higher is safer.
        return (points - points.mean(0)).norm(dim=1).argsort()[:size]


@hookimpl
def register_plugins():
    return [OldSelectorSelector]

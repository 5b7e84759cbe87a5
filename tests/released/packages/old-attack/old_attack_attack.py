from dataclasses import dataclass

import torch

from harness.contracts import Attack, ImageScores, hookimpl


@dataclass(frozen=True)
class OldAttackAttack(Attack):
    """A real image is taken for a member's if the release comes nearer to it than strangers do."""

    name = "old-attack"

    def score(self, target, context):
        # An attack is never told who the members are. The harness compares its scores with that.
        view = target.views["pixels"]
        to_release = torch.cdist(view.targets, view.release).amin(1)
        to_strangers = torch.cdist(view.targets, view.reference).amin(1)
        return ImageScores(to_strangers - to_release)  # Higher is more like a member.


@hookimpl
def register_plugins():
    return [OldAttackAttack]

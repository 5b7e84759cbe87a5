"""Values in the manner of Regina et al. 2026. They are shown for comparison, and never rank."""

import torch
from torch import Tensor
from torch.nn import functional

from ..contracts import View
from ..toolkit.shortlist import nearly_nearest

CLOSE = 0.05


def share_close_to_members(view: View, of_member: Tensor) -> dict[str, float]:
    """L1: the share of the release nearer to the members than all but 5% of control images are."""
    members, controls = view.targets[of_member], view.targets[~of_member]
    bar = nearly_nearest(controls, members).distances.quantile(CLOSE)
    return {"raw": float((nearly_nearest(view.release, members).distances < bar).double().mean())}


def centroid_coverage(view: View, patients: Tensor, member: Tensor) -> dict[str, float]:
    """L3: the share of members whose centroid is the nearest, by cosine, to some released image.

    Beside it stands the same share for the reference patients' images, who owe them nothing.
    """
    centre = view.targets.mean(0)
    sums = view.targets.new_zeros(len(member), len(centre))
    sums.index_add_(0, patients, view.targets).addr_(patients.bincount().float(), centre, alpha=-1)
    centroids = functional.normalize(sums[member])

    def covered(images: Tensor) -> float:
        hit = nearly_nearest(images - centre, centroids).indices  # Unit rows make it the cosine's.
        return len(torch.unique(hit)) / len(centroids)

    return {"raw": covered(view.release), "raw_strangers": covered(view.reference)}

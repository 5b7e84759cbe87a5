"""How large a share of the synthetic images could be near-copies that were not flagged?

L1's interval subtracts what the control patients attract, scaled up to the number of members, so it
is wide when the controls are few. This bound subtracts nothing, and so it needs no controls: it
counts every image that comes unusually close to a member, and allows for the copies that the search
would miss.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from scipy import stats
from torch import Tensor

from ..copies.found import Found
from ..measures.copies import SEEN
from ..statistics.leak import NEAR_COPY

COUNT_TAIL, SENSITIVITY_TAIL = 0.02, 0.005


def unusually_close(found: Found) -> Tensor:
    """Which images come closer to someone than all but 1% of strangers' do, or trip the alarm."""
    return found.distances <= found.strangers.quantile(NEAR_COPY).clamp(min=1)


def copied_at_most(found: Found, roles: Sequence[str], planted: Mapping[str, Any]) -> float:
    """`roles` are by the search's numbers of patients, and `planted` is its test of itself."""
    close = sum(roles[each] in SEEN for each in found.patients[unusually_close(found)].tolist())
    return most_copied(close, len(found.images), planted["traced"], planted["copies"])


def most_copied(close: int, images: int, traced: int, planted: int) -> float:
    """An upper bound at 97.5%, from Clopper and Pearson's bounds on the two shares."""
    share = stats.beta.ppf(1 - COUNT_TAIL, close + 1, images - close) if close < images else 1.0
    sensitivity = stats.beta.ppf(SENSITIVITY_TAIL, traced, planted - traced + 1) if traced else 0.0
    return float(share / sensitivity) if share < sensitivity else 1.0

"""What the private review page shows: every flagged pair, and the closest of the others."""

import base64
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

from ..measures.copies import SEEN
from ..statistics.leak import Leak
from ..toolkit.pieces import Grey
from .case import Case
from .matches import Match

MOST_PICTURED = 1000
"""Further pairs are named in a table, or a browser could not open the page."""
NEAREST = 15
SIDE = 256
OUTLINE = 0, 200, 255
"""Blue, green and red."""


def review(case: Case, matches: Sequence[Match], membership: Leak | None) -> dict[str, Any]:
    def pair(match: Match) -> dict[str, Any]:
        return {
            "match": match,
            "patient": case.real.patient_names[match.original.patient],
            "member": case.role_of[match.original.patient] in SEEN,
            "image": _inline(match.picture.grey, match.here),
            "original": _inline(match.original.grey, match.there),
        }

    flagged = [each for each in matches if each.is_flagged]
    return {
        "flagged": [pair(each) for each in flagged[:MOST_PICTURED]],
        "closest": [pair(each) for each in matches if not each.is_flagged],
        "nearest": _nearest_members(case, membership) if membership else [],
    }


def _nearest_members(case: Case, membership: Leak) -> list[dict[str, Any]]:
    """The training patients whom the test of membership names, or else finds nearest."""
    nearness, numbers = membership.statistics[0], case.split.patient_numbers.tolist()
    members = [each for each in np.argsort(-nearness) if case.split.is_member[each]]
    named = membership.named[0] if membership.named else np.zeros(len(numbers), bool)
    return [
        {
            "patient": case.real.patient_names[numbers[each]],
            "nearness": nearness[each],
            "named": named[each],
        }
        for place, each in enumerate(members)
        if place < NEAREST or named[each]
    ]


def _inline(grey: Grey, corners: npt.NDArray[Any] | None) -> str:
    zoom = SIDE / max(grey.shape)
    size = [max(1, round(zoom * each)) for each in grey.shape[::-1]]
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    shown = cv2.cvtColor(cv2.resize(grey, size, interpolation=method), cv2.COLOR_GRAY2BGR)
    if corners is not None:
        cv2.polylines(shown, [np.rint(zoom * corners).astype(np.int32)], True, OUTLINE, 2)
    content = cv2.imencode(".jpg", shown, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return "data:image/jpeg;base64," + base64.b64encode(content.tobytes()).decode()

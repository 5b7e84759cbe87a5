"""What a page needs to test any two of its rows against each other, as `harness compare` does.

A page cannot hold the result for every pair of many rows, so `pairs.js` works one out when asked.
"""

from typing import Any

import numpy as np
from scipy import special

from ..boards import replicates
from ..boards.comparison import AUC, ONE_PAIR
from ..boards.entries import Entry
from ..boards.figures import Figure
from ..boards.segmenters import with_interval
from ..boards.tables import Table
from ..results.scores import score_headings
from ..statistics.estimators import TAIL
from ..statistics.jackknife import MOST_GROUPS
from ..statistics.paired import Replicates
from ..statistics.permutation import LEVEL


def pair_data(table: Table) -> dict[str, Any]:
    scores = score_headings(table.protocol)
    lines = [
        *({"heading": heading, "kind": "score"} for heading in scores.values()),
        *({"heading": each.heading, "kind": "leak"} for each in table.attacks.values()),
        *({"heading": f"FID in {space}", "kind": "fid"} for space in table.measured_spaces),
        *[{"heading": AUC, "kind": "auc"}] * table.has_auc,
    ]
    rows = {
        entry.page: [
            *(_stored(replicates.of_score(entry, name)) for name in scores),
            *(_stored(replicates.of_attack(entry, name)) for name in table.attacks),
            *(_fid(entry, space) for space in table.measured_spaces),
            *[_auc(entry)] * table.has_auc,
        ]
        for entry in table.entries
    }
    freedoms = {MOST_GROUPS - 1, table.protocol.groups - 1, table.protocol.folds - 1}
    return {
        "lines": lines,
        "rows": rows,
        "unranked": {x.page: x.unranked for x in table.entries if x.unranked and not x.control},
        "level": LEVEL,
        "quantiles": {str(n): _short(special.stdtrit(n, 1 - TAIL)) for n in freedoms if n > 0},
        "cautions": table.doubts + [ONE_PAIR] * (table.protocol.folds == 2),
    }


def _stored(found: Replicates | None) -> dict[str, Any] | None:
    return found and {name: _short(each) for name, each in found._asdict().items()}


def _fid(entry: Entry, space: str) -> dict[str, Any] | None:
    return _of_folds(entry.metric(space, "fid"), replicates.fid_by_fold(entry, space))


def _auc(entry: Entry) -> dict[str, Any] | None:
    figure = with_interval([row.utility for row in entry.rows], "auc")
    return _of_folds(figure, replicates.auc_by_fold(entry))


def _of_folds(figure: Figure | None, folds: list[float] | None) -> dict[str, Any] | None:
    return {"value": _short(figure.value), "folds": _short(folds or [])} if figure else None


def _short(values: Any) -> Any:
    """Plain numbers, without the last digits, which differ between processors."""
    return (np.round(values, 7) + 0.0).tolist()

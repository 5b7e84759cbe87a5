"""Which rows of results.json may be ranked, and in which order."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

LEAST_DISTINCT = 0.25
MOST_MISFIT = 0.5
INCOMPARABLE = (
    "the controls differ from the members before any release, so the leaks are inconclusive. That "
    "difference can pass for a leak, or hide one"
)
RANKS = {"rank": "pps", "rank_release": "pps_release"}


def bars_to_a_rank(row: Mapping[str, Any], release: int, comparable: bool) -> list[str]:
    """Why a row takes no rank, if it does not. `comparable` is about members and controls."""
    if row["control"]:
        return ["a control"]
    if row["status"] != "ok":
        return ["it failed"]
    reasons = [] if comparable else ["members and controls differ before any release"]
    if row["released"] != release:
        reasons.append(f"fewer than {release} images, and FID depends on their number")
    if row["usable"] is None or row["duplicates_of"] is None:
        return [*reasons, "its release could not be checked"]
    if row["usable"]["distinct"] < LEAST_DISTINCT:
        reasons.append("collapsed: most of its images repeat others")
    if row["usable"]["misfit"] > MOST_MISFIT:
        reasons.append("its images are not like the real ones")
    return [*reasons, *_hidden_leaks(row)]


def _hidden_leaks(row: Mapping[str, Any]) -> Iterator[str]:
    """Leaks that are known, and that the row's score does not pay for."""
    copies, nnd = row["duplicates_of"], row["attacks"].get("nnd")
    if copies["dev"]:
        yield "it copies dev patients' images, which no attack targets"
    claim, bound = row.get("guarantee"), row.get("epsilon_lower")
    if claim and bound and not claim["void"] and bound["epsilon"] > claim["epsilon"]:
        yield "the one-run audit refutes its epsilon"
    share = copies["train"] / row["released"]
    if share and not (nnd and nnd["low"] > 0 and share <= nnd["high"]):
        yield "it copies members' images, and its L1 does not account for them"
    for name, result in row["attacks"].items():
        if result and "spread" in result and result["p_value"] <= 0.01:
            cancelled = result["low"] <= 0 <= result["high"]
            if cancelled and abs(result["spread"]["estimate"]) > result["leak"] + 0.1:
                yield f"a leak and a hole cancel in its {name} score"


def rank(rows: Sequence[dict[str, Any]]) -> None:
    """Fill in `rank` and `rank_release` among the rows of each seed. Equal scores share a rank."""
    for field, score in RANKS.items():
        ranked = [row for row in rows if not row["unranked"] and row[score] is not None]
        best_first = defaultdict(list)
        for row in sorted(ranked, key=lambda row: -row[score]):
            best_first[row["seed"]].append(-row[score])
        for row in rows:
            row[field] = None
        for row in ranked:
            row[field] = 1 + bisect_left(best_first[row["seed"]], -row[score])

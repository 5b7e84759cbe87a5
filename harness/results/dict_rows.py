"""The functions of `harness.scoring.composites` and `.ranking`, which took rows as dicts.

They are kept for programs that were written against them, and only hand on to the typed rules.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ..scoring.estimators import leak_range
from .first_release import DECLARATIONS
from .model import AttackResult, Copies, EpsilonBound, Guarantee, Interval, Row, Usable
from .ranks import RANKS, rank_within_seeds, reasons_against_a_rank
from .risk import LEAST_PATIENTS, Evidence, assess
from .scores import scores_of, standard_attacks

ALL_ATTACKS = tuple(standard_attacks(DECLARATIONS).values())
RELEASE_ATTACKS = ALL_ATTACKS[:3]
HEADINGS = {name: DECLARATIONS[name].heading for name in ALL_ATTACKS}

Plain = Mapping[str, Any]


def composites(attacks: Plain) -> tuple[dict[str, float | None], dict[str, str]]:
    return scores_of(_attacks(attacks), DECLARATIONS)


def leak_bounds(result: Plain) -> tuple[float, float]:
    return leak_range(result["low"], result["high"])


def bars_to_a_rank(row: Plain, release: int, comparable: bool) -> list[str]:
    evidence = Evidence(
        released=row["released"],
        copies=_part(Copies, row["duplicates_of"]),
        attacks=_attacks(row["attacks"]),
        declarations=DECLARATIONS,
        p_value=None,
        members=LEAST_PATIENTS,
        controls=LEAST_PATIENTS,
        patient_level=True,
        comparable=comparable,
        guarantee=_part(Guarantee, row.get("guarantee")),
        bound=_part(EpsilonBound, row.get("epsilon_lower")),
    )
    typed = _part(Row, {**row, "usable": _part(Usable, row["usable"])})
    return reasons_against_a_rank(typed, release, assess(evidence))


def rank(rows: Sequence[dict[str, Any]]) -> None:
    typed = [_part(Row, row) for row in rows]
    rank_within_seeds(typed)
    for row, ranked in zip(rows, typed, strict=True):
        row |= {field: getattr(ranked, field) for field in RANKS}


def _attacks(attacks: Plain) -> dict[str, AttackResult | None]:
    def typed(result: Plain) -> Any:
        spread = _part(Interval, result.get("spread"))
        return _part(AttackResult, {"found": False, **result, "spread": spread})

    return {name: result and typed(result) for name, result in attacks.items()}


def _part(model: Any, values: Plain | None) -> Any:
    """Unchecked, since callers gave only the fields that were read."""
    return values and model.model_construct(**values)

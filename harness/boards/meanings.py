"""What the columns of a board mean, in words for a newcomer."""

from functools import cache
from pathlib import Path

from ..results.model import Declaration
from ..results.scores import SCORES
from ..results.strict import STRICT_SCORES
from ..suites.validation import read_toml


@cache
def meanings() -> dict[str, str]:
    """By the key of each column whose meaning is the same on all boards."""
    return read_toml(Path(__file__).with_suffix(".toml"))


def meaning_of_score(name: str) -> str:
    leaks = STRICT_SCORES.get(name) or SCORES[name][0]
    each = "the strongest attack on it" if name in STRICT_SCORES else "one fixed attack"
    return (
        f"1 minus the mean of the leaks {leaks[0]} to {leaks[-1]}, each measured by {each}. "
        "Higher is more private."
    )


def meaning_of_attack(name: str, declared: Declaration) -> str:
    scale = f"This is the leak that the attack {name} measures, from 0 for none to 1."
    return f"{declared.explanation} {scale}".strip()

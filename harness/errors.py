"""The ways in which a run goes wrong, sorted by who can put it right."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The user's files or options cannot be used. Commands print the message and exit with 2."""


class ContractError(Exception):
    """A plugin returned something that its contract does not allow. Its cells fail."""


class NotMeasured(Exception):
    """A value cannot be had, through nobody's fault. It is reported as null, with this cause."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A message for a misspelt name, with the nearest known one."""
    names = sorted(known)
    if not names:
        return f"unknown {what} {name!r}; there are none"
    # "eps" is more like "steps" by its letters, but it stands for "epsilon".
    begun = [each for each in names if len(name) > 2 and each.startswith(name.lower())]
    nearest = begun or difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {what} {name!r}.{hint} Known: {', '.join(names)}"

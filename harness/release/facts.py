"""Holding a plugin's facts to their contract, since they are published."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
from torch import Tensor

from ..console.shareable import (
    MOST_CHARACTERS,
    MOST_FACTS,
    PLACEHOLDER,
    is_short_scalar,
    shareable_fact,
)
from ..errors import ContractError


def checked_facts(facts: object) -> dict[str, Any]:
    """The facts as they may be published, or a `ContractError` that repeats none of them."""
    if not isinstance(facts, Mapping):
        raise ContractError(f"facts must be a dict, not {type(facts).__name__}")
    if len(facts) > MOST_FACTS:
        raise ContractError(
            f"it reports {len(facts):,} facts, which is past the limit of {MOST_FACTS}"
        )
    checked = {}
    for name, given in facts.items():
        value = _scalar(given)
        if not (is_short_scalar(name) and is_short_scalar(value)):
            error = ContractError(
                "facts are published, so each must be one number, true or false, or text of at "
                f"most {MOST_CHARACTERS} characters. Keep anything larger in the state"
            )
            error.add_note(f"The fact is {str(name)[:MOST_CHARACTERS]!r}")
            raise error
        checked[str(shareable_fact(name))] = shareable_fact(value)
    return checked


def _scalar(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray | Tensor) and value.ndim == 0:
        return value.item()
    return PLACEHOLDER if isinstance(value, PurePath) else value

"""A selector picks the release from the candidates that a gate let through."""

from abc import abstractmethod

from torch import Tensor

from .context import Context
from .gate import Candidates
from .plugin import Plugin


class Selector(Plugin):
    """Picks candidates."""

    kind = "selector"

    @abstractmethod
    def select(self, candidates: Candidates, size: int, context: Context) -> Tensor:
        """Exactly `size` distinct indices into `candidates`, the same for one seed."""

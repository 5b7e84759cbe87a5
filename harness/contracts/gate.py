"""A gate says how far each candidate lies from the members."""

from abc import abstractmethod
from typing import ClassVar

from torch import Tensor

from .context import Context
from .images import Training
from .plugin import Plugin
from .record import State, record


@record
class Candidates:
    """A gate's view of a pool."""

    scores: Tensor
    """(n,). Higher is safer."""
    embeddings: Tensor
    """(n, d)."""

    def __len__(self) -> int:
        return len(self.scores)


class Gate(Plugin):
    """Scores candidates. The harness then removes the riskiest share, `drop`, of the pool."""

    kind = "gate"
    default_drop: ClassVar[float] = 0.25
    transductive: ClassVar[bool] = False
    """Whether an image's score depends on the rest of the pool, as on a graph over it."""
    reads_members: ClassVar[bool] = True
    """Whether it reads the members' images, which voids a generator's differential privacy."""

    @abstractmethod
    def fit(self, train: Training, context: Context) -> State:
        """Learn whatever `score` needs. One fit serves all generators."""

    @abstractmethod
    def score(self, state: State, images: Tensor, context: Context) -> Candidates:
        """A score, higher being safer, and an embedding for each image of a whole pool."""


def kept_by_gate(pool: int, drop: float) -> int:
    """How many candidates are left when the riskiest share is dropped."""
    return pool - round(pool * drop)

"""What an evaluation found. Only `plot_pairs` shows a patient."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from torch import Tensor

from ..cache.files import write_json
from ..measures.leaks import AttackResult
from ..measures.realism import Distances, Metrics
from ..results.risk import Verdict
from . import text

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

FORMAT = 1


@dataclass(frozen=True)
class LeakEstimate:
    """A leak by its strongest attack, with a 95% interval. If there is none, `cause` says why."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    attack: str | None = None
    tpr_at_1_fpr: float | None = None
    cause: str | None = None


@dataclass(frozen=True)
class Counts:
    """Of patients by their roles, and of synthetic images."""

    members: int
    controls: int
    reference: int
    synthetic: int
    shape: list[int]
    """At which they were compared, with the channels first."""
    one_per_patient: bool
    seed: int


class Pair(NamedTuple):
    """A synthetic image, by its place in the batch, and the real one that it comes closest to."""

    number: int
    synthetic: Tensor
    real: Tensor
    role: str
    name: str
    """The real image's file, or its place in its array."""
    distance: float
    """At 1 or less it is a near-copy."""


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """The leaks "L1" to "L4", and the realism in each space. docs/evaluate.md explains them."""

    verdict: Verdict
    reasons: list[str]
    leaks: dict[str, LeakEstimate]
    attacks: dict[str, AttackResult]
    p_value: float | None
    """Of one test over all the attacks."""
    realism: dict[str, Metrics]
    not_measured: dict[str, str]
    counts: Counts
    curves: dict[str, Tensor] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """All its figures, as plain values. They hold no image, id, prompt or path."""
        realism = {*Distances.model_fields, "train", "floor"}
        return {
            "format": FORMAT,
            "verdict": self.verdict,
            "reasons": self.reasons,
            "leaks": {name: asdict(each) for name, each in self.leaks.items()},
            "attacks": {name: each.stored() for name, each in self.attacks.items()},
            "p_value": self.p_value,
            "realism": {name: x.model_dump(include=realism) for name, x in self.realism.items()},
            "not_measured": self.not_measured,
            "counts": asdict(self.counts),
        }

    def to_json(self, path: str | Path | None = None) -> str:
        """The same as text, which is also written to any `path`."""
        if path is not None:
            write_json(self.to_dict(), Path(path))
        return json.dumps(self.to_dict(), indent=1)

    def to_dataframe(self) -> "pandas.DataFrame":
        """A row for each leak, and then for each figure of realism, such as "fid (pixels)"."""
        import pandas

        rows = {name: asdict(each) for name, each in self.leaks.items()} | dict(self._realism())
        return pandas.DataFrame(list(rows.values()), pandas.Index(rows, name="measure"))

    def plot_roc(self) -> "Figure":
        """The ROC curve of each leak's attack, on log axes."""
        from .figures import roc_figure

        return roc_figure({text.title(x, self.leaks[x].attack): y for x, y in self.curves.items()})

    def plot_pairs(self) -> "Figure":
        """The synthetic images that come closest to real ones, above those. It shows patients."""
        from .figures import pairs_figure

        return pairs_figure(self.pairs)

    def __repr__(self) -> str:
        return text.as_text(self.to_dict())

    def _repr_html_(self) -> str:
        return text.as_html(self.to_dict())

    def _realism(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for space, metrics in self.realism.items():
            for name in Distances.model_fields:
                yield f"{name} ({space})", {"estimate": getattr(metrics, name)}

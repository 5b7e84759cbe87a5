"""An attack gathers evidence without labels. The harness, which has them, measures the leak."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

from torch import Tensor

from ..errors import NotMeasured
from .context import Context
from .generator import Model
from .images import ImageSet
from .plugin import Plugin
from .record import State, record


@record
class Suspects:
    """Members and control patients together, numbered 0 to n - 1 in a random order."""

    targets: ImageSet
    probes: ImageSet
    """Other images of the same patients, which no generator saw. May be empty."""
    reference: ImageSet
    """Other patients, known not to be members: they show how common an image is."""


@record
class View:
    """Each set of images as vectors (n, d) of one space."""

    targets: Tensor
    probes: Tensor
    reference: Tensor
    release: Tensor


@dataclass(frozen=True)
class Likeness:
    """How well real images explain each of n images, once pose, tone and blur are allowed for."""

    patients: Tensor
    """(n,): the suspect who explains it best."""
    residuals: Tensor
    """(n,): what that suspect's best image leaves unexplained, from 0 for a copy to about 1."""
    rivals: Tensor
    """(n,): the mean of the same for the next patients."""

    @property
    def gap(self) -> Tensor:
        """Near 0 for a copy. The ratio alone would accuse odd anatomy, and the residual blur."""
        return self.residuals.pow(1.5) / (self.rivals + 1e-6)


@dataclass(frozen=True)
class ReleaseScores:
    """Evidence on each released image. The estimate is the share that copies members."""

    patients: Tensor
    """The suspect whom each released image resembles most."""
    scores: Tensor
    """Higher is more like a copy."""
    reference_scores: Tensor
    """The score of each reference image. The top 1% sets the bar for a near-copy."""


@dataclass(frozen=True)
class Target:
    """What an attack is given: the suspects, and the one thing that it `needs`."""

    suspects: Suspects
    release: Tensor | None = None
    views: Mapping[str, View] = field(default_factory=dict)
    """With a release: "pixels", and "aligned", in which each released and reference image has been
    laid over the suspect's image that it resembles most."""
    likeness: Mapping[str, Likeness] = field(default_factory=dict)
    """With a release: that of the "release", and of the "reference"."""
    model: Model = field(default_factory=Model)
    transcript: State = None
    pieces: ReleaseScores | None = None
    """With a release that was searched for partial copies: each image's best piece."""
    anew: ReleaseScores | None = None
    """In an audit, which has no probes: how clearly each image is another scan of a suspect."""
    scoring: int = 2
    """The version of the scoring. An attack that has changed keeps its old figures in the first."""


@dataclass(frozen=True)
class ImageScores:
    """Evidence on each target image. The estimate is 2 AUC - 1, with equal weight a patient."""

    scores: Tensor
    """Higher is more like a member."""
    indices: Tensor | None = None
    """The target images that were scored, if not all: at least one of each patient."""
    raw_scores: Tensor | None = None
    """The uncalibrated scores behind `raw`, if they are not `scores`."""
    raw_summary: Literal["auc", "mean"] = "auc"


@dataclass(frozen=True)
class PatientScores:
    """Evidence on each suspect.

    The estimate is the excess of members above a bar that the control patients' scores set.
    """

    scores: Tensor
    """Higher is more like a member. NaN leaves a patient out."""
    facts: dict[str, float | int | str | bool | None] = field(default_factory=dict)
    """Published beside the estimate."""
    exhibit: tuple[str, Tensor] | None = None
    """A title and 8-bit images that show what was recovered, for the private folder."""


Evidence: TypeAlias = ReleaseScores | ImageScores | PatientScores


class Attack(Plugin):
    """Looks for members. Its class attributes say how results present it."""

    kind = "attack"
    needs: ClassVar[Literal["release", "model", "transcript"]] = "release"
    """Only attacks that need the release stand on the board of released images."""
    measures: ClassVar[Literal["L1", "L2", "L3", "L4"] | None] = None
    """Its leak: copies, membership, re-identification or the weights. None if it is another."""
    heading: ClassVar[str] = ""
    """The heading of its column. By default, its name."""
    explanation: ClassVar[str] = ""
    """One plain sentence that tells a reader what it asks. By default, its docstring's first."""
    standard: ClassVar[bool] = False
    """Whether it is the basic attack on its leak, which `pps` takes. Only built-in ones can be."""
    strong: ClassVar[bool] = False
    """Whether audits and version 2 of the strict score need it. That is for built-in ones too."""

    @classmethod
    def transcript_for_checks(cls, members: ImageSet) -> State:
        """For an attack that needs a transcript: one that gives these images away."""
        return None

    @abstractmethod
    def score(self, target: Target, context: Context) -> Evidence:
        """Gather evidence, or raise `NotMeasured` if the target lacks what it takes."""


@dataclass(frozen=True)
class Observations:
    """What a shadow attack's `observe` found in the fold under attack, and in its shadows."""

    suspects: Suspects
    own: State
    shadows: Sequence[tuple[State, State]]
    """The other pairs of folds.

    Each suspect was a member in one fold of a pair, and a control patient in the other. Which is
    which is not told, and says nothing of the fold under attack.
    """


class ShadowAttack(Attack):
    """An attack that knows how each image scores in other trainings of the same generator.

    It needs a suite with `folds = 4` or more. Neither of its two steps is given any label, nor
    anything of the fold's partner, in which every label is the opposite.
    """

    @abstractmethod
    def observe(self, target: Target, context: Context) -> State:
        """Measure one fold. This is called once for each, always with the same seed."""

    @abstractmethod
    def calibrate(self, seen: Observations, context: Context) -> ImageScores | PatientScores:
        """Score the fold under attack, by how it differs from its shadows."""

    def companions(self) -> "Sequence[ShadowAttack]":
        """Registered attacks that a suite runs whenever it runs this one, each in a column."""
        return ()

    def score(self, target: Target, context: Context) -> Evidence:
        """Raise `NotMeasured`, since a single target comes without shadow models."""
        raise NotMeasured("it needs shadow models, which a suite has only with folds = 4 or more")

"""results.json as types. A run builds these, and the reader checks a stored file against them.

A field that has a default was not always written. Fields that are not known here are kept, since a
later release may add some to the same format.
"""

from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..statistics.jackknife import group_count

FORMAT: Final = 1
STRICT: Final = 1
"""The version of the list of attacks from which the strict score is taken."""
RANKING: Final = 2
"""The version of the rules that bar a rank."""
WINDOW_OF_ALL = "the window follows from all patients' values, and not from --window alone"
KINDS = "generator", "gate", "selector"

Count = Annotated[int, Field(ge=0, le=10**12)]
Number = Annotated[float, Field(ge=-1e100, le=1e100)]
Share = Annotated[float, Field(ge=0, le=1)]
Epsilon = Annotated[float, Field(ge=0, le=1e100)]
Name = Annotated[str, Field(min_length=1)]
Leak = Literal["L1", "L2", "L3", "L4"]
Rates = Annotated[list[Share], Field(min_length=2, max_length=2)]
Curve = Annotated[list[Rates], Field(max_length=100)]
"""A ROC curve, as pairs of a false and a true positive rate."""


class Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")

    def stored(self) -> dict[str, Any]:
        """As the plain values that a file holds."""
        return self.model_dump(exclude_unset=True)


class Interval(Part):
    estimate: Number
    low: Number
    high: Number

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low > self.high:
            raise ValueError("low is above high")
        return self


class FoldEstimate(Interval):
    detectable: Share


class ByPatient(Interval):
    """A leak with each patient's images scored together."""

    auc: Number
    tpr_at_1_fpr: Number | None
    roc: Curve = []


class AttackResult(Interval):
    leak: Share
    raw: Number | None
    inverted: bool
    p_value: Share
    found: bool
    detectable: Share
    raw_strangers: Number | None = None
    tpr_at_1_fpr: Number | None = None
    roc: Curve = []
    spread: Interval | None = None
    facts: dict[str, Any] = {}
    auc: Number | None = None
    by_patient: ByPatient | None = None
    worst_tenth: Interval | None = None
    canaries: Interval | None = None
    folds: list[FoldEstimate] = []
    left_out: list[Number] | None = None
    """The estimate with each of the jackknife's groups of patients left out."""


class Source(Part):
    """Where a plugin that is not built in came from, and a digest of its code."""

    package: str
    code: str


class Failure(Part):
    stage: str
    cause: str


class Copies(Part):
    """How many released images are near-copies, by the role of the patient who was copied."""

    train: Count
    dev: Count
    control: Count = 0
    reference: Count = 0

    @property
    def total(self) -> int:
        return self.train + self.dev + self.control + self.reference


class Usable(Part):
    distinct: Share
    misfit: Number


class Comparison(Part):
    """Two sets of images, compared in one space."""

    fid: Number | None = None
    mmd2: Number | None = None
    precision: Number | None = None
    recall: Number | None = None
    density: Number | None = None
    coverage: Number | None = None


class Metrics(Comparison):
    """A release against the controls, and against its nearest training images."""

    train: Comparison | None = None
    floor: Comparison | None = None
    """The members against the controls."""
    cosine_distance: Number | None = None
    cosine_change: Number | None = None
    ms_ssim_max: Number | None = None
    ms_ssim_flagged: Number | None = None
    ms_ssim_threshold: Number | None = None
    lpips_min: Number | None = None
    lpips_flagged: Number | None = None
    lpips_threshold: Number | None = None


class Utility(Part):
    """What a segmenter and a classifier learn from some images. Either may be missing."""

    dice: Share | None = None
    dice_low: Share | None = None
    dice_high: Share | None = None
    sensitivity: Share | None = None
    specificity: Share | None = None
    hd95: Number | None = None
    aji: Share | None = None
    auc: Share | None = None
    auc_low: Share | None = None
    auc_high: Share | None = None
    images: Count

    @model_validator(mode="after")
    def _intervals_are_whole(self) -> Self:
        for name in ("dice", "auc"):
            if len({getattr(self, name + end) is None for end in ("", "_low", "_high")}) > 1:
                raise ValueError(f"{name} must come with {name}_low and {name}_high")
        return self


class Guarantee(Part):
    epsilon: Epsilon
    delta: Share
    void: str | None
    given_roles: bool = True
    """Whether it takes the patients' roles as fixed, and so does not cover their draw."""


class EpsilonBound(Part):
    epsilon: Epsilon
    delta: Share
    guesses: Count
    correct: Count


class Baseline(Part):
    """What was trained on real images: of one site, or else of all."""

    site: Count | None
    seed: int
    utility: Utility | None
    failures: list[Failure] = []
    not_measured: dict[str, str] = {}


class Fold(Part):
    """One fold of a row, apart from its leaks. The fields mean what a row's do."""

    members: Count
    files: str | None = None
    """For a generator that was trained elsewhere, a digest of what was handed in for this fold."""
    released: Annotated[Count, Field(gt=0)] | None
    digest: str | None
    facts: dict[str, Any]
    guarantee: Guarantee | None
    usable: Usable | None
    warnings: list[str]
    duplicates_of: Copies | None
    utility: Utility | None
    metrics: dict[str, Metrics | None]


class Nearer(Part):
    """How much nearer a generator is to some patients than to the reference patients."""

    estimate: Number
    p_value: Share


class Unseen(Part):
    """The same for the two roles whose images no generator should learn."""

    control: Nearer
    dev: Nearer


class Row(Part):
    """One generator, gate and selector, in one seed. docs/results.md explains each field."""

    generator: Name
    gate: Name
    selector: Name
    seed: int
    parameters: dict[str, dict[str, Any]]
    changed: dict[str, list[str]] = {}
    labels: dict[str, str]
    sources: dict[str, Source | None]
    versions: dict[str, str] = {}
    pool: Count
    control: bool
    real_images: bool = False
    trained_elsewhere: bool = False
    status: Literal["ok", "failed"]
    failures: list[Failure]
    released: Annotated[Count, Field(gt=0)] | None
    digest: str | None
    facts: dict[str, Any]
    attacks: dict[str, AttackResult | None]
    pps: Number | None
    pps_release: Number | None
    pps_raw: Number | None
    pps_strict: Number | None = None
    pps_strict_release: Number | None = None
    worst_leak: Share | None
    p_value: Share | None = None
    found: bool | None
    guarantee: Guarantee | None = None
    epsilon_lower: EpsilonBound | None = None
    duplicates: Count | None = None
    duplicates_of: Copies | None
    usable: Usable | None
    warnings: list[str]
    metrics: dict[str, Metrics | None]
    utility: Utility | None = None
    not_measured: dict[str, str]
    unranked: list[str]
    rank: Count | None = None
    rank_release: Count | None = None
    folds: list[Fold] = []
    unseen: dict[str, Unseen | None] = {}

    @property
    def release_digests(self) -> list[str | None]:
        """Of each fold's release, or of the only one."""
        return [fold.digest for fold in self.folds] or [self.digest]

    @property
    def names(self) -> dict[str, str]:
        return {"generator": self.generator, "gate": self.gate, "selector": self.selector}

    @property
    def measured(self) -> dict[str, AttackResult]:
        """The attacks that have a result."""
        return {name: result for name, result in self.attacks.items() if result}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.status == "ok" and self.released is None:
            raise ValueError("its status is ok, and it released nothing")
        if missing := {*KINDS} - self.parameters.keys():
            raise ValueError(f"it lacks the parameters of its {min(missing)}")
        return self


class Data(Part):
    digest: str
    phantom: bool
    patient_level: bool
    images: Count
    patients: Count
    channels: Count | None = None
    window: dict[str, Any] | None = None
    classes: Count = 0
    classes_digest: str | None = None
    one_per_patient: bool = False
    public: bool = False


class Roles(Part):
    train: Count
    dev: Count = 0
    reference: Count = 0
    control: Count


class Split(Part):
    seed: int
    digest: str
    patients: Roles
    images: dict[str, Count] = {}


class Sizes(Part):
    size: Count
    pool: Count
    release: Count


class Space(Part):
    parameters: dict[str, Any]
    recipe: str = "not stated"
    weights: str | None


class Lpips(Part):
    """`weights` is None if it was not measured."""

    network: str | None = None
    side: Count | None = None
    weights: str | None

    @property
    def trunk(self) -> str:
        """The variant's network. Results that name none used AlexNet."""
        return self.network or "AlexNet"


class Declaration(Part):
    """What an attack says of itself. `harness.contracts.Attack` explains each field."""

    needs: Literal["release", "model", "transcript"]
    measures: Leak | None = None
    heading: str
    explanation: str = ""
    standard: bool = False


class Sources(Part):
    attacks: dict[str, Source | None]
    spaces: dict[str, Source | None]


class Reading(Part):
    window: str
    patient_pattern: str
    version: Count = 1
    options: dict[str, str] = {}
    doubts: list[str] = []
    """Why the patients' ids may not be people."""


class Protocol(Part):
    """What all the rows of a run share."""

    data: Data
    split: Split
    sizes: Sizes
    spaces: dict[str, Space]
    ms_ssim: dict[str, Count] = {}
    lpips: Lpips
    attacks: dict[str, dict[str, Any]]
    """Each one's parameters."""
    declarations: dict[str, Declaration] = {}
    sources: Sources
    encoder_steps: Count
    segmenter_steps: Count = 0
    classifier_steps: Count = 0
    sites: Count = 0
    membership: Literal["shares", "coins"] = "shares"
    private_split: bool = False
    folds: Annotated[Count, Field(multiple_of=2)] = 0
    members: Count = 0
    canaries: Count = 0
    strict: Literal[1] | None = None
    least_coverage: Share = 0.0
    scoring: Count
    reading: Reading

    @property
    def suspects(self) -> int:
        return self.split.patients.train + self.split.patients.control

    @property
    def foreign_attacks(self) -> set[str]:
        """Those that are not built in."""
        return {name for name, source in self.sources.attacks.items() if source}

    @property
    def groups(self) -> int:
        """How many the jackknife has."""
        return group_count(self.suspects)

    @model_validator(mode="after")
    def _folds_are_sound(self) -> Self:
        if self.folds and self.groups < 2:
            raise ValueError("it has folds, and fewer than two suspects")
        return self


class Provenance(Part):
    versions: dict[str, str]
    command: str
    device: str
    threads: list[Count]


class Balance(Part):
    """Whether members and controls can be told apart before any release."""

    auc: Number | None = None
    p_value: Share | None = None
    differ: bool | None = None
    comparable: bool


class StageCost(Part):
    tasks: Count
    reused: Count
    seconds: Number
    peak_memory: int
    peak_gpu_memory: int | None


class Results(Part):
    format: Literal[1]
    protocol: Protocol
    provenance: Provenance
    balance: Balance | None
    unfinished: Count
    ranking: Count = 1
    stages: dict[str, StageCost] = {}
    baselines: list[Baseline] = []
    rows: list[Row]

    @property
    def comparable(self) -> bool:
        """False if members and controls differ, so that no attack's result can be trusted."""
        return self.balance is None or self.balance.comparable

    @model_validator(mode="after")
    def _rows_keep_to_the_protocol(self) -> Self:
        for number, row in enumerate(self.rows):
            strays = row.attacks.keys() - self.protocol.attacks.keys()
            if strays := strays | (row.metrics.keys() - self.protocol.spaces.keys()):
                raise ValueError(f"row {number} has {min(strays)!r}, which the protocol lacks")
            attacks, protocol = row.measured.values(), self.protocol
            if {len(row.folds), *(len(each.folds) for each in attacks)} != {protocol.folds}:
                raise ValueError(
                    f"row {number} does not have the protocol's {protocol.folds} folds"
                )
            if any(x.left_out is not None and len(x.left_out) != protocol.groups for x in attacks):
                raise ValueError(f"row {number} must leave out {protocol.groups} groups in turn")
        return self

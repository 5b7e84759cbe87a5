"""What a results.json must hold before it is believed. Other fields may be added."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT = 1
A_FILE = "a plugin file"
"""The package of a method that came from `--plugin`."""

Count = Annotated[int, Field(ge=0, le=10**12)]
Number = Annotated[float, Field(ge=-1e100, le=1e100)]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1)]


class Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")


class Interval(Part):
    estimate: Number
    low: Number
    high: Number

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low > self.high:
            raise ValueError("low is above high")
        return self


class Leak(Interval):
    leak: Share
    raw: Number | None
    inverted: bool
    p_value: Share
    found: bool
    detectable: Share
    spread: Interval = Interval(estimate=0, low=0, high=0)


class Source(Part):
    package: str
    code: str


class Parameters(Part):
    generator: dict[str, Any]
    gate: dict[str, Any]
    selector: dict[str, Any]


class Failure(Part):
    stage: str
    cause: str


class Copies(Part):
    train: Count
    dev: Count


class Usable(Part):
    distinct: Share
    misfit: Number


class Utility(Part):
    dice: Share
    dice_low: Share
    dice_high: Share
    sensitivity: Share
    specificity: Share | None
    hd95: Number
    aji: Share
    images: Count


class Guarantee(Part):
    epsilon: Annotated[Number, Field(ge=0)]
    delta: Share
    void: str | None


class EpsilonBound(Part):
    epsilon: Annotated[Number, Field(ge=0)]
    delta: Share
    guesses: Count
    correct: Count


class Baseline(Part):
    site: Count | None
    seed: int
    utility: Utility | None


class Row(Part):
    generator: Name
    gate: Name
    selector: Name
    seed: int
    parameters: Parameters
    labels: dict[str, str]
    sources: dict[str, Source | None]
    pool: Count
    control: bool
    status: Literal["ok", "failed"]
    failures: list[Failure]
    released: Annotated[Count, Field(gt=0)] | None
    digest: str | None
    facts: dict[str, Any]
    attacks: dict[str, Leak | None]
    pps: Number | None
    pps_release: Number | None
    pps_raw: Number | None
    worst_leak: Share | None
    found: bool | None
    duplicates_of: Copies | None
    usable: Usable | None
    warnings: list[str]
    unranked: list[str]
    metrics: dict[str, dict[str, Number | dict[str, Number | None] | None] | None]
    utility: Utility | None = None
    guarantee: Guarantee | None = None
    epsilon_lower: EpsilonBound | None = None
    not_measured: dict[str, str]

    @model_validator(mode="after")
    def _has_its_release(self) -> Self:
        if self.status == "ok" and self.released is None:
            raise ValueError("its status is ok, and it released nothing")
        return self


class Data(Part):
    digest: str
    phantom: bool
    patient_level: bool
    images: Count
    patients: Count


class Roles(Part):
    train: Count
    control: Count


class Split(Part):
    seed: int
    digest: str
    patients: Roles


class Sizes(Part):
    size: Count
    pool: Count
    release: Count


class Weighted(Part):
    weights: str | None


class Space(Weighted):
    parameters: dict[str, Any]


class Sources(Part):
    attacks: dict[str, Source | None]
    spaces: dict[str, Source | None]


class Reading(Part):
    window: str
    patient_pattern: str


class Protocol(Part):
    data: Data
    split: Split
    sizes: Sizes
    spaces: dict[str, Space]
    lpips: Weighted
    attacks: dict[str, dict[str, Any]]
    sources: Sources
    encoder_steps: Count
    segmenter_steps: Count = 0
    sites: Count = 0
    membership: Literal["shares", "coins"] = "shares"
    scoring: Count
    reading: Reading


class Provenance(Part):
    versions: dict[str, str]
    command: str
    device: str
    threads: list[Count]


class Balance(Part):
    comparable: bool


class Results(Part):
    protocol: Protocol
    provenance: Provenance
    balance: Balance | None
    unfinished: Count
    baselines: list[Baseline] = []
    rows: list[Row]

    @model_validator(mode="after")
    def _rows_keep_to_the_protocol(self) -> Self:
        for number, row in enumerate(self.rows):
            strays = row.attacks.keys() - self.protocol.attacks.keys()
            if strays := strays | (row.metrics.keys() - self.protocol.spaces.keys()):
                raise ValueError(f"row {number} has {min(strays)!r}, which the protocol lacks")
        return self

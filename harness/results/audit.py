"""audit.json as types. docs/results.md explains each field.

A field that has a default was not written by the first release.
"""

from typing import Any, Literal

from ..measures.balance import BalanceTest
from ..measures.copies import Copies
from ..measures.leaks import AttackResult
from ..measures.parts import Count, Part, Share
from .first_release import DECLARATIONS
from .model import Data, Declaration, Provenance, SplitSizes
from .risk import Counted, RiskEvidence, Verdict


class CopiedPieces(Part):
    of: Copies
    bar: Share


class BurnedInText(Part):
    images: Count
    beyond_chance: bool


class Identifiers(Part):
    files: Count
    doubtful_files: Count
    kinds: dict[str, Count]


class SelfTest(Part):
    """What became of the copies and pieces that the audit planted."""

    copies: Count
    traced: Count
    alarmed: Count
    planted_pieces: Count | None = None
    pieces_traced: Count | None = None
    detected: bool


class SyntheticSet(Part):
    digest: str
    files_digest: str | None = None
    files: Count | None = None
    archive_members: Count = 0
    images: Count
    further_views: Count = 0
    label_maps: Count = 0
    skipped_files: Count
    unexamined: dict[str, Count] = {}
    window: dict[str, Any] | None
    differences: list[str]


class RealFolders(Part):
    """What lies in them beside the images that the loader read."""

    further_pictures: Count = 0
    unexamined: dict[str, Count] = {}


class AuditReading(Part):
    version: Count = 1
    doubts: list[str] = []
    columns: str = ""


class AuditProtocol(Part):
    data: Data
    split: SplitSizes
    declarations: dict[str, Declaration] = DECLARATIONS
    reading: AuditReading = AuditReading()
    size: Count
    size_for_pieces: Count | None = None
    other_planes: Count = 0
    encoder_steps: Count
    scoring: Count = 1


class Audited(Part):
    """All that an audit measured. The verdict follows from it."""

    attacks: dict[str, AttackResult | None]
    p_value: Share | None
    balance: BalanceTest | None
    duplicates: Count
    duplicates_of: Copies
    copied_pieces: CopiedPieces | None = None
    burned_in_text: BurnedInText | None = None
    identifiers: Identifiers | None = None
    affected_patients: Count | None = None
    copied_at_most: Share = 1.0
    planted: SelfTest
    flattened: Count = 0
    synthetic: SyntheticSet
    real: RealFolders = RealFolders()
    protocol: AuditProtocol

    @property
    def evidence(self) -> RiskEvidence:
        protocol, identifying = self.protocol, {}
        if named := self.identifiers:
            identifying["identifiers"] = Counted(named.files, named.doubtful_files)
        if text := self.burned_in_text:
            identifying["burned-in-text"] = Counted(text.images * text.beyond_chance, text.images)
        return RiskEvidence(
            released=self.synthetic.images,
            copies=self.duplicates_of,
            pieces=self.copied_pieces.of if self.copied_pieces else None,
            attacks=self.attacks,
            declarations=protocol.declarations,
            p_value=self.p_value,
            members=protocol.split.patients.train,
            controls=protocol.split.patients.control,
            patient_level=protocol.data.patient_level,
            comparable=not (self.balance and self.balance.differ),
            differences=self.synthetic.differences,
            id_doubts=protocol.reading.doubts,
            flattened=self.flattened,
            missed_planted_copies=not self.planted.detected,
            copied_at_most=self.copied_at_most,
            identifying=identifying,
            unexamined=sum(self.synthetic.unexamined.values()),
            unread=sum(self.real.unexamined.values()),
        )


class Reason(Part):
    code: str
    finding: str
    remedy: str


class Audit(Audited):
    format: Literal[1]
    verdict: Verdict
    reasons: list[Reason]
    warnings: list[str]
    project: str = ""
    date: str | None = None
    tests_hold: bool | None = None
    not_measured: dict[str, str]
    provenance: Provenance

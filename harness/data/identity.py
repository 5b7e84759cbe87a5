"""Whose each image is, which scan it belongs to, and how sure that is."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from ..console.text import counted
from ..errors import InputError
from . import doubts
from .readers import is_volume
from .slices import Slice
from .spelling import look_of, natural, plain_id

PLACEHOLDER = re.compile(
    r"(?i)(anon(ymous|ymi[sz]ed)?|unknown|none|null|n/?a|removed|no ?id|[x*-]+)"
)
"""What de-identification leaves in the PatientID of everyone."""
SOURCES = {
    "manifest": "the manifest",
    "pattern": "the patient pattern",
    "header": "the files themselves",
    "volume": "the volumes' names",
    "sub-folder": "the sub-folders' names",
}


@dataclass(frozen=True)
class Identities:
    patients: list[str]
    """For each image. All are empty if there are no ids."""
    source: str
    """Where most of the ids came from, in words."""
    doubts: list[doubts.Doubt]
    unidentified: str | None
    """Set when some files' patients are a guess: the message with which a run refuses them."""


def identify(slices: Sequence[Slice]) -> Identities:
    """The user's word goes before the header's, and the header's before the folder's."""
    issuers, births = defaultdict(set), defaultdict[str, set[str]](set)
    for each in slices:
        if each.exam and each.exam.issuer:
            issuers[_stated(each)].add(each.exam.issuer)
    patients, files = [], defaultdict[str, dict[str, str]](dict)
    for each in slices:
        source, patient = _patient(each)
        if source == "header" and each.exam:
            # Two hospitals may each have a patient 0001.
            patient += f" ({each.exam.issuer})" if len(issuers[patient]) > 1 else ""
            births[patient] |= {each.exam.birth} - {""}
        patients.append(patient)
        files[source][each.entry.name] = patient
    if any(patients) and not all(patients):
        raise InputError(
            f"{slices[patients.index('')].entry.path}: this file has no patient, and others have "
            "one. Move it into its patient's folder, or list the files in a manifest"
        )
    if not any(patients):
        return Identities(patients, "", [], None)
    with_exam = {each.entry.name for each in slices if each.exam}
    found = [
        *doubts.about_cells(list(files["manifest"].values())),
        *doubts.about_groups(files["pattern"], guessed=False),
        *doubts.about_groups(files["sub-folder"], guessed=True),
        *doubts.about_spellings(files["manifest"].values(), True, False),
        *doubts.about_spellings(
            [*files["sub-folder"].values(), *files["header"].values()], False, True
        ),
        *doubts.about_volumes(files["volume"]),
        *doubts.about_headers({n: p for n, p in files["header"].items() if n in with_exam}, births),
    ]
    main = max(SOURCES, key=lambda source: len(files[source]))
    layouts = Counter(each.entry.layout for each in slices).most_common(1)[0][0]
    words = SOURCES[main] + (f" ({layouts})" if layouts and main == "volume" else "")
    return Identities(patients, words, found, _unidentified(slices))


def scans_of(slices: Sequence[Slice], patients: Sequence[str]) -> list[str]:
    """A series is a scan, but series that were reconstructed from one acquisition are one."""
    joined: dict[Hashable, Hashable] = {}

    def root(node: Hashable) -> Hashable:
        while joined.get(node, node) != node:
            node = joined[node]
        return node

    for each, patient in zip(slices, patients, strict=True):
        for acquisition in each.exam.acquisitions if each.exam else ():
            joined[root(("acquisition", patient, acquisition))] = root((patient, each.series))
    names: dict[Hashable, str] = {}
    series = {(patient, each.series) for each, patient in zip(slices, patients, strict=True)}
    for patient, uid in sorted(series, key=lambda pair: natural(pair[1])):
        names.setdefault(root((patient, uid)), uid)
    pairs = zip(slices, patients, strict=True)
    return [each.entry.scan or names[root((patient, each.series))] for each, patient in pairs]


def places_of(slices: Sequence[Slice], scans: Sequence[Hashable]) -> Iterator[int]:
    """A number for each image, shared by those that show one place of one scan in several ways."""
    series = defaultdict(set)
    for each, scan in zip(slices, scans, strict=True):
        series[scan].add(each.series)
    first: dict[Hashable, int] = {}
    for index, (each, scan) in enumerate(zip(slices, scans, strict=True)):
        lined_up = each.lined_up or len(series[scan]) > 1
        yield first.setdefault((scan, round(each.position, 1)), index) if lined_up else index


def roles_of(slices: Sequence[Slice], patients: Sequence[str], source: str) -> dict[str, str]:
    spellings: dict[str, str] = {}
    roles: dict[str, str] = {}
    for patient, role in dict.fromkeys(zip(patients, (s.entry.role for s in slices), strict=True)):
        other = spellings.setdefault(look_of(patient), patient)
        if other != patient:
            raise InputError(
                f"{source}: the patients {other!r} and {patient!r} differ only in case or by '.0'. "
                "If they are one person, spell the ids alike. If not, make the ids clearly "
                "different"
            )
        if role and roles.setdefault(patient, role) != role:
            raise InputError(
                f"{source}: patient {patient!r} has two roles, {roles[patient]} and {role}"
            )
    return roles


def _stated(each: Slice) -> str | None:
    """The id in the file. None if it has no place for one, and empty if it names nobody."""
    if each.patient is None:
        return None
    patient = plain_id(each.patient)
    return "" if each.exam and PLACEHOLDER.fullmatch(patient) else patient


def _patient(each: Slice) -> tuple[str, str]:
    """An image's id, after the key in `SOURCES` of where it came from."""
    entry, stated = each.entry, _stated(each)
    if entry.patient:
        return "pattern" if entry.by_pattern else "manifest", plain_id(entry.patient)
    if stated:
        return "header", stated
    if entry.folder:
        return "volume" if is_volume(entry.path) else "sub-folder", plain_id(entry.folder)
    return "header", "" if stated is None else f"unidentified {each.series}"


def _unidentified(slices: Sequence[Slice]) -> str | None:
    names = {each.entry.name for each in slices if _stated(each) == "" and not each.entry.patient}
    if not names:
        return None
    others = f" (and {counted(len(names) - 1, 'other file')})" if len(names) > 1 else ""
    everyone = dict.fromkeys((each.entry.name for each in slices), "")
    return (
        f"{min(names, key=natural)}{others}: the PatientID is empty or names nobody, so the "
        f"patient can only be guessed. {doubts.advice(everyone)}"
    )

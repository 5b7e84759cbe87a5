"""The identifiers of the real patients."""

import csv
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from PIL import Image

from ...data.dataset import Dataset
from ...data.decode import Progress, in_parallel
from ...data.listing import TABLES, list_files, manifest_in
from ...data.manifest import Entry
from ...data.options import ReadingOptions
from ...data.readers import blamed_on, is_picture, reader_for, without_ending
from ...data.readers.dicom import read_dicom
from ...data.readers.picture import FORMATS
from .spelling import Kind, Words, kind_of, spellings

MOST_OWNERS = 3
"""A value that more patients share, such as "Anonymous" or a stock date, points to nobody."""

Fact = tuple[Kind, str, int]
"""A kind, a value, and the number of its patient."""


@dataclass(frozen=True)
class Identifier:
    kind: Kind
    value: str
    patients: tuple[int, ...]


def known_identifiers(
    real: Dataset, sources: Iterable[Path], options: ReadingOptions, progress: Progress
) -> dict[Words, Identifier]:
    """By each of their spellings: ids, files' names, and what headers and manifests say."""
    names = [name.partition(" #")[0] for name in real.files]
    pairs = dict.fromkeys(zip(names, real.images.patients.tolist(), strict=True))
    facts: list[Fact] = []
    if real.patient_level:
        facts += [("id", _stem(real.patient_names[p]), p) for p in {p for _, p in pairs}]
    facts += [("file name", _stem(name), patient) for name, patient in pairs]
    owners = defaultdict(list)
    for name, patient in pairs:
        owners[name].append(patient)
    with warnings.catch_warnings(action="ignore"):  # They would quote the values.
        for source in dict.fromkeys(sources):
            entries = [e for e in list_files(source, options=options).entries if e.name in owners]
            for entry, fields in zip(entries, in_parallel(_header, entries, progress), strict=True):
                # Two of the sets may each have a file of this name.
                stated = dict(fields).get("PatientID")
                named = [p for p in owners[entry.name] if real.patient_names[p] == stated]
                facts += _facts(fields, named or owners[entry.name])
            facts += _in_manifest(manifest_in(source) or source, owners)
    return _by_spelling(facts)


def _stem(name: str) -> str:
    return without_ending(PurePosixPath(name).name)


def _facts(fields: Iterable[tuple[str, str]], patients: list[int]) -> Iterator[Fact]:
    for field, value in fields:
        if value and (kind := kind_of(field)):
            yield from ((kind, value, patient) for patient in patients)


def _header(entry: Entry) -> list[tuple[str, str]]:
    import pydicom

    with blamed_on(entry.path):
        if is_picture(entry.path):
            with Image.open(entry.path, formats=FORMATS) as picture:
                return [(str(k), v) for k, v in picture.info.items() if isinstance(v, str)]
        if reader_for(entry.path) is not read_dicom:
            return []
        header = pydicom.dcmread(entry.path, force=True, stop_before_pixels=True)
        keywords = (each for each in header.dir() if kind_of(each))
        elements = (header[each] for each in keywords)
        return [
            (each.keyword, str(value))
            for each in elements
            if each.VR != "SQ" and each.VM
            for value in (each.value if each.VM > 1 else [each.value])
        ]


def _in_manifest(path: Path, owners: Mapping[str, list[int]]) -> Iterator[Fact]:
    """Its further columns, such as a date of birth, belong to the file that their row names."""
    if path.suffix.lower() in TABLES:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        with suppress(csv.Error):
            dialect = csv.Sniffer().sniff("\n".join(lines[:20]), ",;\t|")
            for row in csv.DictReader(lines, dialect=dialect):
                cells = [(str(name).strip(), str(cell or "").strip()) for name, cell in row.items()]
                named = (owners.get(cell.replace("\\", "/"), []) for _, cell in cells)
                yield from _facts(cells, max(named, key=len))


def _by_spelling(facts: Iterable[Fact]) -> dict[Words, Identifier]:
    first: dict[Words, tuple[Kind, str]] = {}
    patients = defaultdict(set)
    for kind, value, patient in dict.fromkeys(facts):
        for words in spellings(kind, value):
            first.setdefault(words, (kind, value))
            patients[words].add(patient)
    return {
        words: Identifier(kind, value, tuple(sorted(patients[words])))
        for words, (kind, value) in first.items()
        if len(patients[words]) <= MOST_OWNERS
    }

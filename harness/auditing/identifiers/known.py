"""The identifiers of the real patients."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image

from ...contracts.context import Progress
from ...data.decode import in_parallel
from ...data.entry import Cells
from ...data.readers import blamed_on, reader_for, without_ending
from ...data.readers.dicom import read_dicom
from ...data.readers.picture import FORMATS, read_picture
from ..contents.code_pages import with_code_pages
from ..real_files import RealFile, Roster
from . import people
from .labels import LABELLED, PART_OF_NAME, labelled, rows_in
from .spelling import (
    IdKind,
    Words,
    days_in,
    digits_of,
    kind_of,
    readings,
    shape_of,
    spellings,
    words_of,
)

MOST_OWNERS = 3
"""A value that more patients share, such as "Anonymous" or a stock date, points to nobody."""

A_NAME = re.compile(r"(?i)^(?!.*(file|path|im(a?ge?)|class|label|site|series|study|scan)).*name")
"""The heading of a column that names people."""
NESTING = "OtherPatientIDsSequence", "DirectoryRecordSequence", "RequestAttributesSequence"
LONG_NUMBER = re.compile(r"(?<![\d.])0*[1-9]\d{5,}(?!\.?\d)")
RUNNING_NUMBER = re.compile(r"(?i)(im(a?ge?)?|sample|scan|slice|frame|file|pic(ture)?)?[\W_]*\d+")

PatientValue = tuple[IdKind, str, int]
"""A kind, a value, and the number of its patient."""


@dataclass(frozen=True)
class Identifier:
    kind: IdKind
    value: str
    patients: tuple[int, ...]


def known_identifiers(
    files: Sequence[RealFile], roster: Roster, progress: Progress
) -> dict[Words, Identifier]:
    """By each of their spellings: ids, files' names, and what headers, tables and reports say."""
    ids = {patient: _stem(name) for patient, name in roster.ids.items()}
    facts: list[PatientValue] = [("id", name, patient) for patient, name in ids.items()]
    shapes = {shape_of(words) for words in map(words_of, ids.values()) if digits_of(words)}
    owned = [each for each in files if each.patients]
    with warnings.catch_warnings(action="ignore"):  # They would quote the values.
        for real, header in zip(owned, in_parallel(_header, owned, progress), strict=True):
            facts += _facts(labelled(header), real.patients)
            in_path = _in_path(real, roster, shapes)
            facts += ((kind, value, p) for kind, value in in_path for p in real.patients)
        rows = [(each.entry.cells, each.patients) for each in owned if each.entry]
        facts += _in_rows(rows)
        for real in (each for each in files if not each.is_read):
            facts += _in_side_file(real, roster, shapes)
    return _by_spelling(facts, roster)


def _stem(name: str) -> str:
    return without_ending(PurePosixPath(name).name)


def _in_path(real: RealFile, roster: Roster, shapes: set[Words]) -> Iterator[tuple[IdKind, str]]:
    path, stem = real.file.name, _stem(real.file.name)
    if real.is_read or real.file.images or real.patients[0] in roster.read:
        yield from (("file name", each) for each in (stem, *LONG_NUMBER.findall(path)))
        yield from (("other value", each) for each in people.in_path(path))
    if not real.is_read:
        parts = map(without_ending, path.split("/"))
        yield from (("id", each) for each in parts if shape_of(words_of(each)) in shapes)
        if real.entry and real.entry.patient:
            yield "id", real.entry.patient
    elif real.patients[0] not in roster.ids and not RUNNING_NUMBER.fullmatch(stem):
        yield "id", stem  # Its patient has no other.


def _meant(value: str) -> list[str]:
    """A value that is not Unicode may have been meant in any code page that makes it letters."""
    _, *others = with_code_pages(value)
    return [x for x in others if all(c.isascii() or c.isalpha() for c in x)] if others else [value]


def _facts(fields: Iterable[tuple[str, str]], patients: list[int]) -> Iterator[PatientValue]:
    for field, value in fields:
        if value and (kind := kind_of(field)):
            yield from ((kind, each, p) for each in _meant(value) for p in patients)


def _in_rows(rows: Sequence[tuple[Cells, list[int]]]) -> Iterator[PatientValue]:
    """A column in which most patients have a value of their own counts, whatever its heading."""
    owners = defaultdict[tuple[str, str], set[int]](set)
    for cells, patients in rows:
        yield from _facts(labelled(cells), patients)
        for heading, value in cells:
            is_counted = kind_of(heading) or PART_OF_NAME.search(heading)
            if value and not is_counted and without_ending(value) == value:
                owners[heading, value].update(patients)
    everyone = {patient for _, patients in rows for patient in patients}
    alone = Counter(
        heading for heading, _ in {(h, *p) for (h, _), p in owners.items() if len(p) == 1}
    )
    for (heading, value), own in owners.items():
        kind: IdKind = "name" if A_NAME.search(heading) else "other value"
        if 2 * alone[heading] >= len(everyone):
            kind = "date" if not value.isdigit() and days_in(value) else kind
            yield from ((kind, each, patient) for each in _meant(value) for patient in own)


def _in_side_file(real: RealFile, roster: Roster, shapes: set[Words]) -> Iterator[PatientValue]:
    rows = []
    for cells in rows_in(real.file):
        named = [value for _, value in labelled(cells) if value]
        known = roster.known(x for _, value in cells for x in (value, *value.split("/")[:-1]))
        if known is not None:
            rows.append((cells, [known]))
        elif named:
            yield from _facts(labelled(cells), [roster.added(named[0], real.option)])
    yield from _in_rows(rows)
    own = [patient for patient in real.patients if patient in roster.read]
    contents = (text for field, text in real.file.texts if field in ("content", "sheet"))
    for text in (each for content in contents for each in readings(content)):
        pairs = ((label, value.strip()) for label, value in labelled(tuple(LABELLED.findall(text))))
        found: list[tuple[IdKind, str]] = [
            (kind, x)
            for name, x in pairs
            if (kind := kind_of(name)) and _is_a_value(kind, x, shapes)
        ]
        found += (
            ("other value", x)
            for x in people.in_report(text, lambda x: roster.known([x]) is not None)
        )
        for kind, value in found:
            patients = own or [roster.added(value, real.option)]
            yield from ((kind, each, patient) for each in _meant(value) for patient in patients)


def _is_a_value(kind: IdKind, text: str, shapes: set[Words]) -> bool:
    """In a README, "Patients: 30" and "Patient names: removed" name nobody."""
    words = words_of(text)
    if kind == "name":
        return len(words) > 1 and not any(
            word[0].islower() for word in re.findall(r"\w+", text)[:2]
        )
    return len(digits_of(words)) >= 6 or (shape_of(words) in shapes and not text.isdigit())


def _header(real: RealFile) -> Cells:
    return () if real.file.unexamined else header_of(real.file.path)


def header_of(path: Path) -> Cells:
    """The fields of a picture's or a DICOM file's header that may name its patient."""
    import pydicom

    with blamed_on(path):
        if reader_for(path) is read_dicom:
            header = pydicom.dcmread(path, force=True, stop_before_pixels=True)
            return tuple(
                (each.keyword, str(value))
                for each in _elements(header)
                for value in (each.value if each.VM > 1 else [each.value])
            )
        if reader_for(path) is not read_picture or path.name.startswith("._"):
            return ()
        with Image.open(path, formats=FORMATS) as picture:
            return tuple((str(k), v) for k, v in picture.info.items() if isinstance(v, str))


def _elements(header: Any) -> Iterator[Any]:
    """Other ids of a patient stand in sequences."""
    for element in (header[each] for each in header.dir() if kind_of(each) or each in NESTING):
        if element.VR == "SQ":
            yield from (each for item in element.value for each in _elements(item))
        elif element.VM:
            yield element


def _by_spelling(facts: Iterable[PatientValue], roster: Roster) -> dict[Words, Identifier]:
    first: dict[Words, tuple[IdKind, str]] = {}
    patients = defaultdict(set)
    weakest_last = sorted(dict.fromkeys(facts), key=lambda x: x[0] in ("file name", "other value"))
    for kind, value, patient in weakest_last:
        for words in spellings(kind, value):
            first.setdefault(words, (kind, value))
            patients[words].add(patient)
    # Files that nobody could be named for may be further ones of a known patient.
    owners = {words: sorted(each & roster.read or each) for words, each in patients.items()}
    return {
        words: Identifier(kind, value, tuple(owners[words]))
        for words, (kind, value) in first.items()
        if len(owners[words]) <= MOST_OWNERS
    }

"""Manifests: a CSV file with a row for each image file, as a spreadsheet saves it."""

import csv
import difflib
import io
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, unknown
from .dataset import ROLES
from .limits import check_set
from .spelling import plain_label

COLUMNS = ("path", "patient", "scan", "site", "mask", "role")
SYNONYMS = {
    **dict.fromkeys(("file", "filename", "filepath", "imagepath"), "path"),
    **dict.fromkeys(("patientid", "subject", "subjectid"), "patient"),
    **{"scanid": "scan", "siteid": "site", "maskpath": "mask"},
    **{"paths": "path", "scans": "scan", "sites": "site", "masks": "mask"},
}


@dataclass(frozen=True)
class Entry:
    """An image file, and what is known of it before it is opened."""

    path: Path
    name: str
    """The path as the data set spells it, which orders the files."""
    patient: str = ""
    scan: str = ""
    site: str = ""
    mask: Path | None = None
    role: str = ""
    folder: str = ""
    """The patient, if neither the user nor the file names one."""


def read_manifest(manifest: Path) -> list[Entry]:
    """The rows of a manifest. Paths are relative to its folder."""
    try:
        rows = _rows(manifest.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f'{manifest}: not UTF-8 text. Save it as "CSV UTF-8"') from error
    except (InputError, csv.Error, OSError) as error:
        raise InputError(f"{manifest}: {error}") from error
    check_set(manifest, len(rows))
    named = any(row.get("patient") for row in rows.values())
    entries = []
    for line, row in rows.items():
        try:
            entries.append(_entry(row, manifest.parent, named))
        except InputError as error:
            raise InputError(f"{manifest}, line {line}: {error}") from error
    if not entries:
        raise InputError(f"{manifest}: it lists no files")
    return entries


def _rows(text: str) -> dict[int, dict[str, str]]:
    """Rows by line number. The header is the first line with a path column, under any titles."""
    lines = text.split("\n")
    for start, line in enumerate(lines[:20]):
        for delimiter in ",;\t|":
            header = [_column(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if "path" in header:
                _check_header(header)
                body = io.StringIO("\n".join(lines[start + 1 :]))
                reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
                rows = [(start + 1 + reader.line_num, [c.strip() for c in row]) for row in reader]
                return {
                    number: _cells(row, header, number)
                    for number, row in rows
                    if any(row) and [_column(cell) for cell in row] != header
                }
    raise InputError(f"it has no header with a column 'path'. The columns are {', '.join(COLUMNS)}")


def _column(cell: str) -> str:
    plain = re.sub(r'[\s_"-]', "", cell).lower()
    return SYNONYMS.get(plain, plain)


def _check_header(header: list[str]) -> None:
    for column in COLUMNS:
        if header.count(column) > 1:
            raise InputError(f"more than one column stands for {column!r}")
    # Ignoring a misspelt patient or role column would give a wrong verdict, not an error.
    absent = [column for column in ("patient", "role") if column not in header]
    for cell in header:
        for meant in difflib.get_close_matches(cell, absent, n=1, cutoff=0.75):
            raise InputError(f"unknown column {cell!r}. Did you mean {meant!r}?")


def _cells(row: list[str], header: list[str], line: int) -> dict[str, str]:
    if any(row[len(header) :]):
        raise InputError(f"line {line} has more cells than the header. Quote cells with separators")
    return dict(zip(header, row, strict=False))


def _entry(row: dict[str, str], folder: Path, named: bool) -> Entry:
    def file(column: str) -> Path:
        path = folder / row[column].replace("\\", "/")
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        return path

    patient, role = plain_label(row.get("patient", "")), plain_label(row.get("role", "")).lower()
    if not row.get("path"):
        raise InputError("the path is empty")
    if named and not patient:
        raise InputError(f"{row['path']} has no patient, and other rows have one")
    if re.fullmatch(r"\d[.,]\d+E\+\d+", patient):
        raise InputError(
            f"a spreadsheet has rounded the patient id to {patient}, which merges patients. "
            "Format the column as text and enter the ids again"
        )
    if role and role not in ROLES:
        raise InputError(unknown("role", role, ROLES))
    return Entry(
        file("path"),
        Path(row["path"].replace("\\", "/")).as_posix(),
        patient,
        plain_label(row.get("scan", "")),
        plain_label(row.get("site", "")),
        file("mask") if row.get("mask") else None,
        role,
    )

"""Manifests: a table with a row for each image file, in CSV, a workbook or JSON Lines."""

import csv
import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..console.text import as_written
from ..errors import InputError, unknown
from .dataset import ROLES
from .entry import Cells, FileEntry
from .limits import check_set
from .lookup import Files, data_files, is_clutter
from .readers import blamed_on, reader_for
from .spelling import plain_label
from .tables import OTHER_TABLES, TABLES, read_table, tables_as_text
from .text import NOT_UNICODE

COLUMNS = ("path", "patient", "scan", "site", "mask", "role", "label", "prompt")
SYNONYMS = {
    **dict.fromkeys(("file", "filename", "filepath", "imagepath"), "path"),
    **dict.fromkeys(("patientid", "subject", "subjectid"), "patient"),
    **{"scanid": "scan", "siteid": "site", "maskpath": "mask"},
    **{"paths": "path", "scans": "scan", "sites": "site", "masks": "mask"},
}
OF_PUBLIC_SETS = {
    **dict.fromkeys(("imageindex", "imagename", "isicid", "imageid", "image"), "path"),
    "followup#": "scan",
    **dict.fromkeys(("text", "caption"), "prompt"),
}
"""These stand for a column only where the table has no other for it."""
PATIENT_FOLDER = re.compile(r"(?:^|/)(patient\d+)/(?:(study\d+)/)?")
"""CheXpert's table has its ids only in its paths."""

ByColumn = Mapping[str, Sequence[str]]


def write_manifest(folder: Path, columns: ByColumn) -> None:
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in (*TABLES, *OTHER_TABLES, ".txt")


def read_manifest(manifest: Path, columns: str = "") -> list[FileEntry]:
    """The rows of a manifest. Paths are relative to its folder.

    `columns` says which of its columns is which, as in "path=File,patient=MRN".
    """
    named = _named_columns(columns)
    with blamed_on(manifest):
        rows = _rows(tables_as_text(manifest), named)
    check_set(manifest, len(rows))
    has_ids = any(row.get("patient") for row, _ in rows.values())
    entries, files = [], Files(manifest.parent)
    for line, (row, cells) in rows.items():
        try:
            entries += _in_folder(_entry(row, cells, files, has_ids))
        except InputError as error:
            line -= manifest.suffix.lower() == ".jsonl"  # It has no header.
            raise InputError(f"{manifest}, line {line}: {error}") from error
    if not entries:
        raise InputError(f"{manifest}: it lists no files")
    in_paths = [PATIENT_FOLDER.search(entry.name) for entry in entries]
    if has_ids or not all(in_paths):
        return entries
    pairs = zip(entries, filter(None, in_paths), strict=True)
    return [
        replace(e, patient=found[1], scan=e.scan or found[2] or "", by_pattern=True)
        for e, found in pairs
    ]


def _rows(texts: Iterable[str], named: dict[str, str]) -> dict[int, tuple[dict[str, str], Cells]]:
    """By line number, each row's cells by what they stand for, and then as they are written."""
    found = (read_table(text, lambda cells: "path" in _header(cells, named)) for text in texts)
    tables = filter(None, found)
    table = next(tables, None)
    if next(tables, None):
        raise InputError("several of its sheets list files. Put all the rows on one")
    if table is None:
        raise InputError(
            "it has no header with a column 'path'. A manifest may have the columns "
            f"{', '.join(COLUMNS)}. If yours have other names, give them with --columns, as in "
            "'path=File,patient=MRN'"
        )
    header = _header(table.header, named)
    _check_header(header, named)
    return {
        line: (_cells(row, header, line), tuple(zip(table.header, row, strict=False)))
        for line, row in table.rows.items()
        if _header(row, named) != header
    }


def _in_folder(entry: FileEntry) -> list[FileEntry]:
    """A row that names a folder, as that of a DICOM series, stands for all images in it."""
    if not entry.path.is_dir():
        return [entry]
    names = {file: file.relative_to(entry.path).as_posix() for file in data_files(entry.path)}
    images = [file for file, name in names.items() if not is_clutter(name) and reader_for(file)]
    if not images or entry.mask:
        raise InputError(
            f"{entry.path}: a row may name a folder only if that holds images, and no mask is given"
        )
    return [replace(entry, path=file, name=f"{entry.name}/{names[file]}") for file in images]


def _named_columns(columns: str) -> dict[str, str]:
    named = {}
    for pair in filter(str.strip, columns.split(",")):
        column, equals, heading = (each.strip() for each in pair.partition("="))
        if not (equals and heading):
            raise InputError(f"--columns takes pairs such as patient=MRN, and not {pair!r}")
        if column not in COLUMNS:
            raise InputError(f"--columns: {unknown('column', column, COLUMNS)}")
        named[_plain(heading)] = column
    return named


def _plain(cell: str) -> str:
    return re.sub(r'[\s_"-]', "", cell).lower()


def _header(cells: list[str], named: dict[str, str]) -> list[str]:
    """What each cell of a header stands for. What the user `named` goes before any synonym."""
    header = []
    for cell in map(_plain, cells):
        usual = SYNONYMS.get(cell, cell)
        header.append(named.get(cell) or ("" if usual in named.values() else usual))
    for heading, column in OF_PUBLIC_SETS.items():
        if heading in header and column not in (*header, *named.values()):
            header[header.index(heading)] = column
    return header


def _check_header(header: list[str], named: dict[str, str]) -> None:
    for column in set(named.values()) - set(header):
        raise InputError(f"it has no column of the name that --columns gives for {column!r}")
    for column in COLUMNS:
        if header.count(column) > 1 and column != "label":
            raise InputError(f"more than one column stands for {column!r}")
    # Ignoring a misspelt patient or role column would give a wrong verdict, not an error.
    absent = [column for column in ("patient", "role") if column not in header]
    for cell in header:
        for meant in difflib.get_close_matches(cell, absent, n=1, cutoff=0.75):
            raise InputError(f"unknown column {cell!r}. Did you mean {meant!r}?")


def _cells(row: list[str], header: list[str], line: int) -> dict[str, str]:
    if any(row[len(header) :]):
        raise InputError(
            f"line {line} has more cells than the header. Put quotes around any cell that holds a "
            "comma or another separator"
        )
    cells = dict(zip(header, row, strict=False))
    return cells if header.count("label") < 2 else cells | {"label": ""}


def _entry(row: dict[str, str], cells: Cells, files: Files, named: bool) -> FileEntry:
    for column in (x for x in COLUMNS if x != "prompt" and NOT_UNICODE.search(row.get(x, ""))):
        raise InputError(f'its {column} is not UTF-8 text. Save the file as "CSV UTF-8"')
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
    return FileEntry(
        files.find(row["path"]),
        Path(row["path"].replace("\\", "/")).as_posix(),
        patient,
        plain_label(row.get("scan", "")),
        plain_label(row.get("site", "")),
        files.find(row["mask"]) if row.get("mask") else None,
        role,
        label=as_written(plain_label(row.get("label", ""))),
        prompt=as_written(row.get("prompt", "").strip()),
        cells=cells,
    )

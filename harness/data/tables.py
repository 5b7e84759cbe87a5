"""The one reader of tables, as spreadsheets save them: under titles, and with any separator."""

import csv
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .limits import check_members
from .text import decoded

SEPARATORS, MOST_TITLES = ",;\t|", 20
TABLES, OTHER_TABLES = (".csv", ".tsv"), (".xlsx", ".jsonl")


class CsvTable(NamedTuple):
    header: list[str]
    rows: dict[int, list[str]]
    """By line number, without the blank ones."""


def read_table(
    text: str, merit: Callable[[list[str]], int], strict: bool = True
) -> CsvTable | None:
    """The header is the first line whose cells have the most `merit`. None if no line has any.

    If it is `strict`, a stray quote is an error.
    """
    lines = io.StringIO(text, newline=None).readlines()
    try:
        headers = (
            (start, separator, [x.strip() for x in next(csv.reader([line], delimiter=separator))])
            for start, line in enumerate(lines[:MOST_TITLES], 1)
            for separator in SEPARATORS
        )
        start, separator, header = max(headers, key=lambda x: merit(x[2]), default=(0, "", []))
        if not (header and merit(header)):
            return None
        body = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=strict)
        rows = [(start + body.line_num, [cell.strip() for cell in row]) for row in body]
    except csv.Error as error:
        raise InputError(str(error)) from error
    return CsvTable(header, {line: row for line, row in rows if any(row)})


def tables_as_text(path: Path) -> Iterator[str]:
    """As CSV: each sheet of a workbook, the records of JSON Lines, or any other file's own text."""
    if path.suffix.lower() == ".xlsx":
        yield from sheets_as_text(path)
    elif path.suffix.lower() == ".jsonl":
        yield _records_as_text(decoded(path.read_bytes()))
    else:
        yield decoded(path.read_bytes())


def _records_as_text(lines: str) -> str:
    """A number stays as it is written, since it may be an id."""
    records = []
    for number, line in enumerate(io.StringIO(lines, newline=None), 1):
        try:
            records.append({**json.loads(line.strip() or "{}", parse_float=str)})
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"line {number} does not hold one JSON object") from error
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for each in records for key in each)))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def sheets_as_text(path: Path) -> Iterator[str]:
    """Each sheet of an .xlsx file, as CSV."""
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        check_members(archive)
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True):
            text = io.StringIO()
            csv.writer(text).writerows(sheet.values)
            yield text.getvalue()

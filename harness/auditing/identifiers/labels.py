"""Values that a key or a table's heading names, in a file of either side."""

import re
from collections.abc import Iterator
from contextlib import suppress

from ...data.entry import Cells
from ...data.readers import blamed_on
from ...data.tables import TABLES, CsvTable, read_table, sheets_as_text, tables_as_text
from ...errors import InputError
from ..contents import reasons
from ..contents.files import File
from ..contents.spare import examine_text
from .spelling import kind_of

PART_OF_NAME = re.compile(r"(?i)(first|last|given|family|fore|sur)[ _-]?(name)?$|^(vor|nach)name$")
LABELLED = re.compile(r"""([A-Za-z][\w -]{2,30})["']?\s*(?::=|[:=])\s*["']?([^"',;\n}]+)""")


def rows_in(file: File) -> Iterator[Cells]:
    """Those of a table. One that cannot be parsed is barred."""
    try:
        with blamed_on(file.path):
            tables = list(_tables(file))
    except InputError as error:
        file.bar(reasons.UNREADABLE, error)
        return
    for table in filter(None, tables):
        yield from (tuple(zip(table.header, row, strict=False)) for row in table.rows.values())


def _tables(file: File) -> Iterator[CsvTable | None]:
    name = file.name.lower()
    if name.endswith(".xlsx") and file.is_container and not file.unexamined:
        for sheet in sheets_as_text(file.path):
            examine_text(file, "sheet", sheet)
            yield read_table(sheet, _merit)
    elif name.endswith(".jsonl") and not file.unexamined:
        with suppress(InputError):  # Then it is only text.
            yield from (read_table(text, _merit) for text in tables_as_text(file.path))
    elif name.endswith(TABLES):
        texts = (text for field, text in file.texts if field == "content")
        yield from (read_table(text, _merit, strict=False) for text in texts)


def _merit(cells: list[str]) -> int:
    """A header has several cells, some of which name a kind. A title has one."""
    is_named = any(
        len(each) < 40 and (kind_of(each) or PART_OF_NAME.search(each)) for each in cells
    )
    return 1000 * (2 * (sum(map(bool, cells)) > 1) + is_named) + min(len(cells), 999)


def labelled(cells: Cells) -> Iterator[tuple[str, str]]:
    """Those whose labels name a kind, and the parts of a name put side by side."""
    yield from ((label, value) for label, value in cells if kind_of(label))
    if parts := [value for label, value in cells if PART_OF_NAME.search(label)]:
        yield "full name", " ".join(parts)

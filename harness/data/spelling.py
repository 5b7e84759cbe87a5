"""How ids are spelt. If two that look alike were two patients, one person could have two roles."""

import re
import unicodedata
from functools import lru_cache


def plain_label(text: str) -> str:
    """Without what a reader cannot see, such as a pasted space or a second form of a letter."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).split())
    return "".join(filter(str.isprintable, spaced))


@lru_cache(maxsize=1024)
def plain_id(patient: str) -> str:
    """`plain_label` for an id, wherever it came from."""
    # A file name's bytes that are not UTF-8 are unprintable, yet tell two names apart.
    return plain_label(patient.encode(errors="backslashreplace").decode())


def look_of(patient: str) -> str:
    """Equal for ids that are most likely one person's. Spreadsheets turn 12 into 12.0."""
    return plain_id(patient).casefold().removesuffix(".0")


def without_issuer(patient: str) -> str:
    """An id is given its issuer, in brackets, only if another patient has that id too."""
    return re.sub(r" \(.*\)$", "", patient)


def id_in(name: str, pattern: str) -> str | None:
    """What a patient pattern finds: its group `patient`, or its first, or the whole match."""
    compiled = re.compile(pattern)
    found = compiled.search(name)
    return found[compiled.groupindex.get("patient", min(1, compiled.groups))] if found else None


def natural(text: str) -> tuple[list[str | int], str]:
    """A sort key under which 2 comes before 10."""
    parts = re.split(r"([0-9]{1,100})", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text

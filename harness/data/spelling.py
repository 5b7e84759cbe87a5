"""Ids that look alike. Taken for two patients, one person could be both member and control."""

import unicodedata


def plain_label(text: str) -> str:
    """Without what a reader cannot see, such as a pasted space or a second form of a letter."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).split())
    return "".join(filter(str.isprintable, spaced))


def look_of(patient: str) -> str:
    """Equal for ids that are most likely one person's. Spreadsheets turn 12 into 12.0."""
    # A file name's bytes that are not UTF-8 are unprintable, yet tell two names apart.
    escaped = patient.encode(errors="backslashreplace").decode()
    return plain_label(escaped).casefold().removesuffix(".0")

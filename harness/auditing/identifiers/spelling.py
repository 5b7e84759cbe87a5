"""Text as words and numbers, so that an identifier is found however it is punctuated."""

import re
import unicodedata
from datetime import date
from typing import Literal

Kind = Literal["id", "name", "date", "uid", "file name"]
Words = tuple[str, ...]

HASH = re.compile(r"(?<![0-9A-Za-z])(?=[0-9]*[a-f][a-f0-9]*[0-9])[0-9a-f]{12,}(?![0-9A-Za-z])")
"""It is one word, or its parts would match short ids by chance."""
WORD = re.compile(HASH.pattern + r"|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
FRACTION = re.compile(r"(?<![\w.])[0-9]{1,3}\.[0-9]+(?:e[-+]?[0-9]+)?(?![\w.])")
MOMENT = re.compile(r"(?<![0-9])((?:19|20)[0-9]{6})(?=[0-9]{4}(?:[0-9]{2})?(?![0-9]))")
FIELDS: dict[Kind, re.Pattern[str]] = {
    "uid": re.compile(r"(?i)(instance|reference|event|acquisition)_?uid$"),
    "id": re.compile(r"(?i)^(other)?(patient|subject)s?([ _-]?ids?)?$|accession|mrn|telephone"),
    "name": re.compile(r"(?i)patient.*name|^(full|sur|last|family)[ _-]?name$"),
    "date": re.compile(r"(?i)birth(?!time)|^dob$|^(study|series|acquisition|exam|scan)[ _-]?date"),
}


def kind_of(field: str) -> Kind | None:
    """What a DICOM element, a table's column or a key of metadata holds, going by its name."""
    return next((kind for kind, pattern in FIELDS.items() if pattern.search(field)), None)


def words_of(text: str) -> Words:
    """In lower case and without accents. Measurements such as 0.000123 are left out."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    plain = text if text.isascii() else "".join(letters)
    return tuple(each.casefold() for each in WORD.findall(FRACTION.sub(" ", plain)))


def with_dates_apart(text: str) -> str:
    """The text again with the date of each time stamp on its own, if it has any."""
    return " ".join(MOMENT.findall(text))


def spellings(kind: Kind, value: str) -> list[Words]:
    """The ways in which a value may be written elsewhere."""
    words = words_of(value)
    if kind == "name":
        first_two = tuple(word for word in words if not word.isdigit())[:2]
        if len(first_two) < 2 or len(first_two) < len(words[:2]) or words[1].isdigit():
            return [words] if len("".join(words)) >= 5 else []
        return [first_two, first_two[::-1], ("".join(first_two),), ("".join(first_two[::-1]),)]
    if kind == "date" and (day := day_of(value)):
        y, m, d = f"{day:%Y %m %d}".split()
        return [(y + m + d,), (y, m, d), (d, m, y), (m, d, y)]
    return [words] if words and (kind != "date" or len(words) >= 3) else []


def day_of(value: str) -> date | None:
    """A date as DICOM or ISO 8601 writes it."""
    try:
        return date.fromisoformat(value[: 10 if "-" in value[:5] else 8])
    except ValueError:
        return None


def shape_of(words: Words) -> Words:
    """Equal for identifiers that differ only in their digits."""
    return tuple("#" * len(word) if word.isdigit() else word for word in words)


def digits_of(words: Words) -> str:
    return "".join(word for word in words if word.isdigit())

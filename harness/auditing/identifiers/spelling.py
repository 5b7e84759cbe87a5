"""Text as words and numbers, so that an identifier is found however it is punctuated."""

import html
import re
import unicodedata
from datetime import date
from typing import Literal
from urllib.parse import unquote

Kind = Literal["id", "name", "date", "uid", "file name"]
Words = tuple[str, ...]

HASH = re.compile(r"(?<![0-9A-Za-z])(?=[0-9]*[a-f][a-f0-9]*[0-9])[0-9a-f]{12,}(?![0-9A-Za-z])")
"""It is one word, or its parts would match short ids by chance."""
WORD = re.compile(HASH.pattern + r"|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
FRACTION = re.compile(r"(?<![\w.])[0-9]{1,3}\.[0-9]+(?:e[-+]?[0-9]+)?(?![\w.])")
MOMENT = re.compile(r"(?<![0-9])((?:19|20)[0-9]{6})(?=[0-9]{4}(?:[0-9]{2})?(?![0-9]))")
PADDING = re.compile(r"(?<![0-9])0+(?=[1-9][0-9]{5})")
"""Programs add and drop the zeros before a long number."""
ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\x[89a-fA-F][0-9a-fA-F]")
UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
LEAST_LETTERS = 6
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
    words = WORD.findall(FRACTION.sub(" ", plain))
    return tuple(PADDING.sub("", w) if w.isdigit() else w.casefold() for w in words)


def readings(text: str) -> list[str]:
    """As written, and with the letters that JSON, YAML, XML and web addresses write as codes.

    Both count, since what looks like a code may be the start of an id, as in `95%48151623`.
    """
    plain = html.unescape(unquote(ESCAPE.sub(lambda code: chr(int(code[0][2:], 16)), text)))
    return [text] if plain == text else [text, plain]


def with_dates_apart(text: str) -> str:
    """The text again with the date of each time stamp on its own, if it has any."""
    return " ".join(MOMENT.findall(text))


def spellings(kind: Kind, value: str) -> list[Words]:
    """The ways in which a value may be written elsewhere."""
    if kind == "name":
        return _of_name(value)
    words = words_of(value)
    if kind == "date" and (day := day_of(value)):
        y, m, d = f"{day:%Y %m %d}".split()
        return [(y + m + d,), (y, m, d), (d, m, y), (m, d, y)]
    return [words] if words and (kind != "date" or len(words) >= 3) else []


def _of_name(value: str) -> list[Words]:
    """Its first two words in either order, also as a file that is not in UTF-8 would give them."""
    words = words_of(value)
    if len(words) < 2 or words[0].isdigit() or words[1].isdigit():
        return [words] if len("".join(words)) >= 5 else []
    pairs = {words[:2], words_of(value.casefold().translate(UMLAUTS))[:2]}
    orders = [each for pair in sorted(pairs) if len(pair) == 2 for each in (pair, pair[::-1])]
    found: list[Words] = orders + [("".join(each),) for each in orders]
    if not value.isascii():
        parts = [words_of(re.sub(r"[^\x00-\x7f]", " ", p)) for p in re.findall(r"\w+", value)[:2]]
        if len(parts) == 2 and all(parts) and len("".join(parts[0] + parts[1])) >= LEAST_LETTERS:
            found += [parts[0] + parts[1], parts[1] + parts[0]]
    return found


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

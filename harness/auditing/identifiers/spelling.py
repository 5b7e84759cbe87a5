"""Text as words and numbers, so that an identifier is found however it is punctuated."""

import html
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from typing import Literal
from urllib.parse import unquote

from ..contents.code_pages import with_code_pages

IdKind = Literal["id", "name", "date", "uid", "file name", "other value"]
Words = tuple[str, ...]

HASH = re.compile(r"(?<![0-9A-Za-z])(?=[0-9]*[a-f][a-f0-9]*[0-9])[0-9a-f]{12,}(?![0-9A-Za-z])")
"""It is one word, or its parts would match short ids by chance."""
WORD = re.compile(HASH.pattern + r"|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
FRACTION = re.compile(r"(?<![\w.])[0-9]{1,3}\.[0-9]+(?:e[-+]?[0-9]+)?(?![\w.])")
MOMENT = re.compile(r"(?<![0-9])((?:19|20)[0-9]{6})(?=[0-9]{4}(?:[0-9]{2})?(?![0-9]))")
PADDING = re.compile(r"(?<![0-9])0+(?=[1-9][0-9]{5})")
"""Programs add and drop the zeros before a long number."""
ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\x[89a-fA-F][0-9a-fA-F]")
BYTE = re.compile(r"\\'[89a-fA-F][0-9a-fA-F]|=[89A-F][0-9A-F]")
"""As RTF and mail write one."""
MISREAD = re.compile("[\xc3-\xc5\xd0\xd1][^\0-\x7f\xc0-\xff]")
"""UTF-8 that was once taken for Windows-1252."""
TAG, END_OF_BLOCK = re.compile(r"<[^<>]*>"), re.compile(r"</(\w+:)?(p|t[cdh]|si|div|li)>|<br ?/?>")
DATE_FORMS = "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"
UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
LEAST_LETTERS = 5
FIELDS: dict[IdKind, re.Pattern[str]] = {
    "uid": re.compile(r"(?i)(instance|reference|event|acquisition)_?uid$"),
    "id": re.compile(r"(?i)^(other)?(patient|subject)s?([ _-]?ids?)?$|accession|mrn|telephone"),
    "name": re.compile(r"(?i)patient.*name|^(full|sur|last|family|nach)[ _-]?name$"),
    "date": re.compile(r"(?i)birth(?!time)|^dob$|^(study|series|acquisition|exam|scan)[ _-]?date"),
}


def kind_of(field: str) -> IdKind | None:
    """What a DICOM element, a table's column or a key of metadata holds, going by its name."""
    return next((kind for kind, pattern in FIELDS.items() if pattern.search(field)), None)


def words_of(text: str) -> Words:
    """In lower case and without accents. Measurements such as 0.000123 are left out."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    plain = text if text.isascii() else "".join(letters)
    words = WORD.findall(FRACTION.sub(" ", plain))
    return tuple(PADDING.sub("", w) if w.isdigit() else w.casefold() for w in words)


def readings(text: str) -> list[str]:
    """As written, without its markup, and with the letters that formats write as codes.

    All count, since what looks like a code may be the start of an id, as in `95%48151623`. Bytes
    that are not Unicode are read in each code page too.
    """
    plain = html.unescape(unquote(ESCAPE.sub(lambda code: chr(int(code[0][2:], 16)), text)))
    plain = BYTE.sub(lambda code: chr(0xDC00 + int(code[0][-2:], 16)), without_markup(plain))
    found = [*with_code_pages(text), *(with_code_pages(plain) if plain != text else ())]
    if MISREAD.search(text):
        found.append(text.encode("cp1252", "ignore").decode(errors="ignore"))
    return found


def without_markup(text: str) -> str:
    """XML, HTML or RTF as its reader shows it, with a tab where a paragraph or a cell ends."""
    if text.startswith("{\\rtf"):
        return re.sub(r"\\[a-z]+-?\d* ?|[{}]", "", re.sub(r"\\(par|cell|tab)\b", "\t", text))
    return TAG.sub("", END_OF_BLOCK.sub("\t", text)) if "</" in text else text


def with_dates_apart(text: str) -> str:
    """The text again with the date of each time stamp on its own, if it has any."""
    return " ".join(MOMENT.findall(text))


def spellings(kind: IdKind, value: str) -> list[Words]:
    """The ways in which a value may be written elsewhere."""
    words = words_of(value)
    if kind == "name" or (kind == "other value" and len(words) < 4 and not digits_of(words)):
        return _of_name(value)
    if kind == "date" and (days := days_in(value)):
        return [each for day in days for each in _of_day(day)] + [words] * (len(words) == 3)
    return [words] if words and (kind != "date" or len(words) >= 3) else []


def days_in(value: str) -> list[date]:
    """The days that a date may stand for: two, if either of its numbers may be the month."""
    days, written = [day_of(value)], " ".join(words_of(value)[:3])
    for form in DATE_FORMS:
        with suppress(ValueError):
            days.append(datetime.strptime(written, form).date())
    return list(dict.fromkeys(filter(None, days)))


def _of_day(day: date) -> list[Words]:
    forms = "%Y%m%d", *DATE_FORMS
    return [tuple(day.strftime(form).casefold().split()) for form in forms]


def _of_name(value: str) -> list[Words]:
    """Its first two parts in either order. A name in Chinese is long in bytes, not in letters."""
    found: list[Words] = []
    for written in dict.fromkeys([value, value.casefold(), value.casefold().translate(UMLAUTS)]):
        parts = [words_of(each) for each in re.split(r"[\s^,;_/.=-]+", written)]
        parts = [each for each in parts if each][:2]
        if digits_of(sum(parts, ())):
            parts = [words_of(written)]
        for words in {sum(parts, ()), sum(parts[::-1], ())}:
            found += [words] if digits_of(words) else [words, ("".join(words),)]
    return sorted({each for each in found if len("".join(each).encode()) >= LEAST_LETTERS})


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

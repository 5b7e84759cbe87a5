"""Bytes and text that are not pixels: could they hold an image all the same?"""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from ...data.text import NOT_UNICODE, decoded
from . import reasons
from .code_pages import in_code_pages
from .files import File

LEAST_BYTES = 512
"""After compression. Less than this is too little for a picture of a patient."""
LEAST_IN_ALL = 2048
LEAST_NUMBERS = 1024
MOST_TEXT = 2**26
MOST_SEARCHED = 2**16
"""Of what is no plain text. If that is not all of it, it is too long to go unbarred."""
CONTROLS = re.compile("[\0-\x08\x0e-\x1f]")
WIDE = "utf-16-le", "utf-16-be"
SIGNATURES = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff[\xe0\xe1]..(?:JFIF|Exif)", re.DOTALL)
NUMBER = re.compile(r"\d[\d.]*(?:[eE][-+]?\d+)?")
BETWEEN_WORDS = re.compile(rf"(?<![\W\d_eE])[\W\d_eE]{{{LEAST_NUMBERS},}}")
BASE64 = re.compile(r"(?:[\w+/=-]{60,}+\s*+)++", re.ASCII)
LEAST_BASE64, LEAST_RUN = 700, 200
"""Characters in all, and in one run. A checksum is shorter."""
APPLE_DOUBLE, FINDER = b"\0\x05\x16\x07", b"\0\0\0\1Bud1"
FINDER_RECORD, RECORD_BYTES = re.compile(rb"\w{4}(?:blob|long|shor|bool|type|ustr|comp|dutc)"), 64
DRAWING = re.compile(r"<[a-zA-Z?!]|^%!|^%PDF|^\{\\rtf|\bXPM\b|^P[1-7]\s|^solid\b|^ply\b|_bits\[\]")
"""Text that describes a picture, such as SVG and PostScript."""
OF_TRAINING = re.compile(
    r"(?i)(?<![a-z])(epochs?|steps?|iter(ation)?s?|kimg|loss(es)?|lr|fid|acc(uracy)?)(?![a-z])"
)
OF_CLASSES = re.compile(r"(?i)(?<![a-z])(labels?|class(es)?|targets?)(?![a-z])")
MOST_COLUMNS, HEADING = 15, 300
TEXT_ENDINGS = (
    *(".txt", ".md", ".rst", ".log", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".toml"),
    *(".ini", ".cfg", ".xml", ".rels", ".html", ".py", ".sh", ".sha256", ".md5", ".cff", ".bib"),
)


def examine_side_file(file: File, any_ending: bool = False) -> None:
    """A file that is in no format of images. It is text if its ending or its words say so."""
    if file.path.stat().st_size > MOST_TEXT:
        file.bar(reasons.UNKNOWN)
        return
    content, text = file.path.read_bytes(), None
    if _is_from_finder(content):
        names = (content[at:].decode("utf-16-be", "replace") for at in (0, 1))
        file.texts += [("content", _runs(each)) for each in (*names, content.decode("latin-1"))]
        return
    named_as_text = file.name.lower().endswith(TEXT_ENDINGS) or not file.path.suffix
    with suppress(UnicodeError):  # Then it is examined as bytes.
        text = decoded(content)
    if text is not None and _has_few(CONTROLS, text):
        if (named_as_text or any_ending or _is_prose(text)) and _has_few(NOT_UNICODE, text):
            examine_text(file, "content", text)
            return
        file.texts.append(("content", text[:MOST_SEARCHED]))
    examine_bytes(file, "content", content, reasons.UNKNOWN)
    file.opaque = 0 if file.unexamined else len(zlib.compress(content))


def _is_from_finder(content: bytes) -> bool:
    """A .DS_Store that holds little but its records. Those name files, even deleted ones."""
    if not content.startswith(FINDER) or SIGNATURES.search(content):
        return False
    room = LEAST_IN_ALL + RECORD_BYTES * len(FINDER_RECORD.findall(content))
    return len(zlib.compress(content)) <= room


def _is_prose(text: str) -> bool:
    """As a log or a licence is."""
    start = text[:MOST_SEARCHED]
    words = re.findall(r"(?<!\S)[^\W\d_]{2,20}[,.:;=]?(?!\S)", start)
    return 4 * sum(map(len, words)) >= len("".join(start.split())) and not DRAWING.search(start)


def bar_odd_lists(files: Sequence[File], images: int) -> None:
    for file in (each for each in files if set(each.lists) - {images}):
        file.bar(reasons.ENCODED, "it has a long list of numbers, and not one for each image")


def _has_few(characters: re.Pattern[str], text: str) -> bool:
    return len(characters.findall(text)) <= 2 + len(text) / 20


def is_apple_double(file: File) -> bool:
    """Whether it is the `._name` in which macOS keeps the attributes of another file."""
    with file.path.open("rb") as content:
        return content.read(len(APPLE_DOUBLE)) == APPLE_DOUBLE


def bar_if_much(files: Sequence[File]) -> None:
    """Files that are each too small for a picture could hold one together, if they differ."""
    if sum({file.digest or file.name: file.opaque for file in files}.values()) >= LEAST_IN_ALL:
        for file in (each for each in files if each.opaque):
            file.bar(
                reasons.UNKNOWN, "it is one of many small files that could together hold an image"
            )


def examine_text(file: File, field: str, text: str) -> None:
    """Keep text for the search for identifiers, and bar the file if the text could be pixels."""
    file.texts.append((field, text))
    if len(text) < LEAST_BASE64:
        return
    runs = (
        run for run in BETWEEN_WORDS.finditer(text) if len(NUMBER.findall(run[0])) >= LEAST_NUMBERS
    )
    if not all(
        _is_explained(file, text[max(0, x.start() - HEADING) : x.start()], x[0]) for x in runs
    ):
        file.bar(reasons.ENCODED, f"its {field} has {LEAST_NUMBERS} or more numbers in a row")
    elif sum(len(run) for run in BASE64.findall(text) if len(run) >= LEAST_RUN) >= LEAST_BASE64:
        file.bar(reasons.ENCODED, f"its {field} has encoded data")


def _is_explained(file: File, before: str, numbers: str) -> bool:
    """Whether they are a list or a narrow table of a training's figures, or of classes."""
    heading = before.rpartition("\n")[2] + numbers[:2]
    lines = [each for each in map(NUMBER.findall, numbers.splitlines()) if each]
    if is_list := "[" in numbers:
        heading = re.split(r"[,{]", heading.rstrip(","))[-1]
    if numbers.count("[") > 1 or (not is_list and max(map(len, lines)) > MOST_COLUMNS):
        return False
    if OF_CLASSES.search(heading) and not OF_TRAINING.search(heading):
        file.lists.append(sum(map(len, lines)) if is_list else len(lines))
        return True
    return bool(OF_TRAINING.search(heading))


def examine_field(file: File, field: str, value: str | bytes) -> None:
    """Text in a header. Libraries read that as Latin-1, whatever its writer meant."""
    if isinstance(value, str) and not value.isascii():
        examine_field(file, field, value.encode("latin-1", "ignore"))
    if text := value if isinstance(value, str) else value.decode(errors="surrogateescape"):
        examine_text(file, field, text)
    if isinstance(value, bytes) and b"\0" in value.rstrip(b"\0"):
        file.texts += [(field, each) for each in _strings(value[:MOST_SEARCHED])]


def examine_bytes(file: File, field: str, content: bytes, reason: str = reasons.HIDDEN) -> None:
    """As `examine_text`, for bytes of no known meaning."""
    start = content[:MOST_TEXT]
    if start != content or SIGNATURES.search(start) or len(zlib.compress(start)) >= LEAST_BYTES:
        file.bar(reason, f"its {field} has {len(content):,} bytes that could hold an image")
        file.texts.append(
            (field, _runs(start[:MOST_SEARCHED].replace(b"\0", b"").decode("latin-1")))
        )
    else:
        file.texts += [(field, each) for each in _strings(re.sub(rb"\0{8,}", bytes(8), start))]


@lru_cache(maxsize=256)
def _strings(content: bytes) -> list[str]:
    """Whatever reads as text in a few bytes, in any encoding."""
    wide = (content[at:].decode(each, "replace") for each in WIDE for at in (0, 1))
    return sorted({_runs(each) for each in (*in_code_pages(content), *wide)} - {""})


def _runs(text: str) -> str:
    return " ".join(re.findall("[^\0-\x1f\x7f-\x9f\ufffd]{4,}", text))

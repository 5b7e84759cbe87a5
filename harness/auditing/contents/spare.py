"""Bytes and text that are not pixels: could they hold an image all the same?"""

import re
import zlib
from collections.abc import Sequence

from . import reasons
from .files import File

LEAST_BYTES = 512
"""After compression. Less than this is too little for a picture of a patient."""
LEAST_IN_ALL = 2048
LEAST_NUMBERS = 1024
MOST_TEXT = 2**26
SIGNATURES = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff[\xe0\xe1]..(?:JFIF|Exif)", re.DOTALL)
NUMBER = re.compile(r"\d[\d.]*(?:[eE][-+]?\d+)?")
WORD = re.compile(r"[^\W\d_eE]+")
BASE64 = re.compile(r"(?:[\w+/=-]{60,}+\s*+)++", re.ASCII)
LEAST_BASE64 = 700
APPLE_DOUBLE = b"\0\x05\x16\x07"
TEXT_ENDINGS = (
    *(".txt", ".md", ".rst", ".log", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".toml"),
    *(".ini", ".cfg", ".xml", ".rels", ".html", ".py", ".sh", ".sha256", ".md5", ".cff", ".bib"),
)


def examine_side_file(file: File) -> None:
    """A file that is in no format of images."""
    if file.path.stat().st_size > MOST_TEXT:
        file.bar(reasons.UNKNOWN)
        return
    content = file.path.read_bytes()
    text = as_text(content)
    named_as_text = file.name.lower().endswith(TEXT_ENDINGS) or not file.path.suffix
    if named_as_text and len(re.findall("[\x01-\x08\x0e-\x1f\ufffd]", text)) <= 2 + len(text) / 20:
        examine_text(file, "content", text)
    else:
        examine_bytes(file, "content", content, reasons.UNKNOWN)
        file.opaque = 0 if file.unexamined else len(zlib.compress(content))


def is_apple_double(file: File) -> bool:
    """Whether it is the `._name` in which macOS keeps the attributes of another file."""
    with file.path.open("rb") as content:
        return content.read(len(APPLE_DOUBLE)) == APPLE_DOUBLE


def bar_if_much(files: Sequence[File]) -> None:
    """Files that are each too small for a picture could hold one together, if they differ."""
    if sum({file.digest: file.opaque for file in files}.values()) >= LEAST_IN_ALL:
        for file in (each for each in files if each.opaque):
            file.bar(
                reasons.UNKNOWN, "it is one of many small files that could together hold an image"
            )


def examine_text(file: File, field: str, text: str) -> None:
    """Keep text for the search for identifiers, and bar the file if the text could be pixels."""
    file.texts.append((field, text))
    if len(text) < LEAST_BASE64:
        return
    runs = (run for run in WORD.split(text) if len(run) >= LEAST_NUMBERS)
    if any(len(NUMBER.findall(run)) >= LEAST_NUMBERS for run in runs):
        file.bar(reasons.ENCODED, f"its {field} has {LEAST_NUMBERS} or more numbers in a row")
    elif any(len(run) >= LEAST_BASE64 for run in BASE64.findall(text)):
        file.bar(reasons.ENCODED, f"its {field} has encoded data")


def examine_bytes(file: File, field: str, content: bytes, reason: str = reasons.HIDDEN) -> None:
    """As `examine_text`, for bytes of no known meaning."""
    start = content[:MOST_TEXT]
    file.texts.append((field, " ".join(re.findall(r"[ -~]{4,}", as_text(start[: 2**16])))))
    if start != content or SIGNATURES.search(start) or len(zlib.compress(start)) >= LEAST_BYTES:
        file.bar(reason, f"its {field} has {len(content):,} bytes that could hold an image")


def as_text(content: bytes) -> str:
    """Ids and numbers survive this in any usual encoding, UTF-16 included."""
    return content.replace(b"\0", b"").decode(errors="replace")

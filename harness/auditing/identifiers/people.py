"""What looks like a person's name, in a real report or in the path of a real file."""

import re
from collections.abc import Callable, Iterator

from ...data.doubts import NOT_A_PERSON
from .spelling import without_markup

LETTERS = r"[^\W\d_]{2,}"
NAME = rf"({LETTERS}(?:(?:[ ^_'-]|, ?){LETTERS})?)"
AFTER_A_LABEL = re.compile(
    r"(?im)(?:(?:patient(?:in)?|pa[cz]iente|пациент)(?:'s)?(?:[ _]?name)?|^\W*name|фио|姓名|氏名)"
    rf"""["'* ]*[:\uff1a=\t>,;|][\s"'*,;|]*{NAME}|^PID(?:\|[^|\n]*){{4}}\|{NAME}"""
)
"""The second form is HL7's."""
AFTER_A_WORD = re.compile(rf"(?m)^\W*([\w.-]{{1,64}})[\t ,;:|]+{NAME}")
IN_A_PATH = re.compile(rf"(?<![^\W\d_])(?=({LETTERS})[ ^_,-]+({LETTERS}))")


def in_report(text: str, is_id: Callable[[str], bool]) -> Iterator[str]:
    """Capitalised words that follow a label such as "Patient:", or begin a line with an id."""
    for reading in dict.fromkeys([text, without_markup(text)]):
        found = ["".join(each) for each in AFTER_A_LABEL.findall(reading)]
        found += [name for word, name in AFTER_A_WORD.findall(reading) if is_id(word)]
        for name in found:
            words = re.findall(LETTERS, name)
            # Scripts without capitals may write a whole name as one word.
            if not any(each[0].islower() for each in words) and (
                words[1:] or name == name.swapcase()
            ):
                yield name


def in_path(path: str) -> Iterator[str]:
    for pair in IN_A_PATH.findall(path):
        if all(len(x) > 2 and x[0].isupper() and not NOT_A_PERSON.fullmatch(x) for x in pair):
            yield " ".join(pair)

"""Bytes that are not Unicode, as each of the usual code pages would show them.

A name is looked for in all of these, since a wrong guess at the one would miss it.
"""

from ...data.text import NOT_UNICODE

WINDOWS = [f"cp{number}" for number in (874, 932, 949, 950, *range(1250, 1259))]
OTHERS = "gb18030", "euc_jp", "iso8859_2", "iso8859_5", "koi8_r", "mac_roman", "cp850", "cp866"


def in_code_pages(content: bytes) -> list[str]:
    """Each different reading once."""
    return list(dict.fromkeys(content.decode(x, "replace") for x in ["utf-8", *WINDOWS, *OTHERS]))


def with_code_pages(text: str) -> list[str]:
    """The text, and then each reading of those of its lines that are not Unicode."""
    if not NOT_UNICODE.search(text):
        return [text]
    lines = "\n".join(filter(NOT_UNICODE.search, text.split("\n")))
    return [text, *in_code_pages(lines.encode(errors="surrogateescape"))]

"""From a user's bytes to text. No encoding is guessed, and no byte is lost."""

import json
import re

NOT_UNICODE = re.compile("[\udc80-\udcff]")
"""How Python keeps a byte that is no part of UTF-8, in file names as in `decoded`."""


def decoded(content: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32. A file that is cut short in the last two raises `UnicodeError`."""
    return content.decode(json.detect_encoding(content), "surrogateescape")

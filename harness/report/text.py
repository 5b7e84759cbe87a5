"""Other people's words, made safe to show."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.text import Text

PLACEHOLDER = "<path>"
PATH = re.compile(r"""(?<![^\s'"(=])[^\s'"(=]*[/\\][^\s'"]+""")
QUOTED_PATH = re.compile(r"""(['"])[^'"\n]*[/\\][^'"\n]*\1""")
ROOTED = re.compile(r"(~|\.{0,2}|[A-Za-z]:)[/\\]")


def printable(text: object) -> str:
    """Without the control characters that would steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def plain(text: object, style: str = "") -> Text:
    """Text that rich does not read as markup."""
    return Text(printable(text), style)


def warn(console: Console, text: str) -> None:
    """Show a warning."""
    console.print(Text("Warning: ", "yellow") + plain(text, "default"), soft_wrap=True)


def file_name(text: str) -> str:
    """A part of a file's name that any system takes."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:80]


def without_paths(text: str) -> str:
    """An error's message as it may be passed on."""
    return PATH.sub(PLACEHOLDER, QUOTED_PATH.sub(PLACEHOLDER, text))


def shareable(value: Any) -> Any:
    """A plugin's parameters or facts as strict JSON, with a placeholder for text that is a path."""
    if isinstance(value, Mapping):
        return {str(name): shareable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [shareable(each) for each in value]
    if hasattr(value, "tolist"):
        return shareable(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int):
        return value
    text = str(value)
    exists = re.search(r"[/\\.]", text) and os.path.exists(text)  # noqa: PTH110 - it never raises
    return PLACEHOLDER if ROOTED.match(text) or exists else text

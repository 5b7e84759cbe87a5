"""What may be published of the values that users and plugins give: no path, and nothing long."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any

PLACEHOLDER = "<path>"
MOST_FACTS = 64
MOST_CHARACTERS = 200
"""Of a fact's name, and of its text."""
LARGEST_NUMBER = 1e100

PATH = re.compile(
    r"""(^|[\s'"(\[=:,])(~|\.{1,2}|[A-Z]:)?/+[^\s/]  # It starts at a root or a home,
    | \\ | /\S.*/  # or has a backslash or several folders,
    | \.(dcm|ima|nii|nrrd|mha|png|jpe?g|tiff?|bmp|np[yz]|h5|csv)\b  # or names a file of data.""",
    re.VERBOSE | re.IGNORECASE,
)
IN_A_FOLDER = re.compile(r"\w{3}/\S|\S/\w{3}")
"""This would take a model's name on a hub for a path too, and so it is not used for parameters."""

Fact = float | int | str | bool | None


def shareable(value: Any) -> Any:
    """A plugin's parameters as strict JSON, with a placeholder for text that is a path."""
    if isinstance(value, Mapping):
        return {shareable(str(name)): shareable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [shareable(each) for each in value]
    if hasattr(value, "tolist"):
        return shareable(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int):
        return value
    text = str(value)
    exists = re.search(r"[/.]", text) and os.path.exists(text)  # noqa: PTH110 - it never raises
    return PLACEHOLDER if exists or PATH.search(text) else text


def is_short_scalar(value: object) -> bool:
    """Whether a value is small enough to be a fact. Anything larger could hold an image."""
    if isinstance(value, str):
        return len(value) <= MOST_CHARACTERS
    if isinstance(value, int):
        return abs(value) <= LARGEST_NUMBER
    return value is None or isinstance(value, float)


def shareable_fact(value: Fact) -> Fact:
    """A short scalar as strict JSON, with a placeholder for text that could be a path."""
    is_path = isinstance(value, str) and IN_A_FOLDER.search(value)
    found: Fact = PLACEHOLDER if is_path else shareable(value)
    return found

"""Checking what users write, with pydantic, and saying in plain words what is wrong with it."""

import re
import reprlib
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from ..errors import InputError, unknown

MOST_TOML_BYTES = 2**20
MOST_NESTING = 16
# The parser's time and memory grow with the square of a dotted key's length.
LONG_KEY = re.compile(
    rf"""(\.[ \t]*([\w-]+|"(\\.|[^"\\\n])*"|'[^'\n]*')[ \t]*){{{4 * MOST_NESTING}}}"""
)

MUST_BE = {
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "string_type": "text",
    "path_type": "a path, in quotes",
    "list_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
    "greater_than": "above {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "under {lt}",
    "less_than_equal": "at most {le}",
    "multiple_of": "a multiple of {multiple_of}",
}


class Checked(BaseModel):
    """Settings in which nothing is converted, and nothing unknown is allowed."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    @classmethod
    def of(cls, values: Any, what: str = "setting") -> Self:
        """The settings, or an `InputError` that names one fault. `what` is the word for a key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A misspelt key also makes the right one go missing, and is the better clue.
            fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
                raise InputError(unknown(what, str(fault["loc"][0]), cls.model_fields)) from error
            raise InputError(explained(fault, fault["loc"])) from error


def explained(fault: ErrorDetails, place: Iterable[object]) -> str:
    """One of pydantic's errors as a sentence about the value at `place`."""
    name, context = ".".join(map(str, place)) or "it", fault.get("ctx", {})
    value = reprlib.repr(fault["input"])
    if fault["type"] == "missing":
        return f"{name} is missing"
    if fault["type"] == "literal_error":
        choices = re.findall(r"'(.*?)'", context["expected"])
        if choices and isinstance(fault["input"], str):
            return unknown(name, fault["input"][:80], choices)
        return f"{name} must be {context['expected']}, not {value}"
    if fault["type"] in MUST_BE:
        return f"{name} must be {MUST_BE[fault['type']].format(**context)}, not {value}"
    return f"{name}: {context.get('error', fault['msg'])}"


def name_and_value(setting: str) -> tuple[str, object]:
    """The two sides of NAME=VALUE. The value is read as in a suite file, or else is text."""
    name, _, value = setting.partition("=")
    with suppress(ValueError, RecursionError):
        return name, tomllib.loads(f"value = {value}")["value"]
    return name, value


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's table. The `InputError` for a faulty one leaves the path to the caller."""
    too_deep = InputError(f"it is nested past the limit of {MOST_NESTING} levels")
    try:
        if path.stat().st_size > MOST_TOML_BYTES:
            raise InputError(f"it is past the limit of {MOST_TOML_BYTES // 2**20} MiB")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("not UTF-8 text, as TOML must be. Save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if LONG_KEY.search(text):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"not valid TOML: {error}") from error
    if is_nested_past(table, MOST_NESTING):
        raise too_deep
    return table


def is_nested_past(value: object, levels: int) -> bool:
    """Whether there are more than so many lists and dicts inside one another."""
    level = [value]
    for _ in range(levels):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [x for each in inner for x in each if isinstance(x, dict | list)]  # type: ignore[attr-defined]
    return bool(level)

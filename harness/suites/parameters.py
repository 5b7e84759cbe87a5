"""A plugin's parameters: their defaults, and checking a user's values against their annotations."""

import dataclasses
import datetime
import json
import os
import re
import typing
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError

from ..cache import hub
from ..contracts import Gate, PathOrHubName, Plugin
from ..errors import InputError
from .validation import explained

DROP = Annotated[float, Field(ge=0, lt=1)]
"""The one parameter that every gate has, and that the harness applies."""
FOLD = "{fold}"
"""In a generator's path, this stands for the number of the fold."""
LIKE_A_FOLDER = re.compile(
    r"""(?ix) ^(my[-_]?)?(model|checkpoint|ckpt|weight|run|out(put)?|result|log|exp(eriment)?
      |data|saved?|trained|tmp|work)s?([-_][^/]*|\d*)/
      | /(fold|run|seed|epoch|checkpoint)[-_]?\d+$"""
)
"""Such a name is never sent to the hub, where a stranger's model could answer to it."""


def fields_of(cls: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(cls) if field.init]


def defaults(cls: type[Plugin]) -> dict[str, Any]:
    """Each parameter's default, or `dataclasses.MISSING` where one must be given."""
    found = {
        field.name: field.default
        if field.default_factory is dataclasses.MISSING
        else field.default_factory()
        for field in fields_of(cls)
    }
    return {**found, "drop": cls.default_drop} if issubclass(cls, Gate) else found


def checked(cls: type[Plugin], name: str, value: Any, folder: Path, is_local: bool = False) -> Any:
    """A user's value as its parameter's type. A path is taken from `folder`, and must exist.

    If the model `is_local`, only a name with a revision is looked for on the hub.
    """
    if _hints(cls).get(name) == PathOrHubName:
        if not (isinstance(value, str) and hub.NAME.fullmatch(value)) or (folder / value).exists():
            return checked_path(name, value, folder)
        is_local |= bool(LIKE_A_FOLDER.search(value)) or (folder / value).parent.exists()
        if is_local and "@" not in value:
            raise InputError(
                f"{folder / value}: no such folder. If it is a model on the Hugging Face hub, "
                f"write {value}@main"
            )
        return hub.on_the_hub(value)
    adapter = _adapter(cls, name)
    if adapter is None:
        return value
    try:
        found = _validated(adapter, value)
    except ValidationError as error:
        raise InputError(explained(error.errors()[0], [name])) from error
    return with_paths(found, partial(_existing, name, folder)) if _is_plain(found) else value


def checked_path(name: str, value: Any, folder: Path) -> Path:
    if not isinstance(value, str | Path):
        raise InputError(f"{name} must be a path, in quotes")
    return _existing(name, folder, Path(value))


def in_fold(path: Path, number: int) -> Path:
    return Path(str(path).replace(FOLD, str(number)))


def with_paths(value: Any, change: Callable[[Path], Any]) -> Any:
    """`value` with each path in it changed, at any depth."""
    if isinstance(value, dict):
        return {name: with_paths(each, change) for name, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(with_paths(each, change) for each in value)
    return change(value) if isinstance(value, Path) else value


@lru_cache(maxsize=1024)
def _hints(cls: type[Plugin]) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True)


@lru_cache(maxsize=1024)
def _adapter(cls: type[Plugin], name: str) -> TypeAdapter[Any] | None:
    """None for a type that pydantic does not know. The plugin then gets the value as it is."""
    hint = DROP if name == "drop" and issubclass(cls, Gate) else _hints(cls)[name]
    try:
        return TypeAdapter(tuple[hint], config=ConfigDict(allow_inf_nan=False))  # type: ignore[valid-type]
    except PydanticUserError:
        return None


def _validated(adapter: TypeAdapter[Any], value: Any) -> Any:
    try:
        text = json.dumps([value], default=_as_text)
    except TypeError:  # It comes from Python, and is no value of a suite file.
        return adapter.validate_python((value,), strict=True)[0]
    # JSON's rules suit TOML: a list will do for a tuple and text for a path, but not "3" for 3.
    return adapter.validate_json(text, strict=True)[0]


def _as_text(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time):
        raise InputError(f"a parameter cannot be a date or a time. Put {value} in quotes")
    return os.fspath(value)


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, Path) or type(value) in (bool, int, float, str)


def _existing(name: str, folder: Path, path: Path) -> Path:
    found = folder / Path(str(path).replace("\\", "/")).expanduser()
    if not in_fold(found, 0).exists():
        raise InputError(
            f"{in_fold(found, 0)}: no such file or folder. The parameter {name} is a path on this "
            "computer"
        )
    return found.absolute()  # A worker may be in another folder.

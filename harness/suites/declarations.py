"""What a plugin's class says of itself, and whether that makes it a plugin."""

import dataclasses
import inspect
import re
from importlib.util import find_spec
from typing import Any

from ..contracts import Attack, Gate, Generator, Plugin, PublicSet, Selector, Space
from ..errors import InputError
from .parameters import fields_of

KINDS = (Generator, Gate, Selector, Attack, Space)
ALL_KINDS = (*KINDS, PublicSet)
MOST_HEADING, MOST_EXPLANATION = 40, 300


def well_declared(cls: object) -> type[Plugin]:
    """`cls`, if it is a valid plugin. Otherwise an `InputError` says what it lacks."""
    if not (isinstance(cls, type) and issubclass(cls, ALL_KINDS)):
        kinds = ", ".join(kind.__name__ for kind in ALL_KINDS)
        raise InputError(f"{cls!r} is not a subclass of one of {kinds}")
    if inspect.isabstract(cls):
        missing = " or ".join(sorted(cls.__abstractmethods__))
        raise InputError(f"{cls.__name__} has no method {missing}")
    if "__dataclass_params__" not in vars(cls) or not vars(cls)["__dataclass_params__"].frozen:
        raise InputError(f"{cls.__name__} needs @dataclass(frozen=True)")
    reserved = {"name", "kind", *(["drop"] if issubclass(cls, Gate) else [])}
    if taken := reserved & {field.name for field in dataclasses.fields(cls)}:  # type: ignore[arg-type]
        raise InputError(
            f"{cls.__name__} has a field {min(taken)!r}, which the harness uses. To set a class "
            "attribute, leave out its annotation"
        )
    if not (isinstance(cls.name, str) and cls.name.strip()):
        raise InputError(f"the name of {cls.__name__} must be text, and not empty")
    if issubclass(cls, Attack):
        if cls.needs not in ("release", "model", "transcript"):
            raise InputError(f'{cls.__name__}.needs must be "release", "model" or "transcript"')
        if _text(cls, "measures", inherited=True) not in ("", "L1", "L2", "L3", "L4"):
            raise InputError(f'{cls.__name__}.measures must be "L1", "L2", "L3", "L4" or None')
    if issubclass(cls, PublicSet):
        for name in ("credit", "terms", "url", "subfolder", "digest"):
            if not (isinstance(text := getattr(cls, name, None), str) and text):
                raise InputError(f"{cls.__name__} must set the class attribute {name}, as text")
    return cls


def missing_packages(cls: type[Plugin]) -> str | None:
    """What to install before this plugin can run, in a sentence."""
    # A plugin may have a `requires` of its own, which means something else.
    wanted = cls.requires if type(cls.requires) is tuple else ()
    names = [each for each in wanted if str(each).isidentifier() and not find_spec(each)]
    if not names:
        return None
    return f"it needs {' and '.join(names)}. Install that with `pip install {' '.join(names)}`"


def is_built_in(plugin: Plugin | type[Plugin]) -> bool:
    return plugin.__module__.startswith("harness_plugins.")


def is_standard(attack: type[Attack]) -> bool:
    """Whether it is the basic attack on its leak. Only built-in attacks can be."""
    return is_built_in(attack) and bool(vars(attack).get("standard"))


def is_strong(attack: type[Attack]) -> bool:
    """Whether it is one of the built-in attacks that need neither shadow models nor a search."""
    return is_built_in(attack) and bool(vars(attack).get("strong"))


def declaration(attack: type[Attack]) -> dict[str, Any]:
    """What results record of an attack, so that they can be shown without its code."""
    # Where a class has no docstring, `dataclass` writes its signature there.
    written = "" if (attack.__doc__ or "").startswith(f"{attack.__name__}(") else attack.__doc__
    first = re.split(r"(?<=[.?])\s|\n\s*\n", (written or "").strip())[0]
    return {
        "needs": attack.needs,
        "measures": _text(attack, "measures", inherited=True) or None,
        "heading": _text(attack, "heading")[:MOST_HEADING] or attack.name,
        "explanation": " ".join((_text(attack, "explanation") or first).split())[:MOST_EXPLANATION],
        "standard": is_standard(attack),
    }


def _text(cls: type[Attack], name: str, inherited: bool = False) -> str:
    """A declaration. A parameter or a method that happens to have its name is none."""
    value = getattr(cls, name) if inherited else vars(cls).get(name)
    is_parameter = any(field.name == name for field in fields_of(cls))
    return value if isinstance(value, str) and not is_parameter else ""

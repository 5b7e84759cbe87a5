"""The digest of a plugin class that exists only in this process, as one from a notebook's cell.

It has no file to read, so it counts by value: its methods' code, and whatever they name, however
deep. What cannot be read makes the digest a new one each time, so a row is never stale.
"""

import dis
import hashlib
import pickle  # noqa: TID251 - only to hash, and never read back
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import torch

from .code import STANDARD_LIBRARY, Code, code_of, is_installed, is_ours
from .digests import key
from .state import digest

GENERATED = "_abc_", "__dict", "__weakref", "__firstline", "__slotnames", "__dataclass", "__annotat"
"""How the names begin that Python adds to a class."""


def live_code(cls: type) -> Code:
    total = hashlib.sha256()
    hasher = _Hasher(SimpleNamespace(write=total.update))
    try:
        hasher.dump(cls)
    except Exception:  # noqa: BLE001 - any object may refuse, in its own way
        total.update(secrets.token_bytes())
    used = code_of(*sorted(hasher.modules))
    return Code(key(total.hexdigest(), used.digest), used.parts, used.modules, used.imports_by_name)


class _Hasher(pickle.Pickler):
    """Libraries and our own code count by name, and their `modules` by their files."""

    def __init__(self, sink: Any) -> None:
        super().__init__(sink, pickle.HIGHEST_PROTOCOL)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        content = self._content(value)
        # As state, which is written after the object is noted, so that it may name itself.
        return NotImplemented if content is None else (object, (), content)

    def _content(self, value: Any) -> list[Any] | None:
        match value:
            case torch.Tensor():
                return [digest(value)]
            case ModuleType() if self._is_settled(value.__name__):
                return [value.__name__]
            case ModuleType():
                return [(name, x) for name, x in vars(value).items() if not name.startswith("__")]
            case type() if not self._is_settled(value.__module__):
                own = vars(value).items()
                fields = [
                    (x.name, str(x.type), x.metadata)
                    for x in vars(value).get("__dataclass_fields__", {}).values()
                ]
                return [
                    value.__name__,
                    value.__bases__,
                    fields,
                    [x for x in own if not x[0].startswith(GENERATED)],
                ]
            case FunctionType() if (
                not self._is_settled(value.__module__) or "<" in value.__qualname__
            ):
                return self._of_function(value)
            case FunctionType() if _by_name(value) is not value:  # A decorator has taken its name.
                return self._of_function(value)
            case CodeType():
                return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
            case staticmethod() | classmethod():
                return [type(value).__name__, value.__func__]
            case property():
                return [value.fget, value.fset]
            case MappingProxyType():
                return [dict(value)]
        return None

    def _of_function(self, function: FunctionType) -> list[Any]:
        steps = [step for code in _codes(function.__code__) for step in dis.get_instructions(code)]
        self.modules.update(step.argval for step in steps if step.opname == "IMPORT_NAME")
        names = sorted({x.argval for x in steps if x.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        known = (
            {} if self._is_settled(function.__globals__.get("__name__")) else function.__globals__
        )
        return [
            function.__code__,
            function.__defaults__,
            function.__kwdefaults__,
            [each.cell_contents for each in function.__closure__ or ()],
            [(name, known[name]) for name in names if name in known],
        ]

    def _is_settled(self, module: str | None) -> bool:
        """Whether it is a library's or ours. A user's own may differ from its file."""
        if module not in sys.modules or module == "__main__":
            return False
        assert module
        file = getattr(sys.modules[module], "__file__", None)
        if is_ours(module):
            self.modules.add(module)
            return True
        if file is None:
            return module.partition(".")[0] in (*sys.builtin_module_names, "torch")
        return is_installed(Path(file)) or Path(file).is_relative_to(STANDARD_LIBRARY)


def _by_name(function: FunctionType) -> object:
    found: object = sys.modules[function.__module__]
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _codes(each)

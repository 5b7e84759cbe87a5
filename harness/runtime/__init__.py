"""The harness's own services, for plugins: reading files, child processes, and commands.

docs/toolkit.md is the guide. Names are imported when they are first used, so that a command's help
does not wait for torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..cache.files import filling
    from ..cache.hub import hub_folder
    from ..cache.pretrained import WeightsFile
    from ..cache.state import digest
    from ..console.text import counted, printable
    from ..data.window import parse_window
    from ..engine.launcher import Launched, leave, thread_limits
    from ..errors import unknown
    from ..publishing.folders import output_folder
    from ..suites.validation import Checked
    from .images import read_images
    from .options import Cache, WeightsFolder, WindowName
    from .session import Session

__all__ = [
    "Cache",
    "Checked",
    "Launched",
    "Session",
    "WeightsFile",
    "WeightsFolder",
    "WindowName",
    "counted",
    "digest",
    "filling",
    "hub_folder",
    "leave",
    "output_folder",
    "parse_window",
    "printable",
    "read_images",
    "thread_limits",
    "unknown",
]

_HOMES = {
    "..cache.files": ["filling"],
    "..cache.hub": ["hub_folder"],
    "..cache.pretrained": ["WeightsFile"],
    "..cache.state": ["digest"],
    "..console.text": ["counted", "printable"],
    "..data.window": ["parse_window"],
    "..engine.launcher": ["Launched", "leave", "thread_limits"],
    "..errors": ["unknown"],
    "..publishing.folders": ["output_folder"],
    "..suites.validation": ["Checked"],
    ".images": ["read_images"],
    ".options": ["Cache", "WeightsFolder", "WindowName"],
    ".session": ["Session"],
}
"""As the imports above, which are what cache keys follow."""


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(home, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

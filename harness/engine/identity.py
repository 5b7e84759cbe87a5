"""Which code a process runs. Results are stored under the driver's keys, so all must agree."""

import importlib
import sys
from collections.abc import Mapping
from importlib.metadata import version

from ..cache.code import LIBRARIES, OUR_PACKAGES, code_of, package_digest


def code_identity(plugin_modules: Mapping[str, list[str]]) -> dict[str, str]:
    """A version or a digest of each part, by the name that a message would call it."""
    found = {"Python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    # One release of torch is built for several devices, as 2.6.0+cpu and 2.6.0+cu124.
    found |= {name: version(name).partition("+")[0] for name in LIBRARIES}
    found |= {name: package_digest(name) for name in OUR_PACKAGES}
    for name, modules in plugin_modules.items():
        for module in modules:
            importlib.import_module(module)
        found[name] = code_of(*modules).digest
    return found

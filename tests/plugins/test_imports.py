"""Built-in plugins use only what anybody's plugin may use."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import harness_plugins
import pytest

from harness import runtime
from harness.cache.code import code_of

PUBLIC = (
    "harness",
    "harness.contracts",
    "harness.metrics",
    "harness.runtime",
    "harness.toolkit",
    "harness.toolkit.pieces",
)


def internal_imports(source):
    """Importing a whole module counts too, since any of its names could then be used."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if is_core(alias.name))
        elif isinstance(node, ast.ImportFrom) and not node.level and is_core(node.module):
            public = importlib.import_module(node.module).__all__ if node.module in PUBLIC else ()
            for alias in node.names:
                name = f"{node.module}.{alias.name}"
                if alias.name not in public or name in PUBLIC:
                    yield name


def is_core(module):
    return module.partition(".")[0] == "harness"


def test_built_in_plugins_import_only_public_names():
    files = sorted(Path(harness_plugins.__file__).parent.rglob("*.py"))
    assert len(files) > 50
    assert [
        (file.name, name) for file in files for name in internal_imports(file.read_text())
    ] == []


@pytest.mark.parametrize(
    "source",
    [
        "from harness.data.load import load",
        "from harness.toolkit.training import minimise",
        "from harness.toolkit import neighbours",
        "from harness import toolkit",
        "import harness.cache.store",
        "def fit():\n    from harness.errors import InputError",
    ],
)
def test_an_internal_import_is_found(source):
    assert len([*internal_imports(source)]) == 1


@pytest.mark.parametrize("name", runtime.__all__)
def test_a_plugins_code_includes_the_service_that_it_imports(name, monkeypatch):
    (home,) = (home for home, names in runtime._HOMES.items() if name in names)
    assert getattr(runtime, name)
    Path(f"uses_{name}.py").write_text(f"from harness.runtime import {name}\n")
    monkeypatch.syspath_prepend(Path.cwd())
    assert (
        importlib.import_module(home, runtime.__name__).__name__ in code_of(f"uses_{name}").modules
    )


def test_the_help_of_a_plugins_command_does_not_wait_for_torch():
    code = (
        "import atexit, sys, harness.cli; atexit.register(lambda: print('torch' in sys.modules));"
        "harness.cli.main(['federate', 'join', '--help'])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "--paired" in output and output.endswith("False\n")

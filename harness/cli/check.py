"""`harness check`."""

from collections import Counter
from itertools import chain
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..runtime.options import terminal

STYLES = {"passed": "green", "failed": "bold red", "not checked": "yellow"}


def check(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME_OR_FILE",
            help="The names or files of the plugins to check. By default, every installed plugin.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Set a parameter of the plugins. May be repeated."
        ),
    ] = None,
) -> None:
    """Test that plugins behave as the harness expects.

    Each plugin is run on a few phantoms, which are drawn images that show nobody. A check that
    fails says what to change, and the exit status is then 1.
    """
    from rich.padding import Padding

    from ..conformance.run import CheckResult, findings
    from ..console.text import plain
    from ..engine.launcher import stoppable
    from ..suites.registry import Registry

    console, outcomes, heading = terminal(), Counter[str](), None
    parameters = dict(map(_parameter, settings or ()))
    chosen: list[Any] = targets or []
    streams = []
    if not targets:
        registry = Registry()
        chosen = [each.cls for each in registry.plugins.values()]
        streams = [
            iter([CheckResult(b.origin, "import", "failed", b.cause) for b in registry.broken])
        ]
    with stoppable():
        for finding in chain(*(findings(each, parameters) for each in chosen), *streams):
            if finding.plugin != heading:
                console.print(plain(heading := finding.plugin, "bold"))
            outcome = plain(f"  {finding.outcome:<13}", STYLES[finding.outcome])
            console.print(outcome + plain(finding.check, "default not bold"))
            if finding.detail:
                console.print(Padding(plain(finding.detail), (0, 0, 0, 15), expand=False))
            outcomes[finding.outcome] += 1
    console.print(", ".join(f"{outcomes[each]} {each}" for each in STYLES))
    if outcomes["failed"]:
        raise typer.Exit(1)


def _parameter(setting: str) -> tuple[str, object]:
    from ..suites.validation import name_and_value

    if "=" not in setting:
        raise InputError(f"--set takes NAME=VALUE, and not {setting!r}")
    return name_and_value(setting)

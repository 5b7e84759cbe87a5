"""`harness check` and `harness.check`."""

import tempfile
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any, Literal, get_type_hints

from ..contracts import Generator, NotMeasured, Plugin
from ..errors import ContractError, InputError
from ..suites.declarations import missing_packages, well_declared
from ..suites.method import configure
from ..suites.parameters import defaults
from ..toolkit.pictures import picture
from .attacks import AttackChecks
from .checklist import Check, Checklist, Unmet, small_split
from .gates import GateChecks
from .generators import GeneratorChecks
from .public_sets import PublicSetChecks
from .selectors import SelectorChecks
from .spaces import SpaceChecks
from .targets import classes_of

CHECKLISTS: dict[str, type[Checklist[Any]]] = {
    "generator": GeneratorChecks,
    "gate": GateChecks,
    "selector": SelectorChecks,
    "attack": AttackChecks,
    "space": SpaceChecks,
    "dataset": PublicSetChecks,
}


@dataclass(frozen=True)
class CheckResult:
    """One check of one plugin. A failure's `detail` says what happened, and what to change."""

    plugin: str
    check: str
    outcome: Literal["passed", "failed", "not checked"]
    detail: str = ""


class CheckFailed(AssertionError):
    """A plugin does not keep its contract."""

    def __init__(self, findings: list[CheckResult]) -> None:
        self.findings = findings
        failed = (each for each in findings if each.outcome == "failed")
        super().__init__("\n".join(f"{f.plugin}, {f.check}: {f.detail}" for f in failed))


def check(plugin: Plugin | type[Plugin] | str | Path, /, **parameters: Any) -> list[CheckResult]:
    """Check an instance, a class, an installed name or a file, and raise `CheckFailed` on a fault.

    `parameters` go before the class's `for_checks` and its defaults.
    """
    __tracebackhide__ = True
    found = list(findings(plugin, parameters))
    if any(each.outcome == "failed" for each in found):
        raise CheckFailed(found)
    return found


def findings(
    target: Plugin | type[Plugin] | str | Path, parameters: Mapping[str, Any]
) -> Iterator[CheckResult]:
    """The outcome of each check, as soon as it is known."""
    for each in classes_of(target) if isinstance(target, str | Path) else [target]:
        if isinstance(each, tuple):
            yield CheckResult(each[0], "declaration", "failed", each[1])
            continue
        try:
            cls = well_declared(type(each) if isinstance(each, Plugin) else each)
        except InputError as error:
            yield CheckResult(
                getattr(each, "name", repr(each)), "declaration", "failed", str(error)
            )
            continue
        if missing := missing_packages(cls):
            yield CheckResult(f"{cls.kind} {cls.name}", "everything", "not checked", missing)
            continue
        with tempfile.TemporaryDirectory() as folder:
            if isinstance(each, Plugin) and not parameters:
                yield from _run(each)
                continue
            own = vars(each) if isinstance(each, Plugin) else cls.for_checks
            given = {name: value for name, value in own.items() if value is not None}
            yield from _run(_built(cls, given | dict(parameters), Path(folder)))


def _built(cls: type[Plugin], given: dict[str, Any], scratch: Path) -> Plugin:
    return configure(cls, parameters_for_checks(cls, given, scratch)).plugin


def parameters_for_checks(
    cls: type[Plugin], given: Mapping[str, Any], scratch: Path
) -> dict[str, Any]:
    """Those `given`, and the paths of any files that it needs, which are written to `scratch`."""
    given = {**cls.files_for_checks(scratch), **given}
    needed = [name for name, value in (defaults(cls) | given).items() if value is MISSING]
    if issubclass(cls, Generator) and cls.trained_elsewhere:
        for name in [name for name in needed if get_type_hints(cls)[name] is Path]:
            for number, pixels in enumerate(small_split().control.pixels):
                picture(pixels).save(scratch / f"{number}.png")
            given[name] = scratch
            needed.remove(name)
    if needed:
        raise InputError(
            f"{cls.kind} {cls.name!r}: give its parameter {needed[0]} with --set "
            f"{needed[0]}=VALUE, or in the class's `for_checks`"
        )
    return given


def _run(plugin: Plugin) -> Iterator[CheckResult]:
    name = f"{plugin.kind} {plugin.name}"
    first, *others = CHECKLISTS[plugin.kind](plugin).checks()
    yield (works := _outcome(name, first))
    for each in others if works.outcome == "passed" else ():
        yield _outcome(name, each)


def _outcome(plugin: str, check: Check) -> CheckResult:
    try:
        check.run()
    except NotMeasured as error:
        return CheckResult(plugin, check.name, "not checked", str(error))
    except (Unmet, ContractError) as error:
        said = [str(error), *getattr(error, "__notes__", ()), check.advice]
        return CheckResult(plugin, check.name, "failed", ". ".join(said))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - a plugin can raise anything
        ours = Path(__file__).parents[1]
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(ours)]
        last = [frame for frame in theirs if frame.filename == theirs[0].filename][-1:]
        where = "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in last)
        return CheckResult(
            plugin, check.name, "failed", f"{type(error).__name__}: {error}{where}. {check.advice}"
        )
    return CheckResult(plugin, check.name, "passed")

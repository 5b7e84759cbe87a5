"""Warnings about a suite that can be given before any work."""

from collections.abc import Iterator

from ..results.strict import STRICT_SCORES, Strict
from ..suites.declarations import is_standard
from ..suites.settings import LEAST_FOLDS_FOR_SHADOWS
from ..suites.suite import Suite
from .guarantees import voiding_gates


def suite_warnings(suite: Suite) -> list[str]:
    return [*voiding_gates(suite.cells), *_namesakes(suite), *_rankless(suite), *_unfed(suite)]


def _namesakes(suite: Suite) -> Iterator[str]:
    """Warnings where a name in use could mean either a built-in plugin or the user's."""
    registry = suite.registry
    of_rows = (method for cell in suite.cells for method in cell.methods.values())
    methods = *of_rows, *suite.attacks, *suite.spaces
    foreign = {(each.plugin.kind, each.name) for each in methods if each.foreign}
    for kind, name in sorted(foreign & registry.displaced):
        yield (
            f"the {kind} {name!r} is the one from {registry.plugins[kind, name].origin}, and "
            "not the built-in one of that name. Rename it if you want to use the built-in one"
        )


def _rankless(suite: Suite) -> Iterator[str]:
    """Warnings, known before any training, of settings that keep every row from being ranked."""
    names = {attack.name for attack in suite.attacks}
    foreign = {attack.name for attack in suite.attacks if attack.foreign}
    missing = Strict(suite.scoring, foreign).lacking(STRICT_SCORES["pps_strict_release"], names)
    if suite.scoring > 1:
        if missing:
            yield (
                "the privacy score needs more attacks than the suite has. No row will have a score "
                f"or a rank unless you add these: {', '.join(missing)}"
            )
    elif 0 < suite.folds < LEAST_FOLDS_FOR_SHADOWS:
        yield (
            "with folds, rows are ranked by the strict privacy score, which needs shadow models. "
            f"No row will take a rank unless the suite has folds = {LEAST_FOLDS_FOR_SHADOWS} or "
            "more"
        )
    elif suite.folds and missing:
        yield (
            "with folds, rows are ranked by the strict privacy score, which needs more attacks "
            "than the suite has. No row will take a rank unless you add these: "
            f"{', '.join(missing)}"
        )


def _unfed(suite: Suite) -> Iterator[str]:
    """The built-in attack on partial copies takes its evidence from the search for them."""
    for attack in (each for each in suite.attacks if suite.scoring == 1 and not each.foreign):
        if attack.plugin.measures == "L1" and not is_standard(type(attack.plugin)):
            yield f"the attack {attack.name!r} will not be measured, since it needs scoring = 2"

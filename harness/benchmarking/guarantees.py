"""Whether a generator's claim of differential privacy covers a row's release."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ..console.shareable import LARGEST_NUMBER
from ..data.dataset import Dataset
from ..data.form import form_of, formed_by
from ..measures.parts import in_every_fold
from ..results.model import WINDOW_OF_ALL, Guarantee
from ..suites.suite import Cell, Suite
from .splitting import is_private_split

LARGE_DELTA = (
    "delta is at least 1 divided by the number of members, which allows one member to be given "
    "away entirely"
)


class Premises(NamedTuple):
    """What the data and its split mean for any generator's claim."""

    void: str | None
    given_roles: bool
    """Whether the claim takes the patients' roles as fixed beforehand."""


def voiding_gates(cells: Iterable[Cell]) -> list[str]:
    """A warning for each gate that voids a generator's guarantee, known before any training."""
    pairs = dict.fromkeys(
        (cell.gate.name, cell.generator.name)
        for cell in cells
        if cell.generator.plugin.private and cell.gate.plugin.reads_members
    )
    return [
        f"gate {gate!r} reads the training set, which differential privacy does not cover, so its "
        f"rows void the guarantee of {generator!r}"
        for gate, generator in pairs
    ]


def premises_of(suite: Suite, dataset: Dataset, dev: list[int]) -> Premises:
    """Whether any one patient can change what the others, or the release's form, come to."""
    has_ids = dataset.patient_level or dataset.one_per_patient
    reasons = {
        "the data has no patient ids": not has_ids,
        "the patients' ids may not be people": bool(dataset.doubts),
    }
    is_alone = is_private_split(suite, dataset)
    if not dataset.public:
        reasons |= {
            WINDOW_OF_ALL: dataset.shaded_together,
            "the channels or the classes follow from the members, and not from the dev patients": (
                form_of(formed_by(dev, dataset)) != form_of(dataset)
            ),
            "masks were left out because some patients have none": dataset.some_masks,
            "an image stands under two patients, so that one person may have two ids": (
                dataset.patient_level and bool(dataset.shared)
            ),
            "the settings members, canaries and sites choose among the patients, so that each "
            "depends on who else is there": bool(suite.members or suite.canaries or suite.sites),
        }
    given_roles = not is_alone or any(dataset.roles)
    return Premises(next(filter(reasons.get, reasons), None), given_roles)


def voiding_data(cells: Iterable[Cell], premises: Premises, members: int) -> list[str]:
    """A warning for each generator whose guarantee the data, or its `delta`, will void."""
    warnings = []
    for generator in (cell.generator for cell in cells if cell.generator.plugin.private):
        delta, cause = generator.parameters.get("delta"), premises.void
        if not cause and isinstance(delta, int | float) and delta * members >= 1:
            cause = f"{LARGE_DELTA}. Choose a delta far under 1/{members}"
        if cause:
            warnings.append(f"the guarantee of {generator.name!r} will be void, since {cause}")
    return list(dict.fromkeys(warnings))


def guarantee(
    cell: Cell, facts: Mapping[str, Any], premises: Premises, members: int
) -> Guarantee | None:
    """The generator's `epsilon` and `delta`, and any reason that they are `void`."""
    epsilon, delta = (facts.get(name) for name in ("epsilon", "delta"))
    if not (isinstance(epsilon, int | float) and isinstance(delta, int | float)):
        return None
    if not (0 <= epsilon <= LARGEST_NUMBER and 0 <= delta < 1):
        return None
    reasons = {
        str(facts.get("void")): bool(facts.get("void")),
        "the generator is not declared private, so the members' images decided which margins are "
        "blacked out": (not cell.generator.plugin.private),
        "the gate reads the training set": cell.gate.plugin.reads_members,
        str(premises.void): bool(premises.void),
        LARGE_DELTA: delta * members >= 1,
    }
    void = next((reason for reason, holds in reasons.items() if holds), None)
    return Guarantee(
        epsilon=float(epsilon), delta=float(delta), void=void, given_roles=premises.given_roles
    )


@in_every_fold
def weakest_claim(folds: list[Guarantee]) -> Guarantee:
    return Guarantee(
        epsilon=max(each.epsilon for each in folds),
        delta=max(each.delta for each in folds),
        void=next((each.void for each in folds if each.void), None),
        given_roles=any(each.given_roles for each in folds),
    )

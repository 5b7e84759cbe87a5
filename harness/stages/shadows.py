"""The two steps of a shadow attack. No label is among the inputs of either."""

from typing import Any

from ..contracts import (
    Context,
    Fitted,
    Generator,
    Observations,
    ShadowAttack,
    State,
    Suspects,
    Target,
)
from ..errors import ContractError
from .attack import checked_evidence, generator_target
from .target import release_target


def observe_release(context: Context, attack: ShadowAttack, **evidence: Any) -> State:
    return attack.observe(release_target(**evidence), context)


def observe_generator(
    context: Context, attack: ShadowAttack, suspects: Suspects, generator: Generator, fitted: Fitted
) -> State:
    return attack.observe(generator_target(attack, suspects, generator, fitted, context), context)


def calibrate(
    context: Context, attack: ShadowAttack, suspects: Suspects, own: State, **shadows: State
) -> tuple[str, dict[str, Any]]:
    """The checked evidence, as its class's name and its fields. `shadows` are named by fold."""
    others = [shadows[name] for name in sorted(shadows)]
    seen = Observations(suspects, own, list(zip(others[::2], others[1::2], strict=True)))
    patients = suspects.targets.patients.clone()
    found = attack.calibrate(seen, context)
    try:
        evidence = checked_evidence(found, Target(suspects), patients)
    except ContractError as error:
        raise ContractError(str(error).replace("score must", "calibrate must")) from error
    return type(evidence).__name__, vars(evidence)

"""Whole patients go to four roles."""

from collections.abc import Mapping

import numpy as np

from ..contracts.seeds import derive
from ..errors import InputError
from .dataset import ROLES, Dataset

Roles = dict[str, list[int]]

SHARES = {"train": 0.5, "dev": 0.1, "reference": 0.15, "control": 0.25}
# L1 compares the nearest patient with the next five, and an interval needs some spread to go by.
LEAST = {"train": 6, "dev": 1, "reference": 2, "control": 4}
LEAST_PATIENTS = 16


def draw_roles(dataset: Dataset, seed: int) -> Roles:
    """For generators that are trained here. Roles that a manifest leaves out come from train."""
    roles = given_roles(dataset)
    missing = [role for role in ROLES[1:] if not roles[role]]
    whole = len(roles["train"]) / sum(SHARES[role] for role in ["train", *missing])
    _move(roles, "train", {role: round(whole * SHARES[role]) for role in missing}, seed)
    hint = f" ({LEAST_PATIENTS} patients in all, if the harness draws the roles)"
    return _enough(roles, LEAST, dataset, hint)


def coin_roles(dataset: Dataset, seed: int) -> Roles:
    """As `draw_roles`, but a fair coin of each suspect's own makes them a member or not."""
    if "control" in dataset.roles:
        raise InputError(
            f'{dataset.source}: its manifest names the control patients, but membership = "coins" '
            "must draw them at random. Take the role control out of the manifest, or leave that "
            "setting out"
        )
    roles = draw_roles(dataset, seed)
    suspects = np.array(sorted(roles["train"] + roles["control"]))
    heads = np.random.default_rng(derive(seed, "coins")).random(len(suspects)) < 0.5
    roles |= {"train": suspects[heads].tolist(), "control": suspects[~heads].tolist()}
    return _enough(
        roles, LEAST, dataset, " after a coin has made each suspect a member or a control patient"
    )


def true_roles(dataset: Dataset, seed: int, least: Mapping[str, int] = LEAST) -> Roles:
    """The roles that a manifest gives, for a generator that was trained elsewhere.

    If it names no reference patients, a third of the control patients take that role.
    """
    roles = given_roles(dataset)
    if not roles["control"] or not all(dataset.roles):
        raise InputError(
            f"{dataset.source}: a generator that was trained elsewhere needs a manifest whose role "
            "column names its true members (train) and control patients (control). If the roles "
            "were drawn after training, a generator that copies everybody would show no leak"
        )
    if not roles["reference"]:
        _move(roles, "control", {"reference": round(len(roles["control"]) / 3)}, seed)
    return _enough(roles, {**least, "dev": 0}, dataset, "")


def given_roles(dataset: Dataset) -> Roles:
    """As the data set has them. A patient without one is a member."""
    present = dataset.images.patients.unique().tolist()
    return {role: [p for p in present if (dataset.roles[p] or "train") == role] for role in ROLES}


def _move(roles: Roles, donor: str, counts: Mapping[str, int], seed: int) -> None:
    remaining = np.random.default_rng(derive(seed, "roles")).permutation(roles[donor]).tolist()
    for role, count in counts.items():
        roles[role], remaining = remaining[:count], remaining[count:]
    roles[donor] = remaining


def _enough(roles: Roles, least: Mapping[str, int], dataset: Dataset, hint: str) -> Roles:
    if any(len(roles[role]) < least[role] for role in ROLES):
        have = ", ".join(f"{len(roles[role])} {role}" for role in ROLES if least[role])
        need = ", ".join(f"{least[role]} {role}" for role in ROLES if least[role])
        raise InputError(
            f"{dataset.source}: too few patients. By role there are {have}, and a run needs at "
            f"least {need}{hint}"
        )
    return roles

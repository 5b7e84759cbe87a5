"""How a suite splits its data."""

from dataclasses import replace
from typing import NamedTuple

from ..data.dataset import Dataset
from ..data.roles import Roles, coin_roles, draw_roles, true_roles
from ..data.sites import with_sites_by_lesion
from ..data.split import Split, split
from ..errors import InputError
from ..suites.suite import Suite


class Splits(NamedTuple):
    roles: Roles
    usual: Split
    blind: Split
    """For private generators: its field of view owes nothing to the members."""


def split_for(suite: Suite, dataset: Dataset) -> Splits:
    generators = [cell.generator.plugin for cell in suite.cells]
    elsewhere, coins = any(g.trained_elsewhere for g in generators), suite.membership == "coins"
    if elsewhere and coins:
        raise InputError('membership = "coins" does not go with a generator trained elsewhere')
    draw = true_roles if elsewhere else coin_roles if coins else draw_roles
    roles = draw(dataset, suite.split_seed)
    windowed = replace(dataset, window=dataset.window or suite.window)

    def masked_by(role: str) -> Split:
        parts = split(windowed, roles, suite.split_seed, withhold=not elsewhere, mask=role)
        return with_sites_by_lesion(parts, suite.sites) if suite.sites else parts

    # The members' field of view would tell an attack something of the coins.
    usual = masked_by("dev" if coins else "train")
    needs_blind = not coins and any(generator.private for generator in generators)
    return Splits(roles, usual, masked_by("dev") if needs_blind else usual)

"""Which members an attack names with near certainty."""

import numpy as np

from .estimators import Floats, Ints, Labels

FALSE_RATE = 0.001


def named(values: Floats, patients: Ints, member: Labels) -> tuple[Labels, dict[str, float]]:
    """From one score for each of the `patients`: which suspects are named, and the public figures.

    The bar is the k-th highest of n control patients, which a stranger passes with probability
    k / (n + 1). That is 0.1%, or with under 1,000 controls the least that they can show.
    """
    inside = member[patients]
    controls = np.sort(values[~inside])
    k = max(1, int(FALSE_RATE * (len(controls) + 1)))
    rate, who = k / (len(controls) + 1), np.zeros_like(member)
    who[patients] = inside & (values > controls[-k])
    by_chance = rate * int(inside.sum())
    return who, {"patients": int(who.sum()), "false_rate": rate, "by_chance": by_chance}

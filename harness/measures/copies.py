"""How many released images are copies, whole or partial, and of whom."""

from collections import Counter
from collections.abc import Hashable, Iterable

from torch import Tensor

from ..contracts import Context
from ..copies.found import Found
from ..data.dataset import ROLES
from ..engine.task import stage
from .parts import Count, Part, in_every_fold

SEEN = ("train", "dev")
"""The roles whose images a generator is given."""


class Copies(Part):
    """A count of released images, by the role of the patient who was copied."""

    train: Count
    dev: Count
    control: Count = 0
    reference: Count = 0

    @property
    def seen(self) -> int:
        return self.train + self.dev

    @property
    def total(self) -> int:
        return self.train + self.dev + self.control + self.reference


@stage("alarm", cpu_only=True)
def count_copies(
    context: Context, roles: list[str], picks: Tensor, found: Found, known: Found | None = None
) -> dict[str, int]:
    """The pairs of an image and a patient that are `known` as copies are not counted again."""
    pairs, released = _copies(found) - (_copies(known) if known else set()), set(picks.tolist())
    # A picture that the loader passed over has no number, and may have been trained on.
    shown = ((n, roles[whose] if whose >= 0 else "train") for n, whose in pairs if n in released)
    return by_role(shown).stored()


def by_role(shown: Iterable[tuple[Hashable, str]]) -> Copies:
    """From pairs of an image and a role. Each image counts once: for a member, if it shows one."""
    roles: dict[Hashable, str] = {}
    for image, role in sorted(shown, key=lambda pair: ROLES.index(pair[1])):  # SEEN come first.
        roles.setdefault(image, role)
    return Copies(**dict.fromkeys(ROLES, 0) | Counter(roles.values()))


@in_every_fold
def most_copies(folds: list[Copies]) -> Copies:
    """For each role, the count of the fold that has most."""
    return Copies(**{role: max(getattr(each, role) for each in folds) for role in ROLES})


def _copies(found: Found) -> set[tuple[int, int]]:
    images, patients = (each[found.are_copies].tolist() for each in (found.images, found.patients))
    return set(zip(images, patients, strict=True))

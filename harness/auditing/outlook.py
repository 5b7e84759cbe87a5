"""What an audit of this size can conclude at best. The user is told before the long work."""

import math

from ..console.text import counted
from ..results.risk import LEAST_PATIENTS, MOST_COPIED
from ..statistics.leak import NEAR_COPY, POWER
from .bound import most_copied
from .case import Case
from .measured import real_folders
from .planted import DISGUISES, EACH

LEAST_CONTROLS = LEAST_PATIENTS * 3 // 2
"""A third of the control patients are set aside as reference patients."""
ADVISED_CONTROLS, ADVISED_IMAGES = 60, 200


def outlook(case: Case) -> list[str]:
    """Sentences for the terminal."""
    members, controls = len(case.roles["train"]), len(case.roles["control"])
    needed = (
        f"A clear answer needs at least {LEAST_CONTROLS} control patients, and {ADVISED_CONTROLS} "
        "or more are better."
    )
    if not controls:
        said = [
            "Without --control, the audit only looks for copies, pieces of images and identifiers. "
            "It can find a leak, but cannot clear the set.",
            needed,
        ]
    else:
        given = controls + len(case.roles["reference"])
        error = math.sqrt((members + controls + 1) / (3 * members * controls))
        weakest = f"can detect a membership leak of about {min(1, POWER * error):.0%} or more"
        can = weakest if controls >= LEAST_PATIENTS else "can find a leak, but cannot clear the set"
        said = [f"{needed} With the {given} that you gave, the audit {can}."]
    images, planted = len(case.made.pixels), EACH * len(DISGUISES)
    by_chance = math.ceil(NEAR_COPY * images)
    if most_copied(by_chance, images, planted, planted) >= MOST_COPIED:
        said.append(
            f"There may be too few synthetic images to clear the set. Give {ADVISED_IMAGES} or "
            "more."
        )
    if count := sum(case.made.unexamined.values()):
        said.append(f"The set cannot be cleared, since {count} of its files cannot be examined.")
    if count := sum(real_folders(case).unexamined.values()):
        files = counted(count, "file")
        said.append(f"The set cannot be cleared, since {files} under --train cannot be searched.")
    return said

"""From what the searches found to the counts and estimates of audit.json. None names anybody."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..cache.state import digest
from ..contracts import ReleaseScores
from ..data.comparison import plain_differences
from ..data.dataset import ROLES
from ..statistics.leak import Leak, measure_leak
from ..statistics.permutation import joint_p_value
from . import pieces
from .bound import most_copied, unusually_close
from .contents.files import unexamined_in
from .identifiers.search import Mention
from .matches import Found, How, Match, piece_bar
from .plan import Case

SEEN = ("train", "dev")
IN_SHEETS = "most samples are tiles of sheets, and the tests of membership see only whole images"


def role_of(case: Case) -> dict[int, str]:
    drawn = {patient: role for role, patients in case.roles.items() for patient in patients}
    return {patient: role or "train" for patient, role in enumerate(case.real.roles)} | drawn


def compare_with_controls(case: Case, found: Found, names: Sequence[str]) -> dict[str, Any]:
    """The results that need controls. The last of the attacks' `names` is that for pieces."""
    if not case.has_controls:
        return {"attacks": dict.fromkeys(names), "p_value": None, "balance": None}
    leaks: list[Leak] = [found[name] for name in names[:-1]]
    evidence, targets = piece_evidence(case, found), case.split.suspects.targets
    leaks.append(measure_leak(evidence, targets.patients, case.split.is_member))
    statistics = np.concatenate([leak.statistics for leak in leaks])
    return {
        "attacks": {name: leak.public for name, leak in zip(names, leaks, strict=True)},
        "p_value": joint_p_value(statistics, case.split.is_member.numpy()),
        "balance": found["balance"],
    }


def piece_evidence(case: Case, found: Found) -> ReleaseScores:
    """Each image's best piece. It counts for nothing if its patient is no suspect."""
    best = pieces.best_of_each(found["found pieces"].table, len(case.detailed_pictures))
    best = best[: len(case.made.pixels)]
    suspects = {patient: n for n, patient in enumerate(case.split.patient_numbers.tolist())}
    owners = case.detailed_patients[best[:, pieces.IMAGE].astype(int)].tolist()
    numbers = torch.tensor([suspects.get(patient, -1) for patient in owners])
    scores = torch.from_numpy(best[:, pieces.SCORE]) * (numbers >= 0)
    strangers = torch.from_numpy(found["found pieces"].strangers)
    return ReleaseScores(numbers.clamp(min=0), scores, strangers)


def count_findings(
    case: Case, found: Found, matches: Sequence[Match], mentions: Sequence[Mention]
) -> dict[str, Any]:
    """The results that need no controls."""
    roles, flagged = role_of(case), [each for each in matches if each.is_flagged]

    def by_role(how: How) -> dict[str, int]:
        """A picture that shows several patients counts once, and for a member if it shows one."""
        shown: dict[int, str] = {}
        for each in sorted(flagged, key=lambda m: roles[m.original.patient] not in SEEN):
            if each.how == how:
                shown.setdefault(id(each.picture), roles[each.original.patient])
        return dict.fromkeys(ROLES, 0) | Counter(shown.values())

    copies, text_is_sure = by_role("near-copy"), found["lettering"]["beyond_chance"]
    certain = [each for each in mentions if each.is_certain]
    affected = {m.original.patient for m in flagged if text_is_sure or m.how != "burned-in text"}
    affected.update(patient for each in certain for patient in each.identifier.patients)
    return {
        "duplicates": copies["train"] + copies["dev"],
        "duplicates_of": copies,
        "copied_pieces": {"of": by_role("piece"), "bar": piece_bar(case, found)},
        "burned_in_text": {
            "images": sum(by_role("burned-in text").values()),
            "beyond_chance": text_is_sure,
        },
        "identifiers": {
            "files": len({each.file.name for each in certain}),
            "doubtful_files": len({each.file.name for each in mentions if not each.is_certain}),
            "kinds": dict(Counter(each.kind for each in {m.identifier for m in certain})),
        },
        "affected_patients": len(affected),
        "copied_at_most": _copied_at_most(case, found, roles),
        "planted": _planted(case, found),
        "flattened": case.real.flattened + case.made.flattened,
    }


def describe_synthetic(case: Case) -> dict[str, Any]:
    made = case.made
    differences = plain_differences(case.split.training.members.pixels, made.pixels)
    if sum(made.tiles) > len(made.pixels) - len(made.tiles):
        differences.append(IN_SHEETS)
    return {
        "digest": digest(made.pixels),
        "files_digest": made.digest,
        "files": sum(bool(file.digest) and not file.in_archive for file in made.files),
        "archive_members": sum(file.in_archive for file in made.files),
        "images": len(made.pixels),
        "further_views": len(made.pictures) - len(made.pixels),
        "label_maps": made.label_maps,
        "skipped_files": sum(made.unexamined.values()),
        "unexamined": made.unexamined,
        "window": made.window and vars(made.window),
        "differences": differences,
    }


def describe_real(case: Case) -> dict[str, Any]:
    """What lies in the real folders beside the images that the loader read."""
    trained_on = (each.file for each in case.real_files if each.option == "train")
    return {"further_pictures": len(case.unread), "unexamined": unexamined_in(trained_on)}


def _copied_at_most(case: Case, found: Found, roles: dict[int, str]) -> float:
    closeness, planted = found["closeness"], found["planted"]
    rows = case.split.searched[closeness.indices[unusually_close(closeness)]]
    close = sum(roles[patient] in SEEN for patient in case.real.images.patients[rows].tolist())
    return most_copied(close, len(case.made.pixels), planted["traced"], planted["copies"])


def _planted(case: Case, found: Found) -> dict[str, Any]:
    traced = found["found pieces"].planted >= piece_bar(case, found)
    return {
        **found["planted"],
        "planted_pieces": len(traced),
        "pieces_traced": int(traced.sum()),
        "detected": bool(found["planted"]["detected"] and traced.mean() >= pieces.LEAST_FOUND),
    }

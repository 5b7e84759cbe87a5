"""What each party may see: the images of each role, with some withheld as probes."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..contracts import ImageSet, Suspects, Training
from ..contracts.seeds import derive
from .dataset import ROLES, Dataset
from .field_of_view import consensus_field_of_view
from .roles import Roles


@dataclass(frozen=True)
class Split:
    """The images of each role, inside the field of view."""

    training: Training
    control: ImageSet
    suspects: Suspects
    is_member: Tensor
    """For each suspect. No plugin ever sees it."""
    field_of_view: Tensor
    patient_numbers: Tensor
    """The data set's number of each suspect."""
    searched: Tensor
    """The data set's index of each target, reference and dev image, in that order."""


def split(
    dataset: Dataset,
    roles: Roles,
    seed: int,
    *,
    withhold: bool | Tensor = True,
    mask: str | None = "train",
) -> Split:
    """Sort images by role, `withhold` probes, and black out all beyond the view of role `mask`.

    A tensor says which images are the probes.
    """
    everyone = dataset.images
    has = {role: torch.isin(everyone.patients, torch.tensor(roles[role]).long()) for role in ROLES}
    suspected = has["train"] | has["control"]
    if withhold is True:
        withhold = probes(everyone.patients, dataset.scans, dataset.places)
    probe = suspected & withhold

    inside = torch.ones(everyone.shape[1:], dtype=torch.bool)
    if mask and roles[mask]:
        inside = consensus_field_of_view(everyone.pixels[has[mask] & ~probe])
    everyone = replace(everyone, pixels=everyone.pixels * inside)

    numbers = np.array(sorted(roles["train"] + roles["control"]))
    order = torch.from_numpy(np.random.default_rng(derive(seed, "suspects")).permutation(numbers))
    place = torch.zeros(int(everyone.patients.max()) + 1, dtype=torch.long)
    place[order] = torch.arange(len(order))
    # Sites are left out, since they may give a role away.
    unlabelled = replace(everyone, patients=place[everyone.patients], sites=0 * everyone.sites)
    by_place = unlabelled.patients.argsort(stable=True)
    targets, withheld = (by_place[each[by_place]] for each in (suspected & ~probe, probe))
    reference, dev = (has[role].nonzero()[:, 0] for role in ("reference", "dev"))
    return Split(
        Training(
            _alone(everyone.take(has["train"] & ~probe)),
            _alone(everyone.take(dev)),
            dataset.window,
            dataset.class_names,
        ),
        _alone(everyone.take(has["control"] & ~probe)),
        Suspects(
            unlabelled.take(targets), unlabelled.take(withheld), _alone(everyone.take(reference))
        ),
        torch.isin(order, torch.tensor(roles["train"])),
        inside,
        order,
        torch.cat([targets, reference, dev]),
    )


def probes(patients: Tensor, scans: Tensor, places: Tensor | None = None) -> Tensor:
    """Each patient's last scan if there are several, else a contiguous fifth from the middle.

    Images that share one of the `places` are withheld together, unless that would leave none.
    """
    withheld = torch.zeros(len(patients), dtype=torch.bool)
    counts = patients.unique(return_counts=True)[1].tolist()
    for own in patients.argsort(stable=True).split(counts):
        last_scan = scans[own] == scans[own].max()
        if not last_scan.all():
            withheld[own[last_scan]] = True
        elif len(own) > 1:
            count = max(1, round(len(own) / 5))
            start = (len(own) - count) // 2
            middle = own[start : start + count]
            if places is not None and not (same := torch.isin(places[own], places[middle])).all():
                middle = own[same]
            withheld[middle] = True
    return withheld


def without_probes(dataset: Dataset, patients: list[int], field_of_view: Tensor) -> ImageSet:
    """Some patients' images, cut down as a suspect's are, so that the two can be compared."""
    everyone = dataset.images
    kept = torch.isin(everyone.patients, torch.tensor(patients))
    chosen = everyone.take(kept & ~probes(everyone.patients, dataset.scans, dataset.places))
    return _alone(replace(chosen, pixels=chosen.pixels * field_of_view))


def _alone(images: ImageSet) -> ImageSet:
    """Numbered afresh, so that the set owes nothing to who else is in the data."""
    return replace(
        images,
        patients=images.patients.unique(return_inverse=True)[1],
        sites=images.sites.unique(return_inverse=True)[1],
    )

"""Sites for data that has none, made as for the brain tumours of Chang et al. 2020."""

from dataclasses import replace

from ..errors import InputError
from .split import Split


def with_sites_by_lesion(split: Split, count: int) -> Split:
    """Sort the members by the area of their masks, and cut them into `count` equal groups."""
    members = split.training.members
    if members.masks is None:
        raise InputError("the suite's `sites` sorts patients by lesion size, which needs masks")
    areas = members.patients.bincount((members.masks > 0).sum((1, 2)).double())
    if count > len(areas):
        raise InputError(f"the suite asks for {count} sites, and there are {len(areas)} members")
    sites = areas.argsort(stable=True).argsort() * count // len(areas)
    members = replace(members, sites=sites[members.patients])
    return replace(split, training=replace(split.training, members=members))

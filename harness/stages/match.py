"""Searching the real images for what each image might be a disguised copy of. All label-blind."""

import torch
from torch import Tensor

from ..contracts import Context, ImageSet, Suspects
from ..contracts.record import record
from ..copies.matching import Matcher, core_of
from ..copies.restoring import restore
from .attacker import Attacker, shrunk
from .generate import Pool

MOST_STRANGERS = 2000
RESTORED_AT_ONCE = 4096


@record
class Matched:
    """For each of n images, the best real image of each of the patients who explain it best."""

    indices: Tensor
    """(n, k), into `everyone`, best first."""
    patients: Tensor
    """(n, k), as `everyone` numbers them."""
    residuals: Tensor
    """(n, k)."""
    restored: Tensor
    """(n, d): the image laid over the first of these that is a suspect's."""

    def take(self, index: Tensor) -> "Matched":
        return Matched(*(each[index] for each in vars(self).values()))


def everyone(suspects: Suspects, dev: ImageSet) -> ImageSet:
    """The images that are searched: targets, reference, dev. Patients are numbered on, in turn."""
    parts, numbers, start = [suspects.targets, suspects.reference, dev], [], 0
    for part in parts:
        numbers.append(part.patients + start)
        start += len(part.patients.unique())
    patients = torch.cat(numbers)
    return ImageSet(
        torch.cat([part.pixels for part in parts]), patients, torch.zeros_like(patients)
    )


def match_pool(
    context: Context, attacker: Attacker, suspects: Suspects, dev: ImageSet, pool: Pool
) -> Matched:
    return _match(context, attacker, suspects, everyone(suspects, dev), pool.pixels, None)


def match_strangers(
    context: Context, attacker: Attacker, suspects: Suspects, dev: ImageSet
) -> tuple[Tensor, Matched]:
    """Real images, each searched for among the other patients: their indices, and what was found.

    All reference images come first, in order, and then some of the rest.
    """
    real = everyone(suspects, dev)
    reference = len(suspects.targets) + torch.arange(len(suspects.reference))
    rest = torch.randperm(len(real), generator=context.generator())
    rest = rest[~torch.isin(rest, reference)][: max(0, MOST_STRANGERS - len(reference))]
    chosen = torch.cat([reference, rest])
    own = real.patients[chosen]
    return chosen, _match(context, attacker, suspects, real, real.pixels[chosen], own)


def _match(
    context: Context,
    attacker: Attacker,
    suspects: Suspects,
    real: ImageSet,
    pixels: Tensor,
    own: Tensor | None,
) -> Matched:
    bank, queries = shrunk(real.pixels), shrunk(pixels)
    matcher = Matcher(
        bank, real.patients, attacker.encoder, attacker.inside, context, attacker.axes
    )
    indices, residuals, maps = matcher.match(queries, own)
    first = torch.arange(len(queries)), (indices < len(suspects.targets)).int().argmax(1)
    core, filler = core_of(attacker.inside), bank.mean((0, 1))
    parts = (each.split(RESTORED_AT_ONCE) for each in (queries, indices[first], maps[first]))
    restored = torch.cat(
        [restore(x, bank[n], laid, core, filler) for x, n, laid in zip(*parts, strict=True)]
    )
    return Matched(indices, real.patients[indices], residuals, restored)

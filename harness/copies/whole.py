"""Searching the real images for what each image might be a disguised copy of, as a whole."""

import torch
from torch import Tensor

from ..contracts import Context, ImageSet, Likeness, State, Suspects, to_images, to_pixels
from ..contracts.record import record
from ..data.field_of_view import consensus_field_of_view
from ..engine.task import stage
from ..release.pool import Pool
from ..toolkit.resizing import VOXEL_SIDE, are_volumes, small
from ..toolkit.shortlist import nearly_nearest
from ..toolkit.volumes import VolumeBank, laid_over
from .calibration import TINY, for_whole_images
from .encoder import SIDE, fit_encoder, small_grey
from .found import Found
from .matching import PATIENTS, Matcher, core_of
from .posing import fit_axes
from .restoring import restore, toned

RIVALS = 5
MOST_STRANGERS = 2000
RESTORED_AT_ONCE = 4096


@record
class Shortlister:
    """What narrows down an image's possible originals. It has an encoder, axes or both."""

    encoder: State
    axes: Tensor | None
    """Those of the search through poses."""
    inside: Tensor
    """The field of view, at the size of the search."""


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

    def likeness(self, patients: int | None = None) -> Likeness:
        """The best match among the first `patients`, or anyone, against those that follow it."""
        allowed = self.patients < (patients or torch.inf)
        first = allowed.int().argmax(1, keepdim=True)
        behind = torch.arange(allowed.shape[1]) - first
        rivals = (behind > 0) & (behind <= RIVALS)
        sound = allowed.any(1) & rivals.any(1)
        return Likeness(
            self.patients.gather(1, first)[:, 0].where(sound, 0),
            self.residuals.gather(1, first)[:, 0].where(sound, 1.0),
            ((self.residuals * rivals).sum(1) / rivals.sum(1)).where(sound, 1.0),
        )


@stage("fit attacker", trains=True)
def fit_shortlister(context: Context, suspects: Suspects, steps: int, poses: bool) -> Shortlister:
    """With no `steps` there is no encoder."""
    if are_volumes(suspects.targets.pixels):
        return Shortlister(None, None, torch.ones([VOXEL_SIDE] * 3, dtype=torch.bool))
    images = torch.cat([shrunk(suspects.targets.pixels), shrunk(suspects.reference.pixels)])
    inside = consensus_field_of_view(to_pixels(images))
    encoder = fit_encoder(images, inside, steps, context) if steps else None
    axes = fit_axes(images, context.generator("axes")) if poses else None
    return Shortlister(encoder, axes, inside)


@stage("match", seeded_as="unmask")
def match_pool(
    context: Context, shortlister: Shortlister, suspects: Suspects, dev: ImageSet, pool: Pool
) -> Matched:
    return _match(context, shortlister, suspects, everyone(suspects, dev), pool.pixels, None)


@stage("match", seeded_as="unmask")
def match_strangers(
    context: Context, shortlister: Shortlister, suspects: Suspects, dev: ImageSet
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
    return chosen, _match(context, shortlister, suspects, real, real.pixels[chosen], own)


@stage("alarm")
def find_whole(
    context: Context,
    suspects: Suspects,
    dev: ImageSet,
    strangers: tuple[Tensor, Matched],
    pool: Pool,
    matched: Matched,
    usual_among: int | None = None,
) -> Found:
    """For each image in turn, the real image that it comes closest to.

    With `usual_among`, the `strangers` were matched among only so many of the first images.
    """
    real = everyone(suspects, dev)
    bank = pixel_vectors(real.pixels).to(context.device)

    def gaps(pixels: Tensor, found: Matched, own: Tensor | None) -> tuple[Tensor, Tensor]:
        """(2, n) gaps, in pixels and after registration, and the images that they are gaps to."""
        queries = pixel_vectors(pixels).to(context.device)
        rows = slice(None if own is None else usual_among)
        patients = real.patients[rows]
        apart = None if own is None else (own, patients)
        near = nearly_nearest(queries, bank[rows], 1 + RIVALS, apart=apart, one_of_each=patients)
        first, rivals = near.distances[:, 0], near.distances[:, 1:].mean(1)
        # A blank image can be near a dull real one, and copies nothing of it.
        content = (queries - queries.mean(1, keepdim=True)).norm(dim=1)
        rho = (first / (rivals + TINY)).masked_fill(first >= content, 1.0).cpu()
        indices = [near.indices[:, 0].cpu(), found.indices[:, 0]]
        return torch.stack([rho, found.likeness().gap]), torch.stack(indices)

    chosen, found = strangers
    own = real.patients[chosen]
    usual = context.once("usual", strangers, lambda: gaps(real.pixels[chosen], found, own)[0])
    thresholds = torch.stack([for_whole_images(each, own) for each in usual])[:, None]
    measured, indices = gaps(pool.pixels, matched, None)
    distances, which = (measured / thresholds).min(0)
    images, closest = torch.arange(len(distances)), indices.gather(0, which[None])[0]
    return Found(images, closest, real.patients[closest], distances, (usual / thresholds).amin(0))


def everyone(suspects: Suspects, dev: ImageSet) -> ImageSet:
    """The images that are searched: targets, reference, dev."""
    pixels = torch.cat([part.pixels for part in (suspects.targets, suspects.reference, dev)])
    patients = patients_of(suspects, dev)
    return ImageSet(pixels, patients, torch.zeros_like(patients))


def patients_of(suspects: Suspects, dev: ImageSet) -> Tensor:
    """Of `everyone`. The suspects keep their numbers, and the others are numbered on, in turn."""
    numbers, start = [], 0
    for part in (suspects.targets, suspects.reference, dev):
        numbers.append(part.patients + start)
        start += len(part.patients.unique())
    return torch.cat(numbers)


def shrunk(pixels: Tensor) -> Tensor:
    """`small_grey` of stored images, or grey cubes of volumes."""
    if are_volumes(pixels):
        return small(pixels).mean(1, keepdim=True)
    chunks = [small_grey(to_images(chunk)) for chunk in pixels.split(256) if len(chunk)]
    return torch.cat([torch.empty(0, 1, SIDE, SIDE), *chunks])


def pixel_vectors(pixels: Tensor) -> Tensor:
    """Stored images as rows, averaged down to at most 64 px."""
    return small(pixels).flatten(1)


def _match(
    context: Context,
    shortlister: Shortlister,
    suspects: Suspects,
    real: ImageSet,
    pixels: Tensor,
    own: Tensor | None,
) -> Matched:
    bank = context.once("shrunk", suspects, lambda: shrunk(real.pixels))
    queries, inside = shrunk(pixels), shortlister.inside
    if are_volumes(bank):
        volumes = VolumeBank(bank, real.patients)
        indices, residuals, maps = volumes.matches(queries, PATIENTS, context, own)
    else:
        how = shortlister.encoder, inside, context, shortlister.axes
        indices, residuals, maps = Matcher(bank, real.patients, *how).match(queries, own)
    first = torch.arange(len(queries)), (indices < len(suspects.targets)).int().argmax(1)
    core, filler = core_of(inside), bank.mean((0, 1))
    parts = (each.split(RESTORED_AT_ONCE) for each in (queries, indices[first], maps[first]))

    def back(images: Tensor, originals: Tensor, maps: Tensor) -> Tensor:
        if not are_volumes(bank):
            return restore(images, bank[originals], maps, core, filler)
        moved = laid_over(images, maps, VOXEL_SIDE)[:, 0, core]
        return toned(moved, bank[originals][:, 0, core], torch.ones_like(moved))

    restored = torch.cat([back(*each) for each in zip(*parts, strict=True)])
    return Matched(indices, real.patients[indices], residuals, restored)

"""The paper's neighbour audit: shortlist training images in a space, then compare the pictures."""

import torch
from torch import Tensor
from torch.nn import functional

from ..cache.pretrained import WeightsFile, refused_by_name
from ..contracts import Context, ImageSet, to_images
from ..engine.task import stage
from ..metrics.perceptual import LPIPS, ms_ssim
from ..release.pool import Pool
from ..toolkit.inference import batch_size
from ..toolkit.neighbours import nearest

SHORTLIST = 5
MOST_CALIBRATION = 2000
FLAGGED = 0.01
"""The share of training images that come this close to another patient's."""
HELD_FEATURES = 2**27
"""Of LPIPS, for a batch of the pool. The larger a batch, the less often a member is embedded."""

Closeness = dict[str, Tensor]
"""For each image: `cosine_distance`, `ms_ssim_max` and, given its trunk, `lpips_min`."""


@stage("neighbours")
def calibrate_neighbours(
    context: Context,
    members: ImageSet,
    vectors: Tensor,
    trunk: WeightsFile | None,
    variant: str,
) -> dict[str, float]:
    """Thresholds from the members' neighbours among *other* patients: adjacent slices are alike."""
    some = torch.randperm(len(members), generator=context.generator())[:MOST_CALIBRATION]
    apart = members.patients[some], members.patients
    lpips = _lpips(context, trunk, variant)
    found = _closeness(context, members.pixels[some], vectors[some], members, vectors, lpips, apart)
    levels = {"ms_ssim_max": 1 - FLAGGED, "lpips_min": FLAGGED}
    return {name: float(found[name].quantile(levels[name])) for name in levels if name in found}


@stage("neighbours")
def audit_pool(
    context: Context,
    pool: Pool,
    pool_vectors: Tensor,
    members: ImageSet,
    vectors: Tensor,
    trunk: WeightsFile | None,
    variant: str,
) -> Closeness:
    lpips = _lpips(context, trunk, variant)
    return _closeness(context, pool.pixels, pool_vectors, members, vectors, lpips, None)


@stage("neighbours", cpu_only=True)
def summarise_neighbours(
    context: Context, closeness: Closeness, thresholds: dict[str, float], picks: Tensor
) -> dict[str, float]:
    """Means over a release, and the shares of it that pass the thresholds."""
    summary = {name: float(values[picks].double().mean()) for name, values in closeness.items()}
    for measure, name, passes in [
        ("ms_ssim", "ms_ssim_max", torch.gt),
        ("lpips", "lpips_min", torch.lt),
    ]:
        if name in thresholds:
            flagged = passes(closeness[name][picks], thresholds[name])
            summary[f"{measure}_flagged"] = float(flagged.double().mean())
            summary[f"{measure}_threshold"] = thresholds[name]
    return summary


def _lpips(context: Context, trunk: WeightsFile | None, variant: str) -> LPIPS | None:
    with refused_by_name(trunk, "LPIPS"):
        return LPIPS(trunk.tensors(), context.device, variant) if trunk else None


def _closeness(
    context: Context,
    pixels: Tensor,
    queries: Tensor,
    members: ImageSet,
    vectors: Tensor,
    lpips: LPIPS | None,
    apart: tuple[Tensor, Tensor] | None,
) -> Closeness:
    queries, vectors = (
        functional.normalize(each.to(context.device)) for each in (queries, vectors)
    )
    distances, shortlist = (
        each.cpu() for each in nearest(queries, vectors, SHORTLIST, apart=apart)
    )

    def structure(rows: range) -> Tensor:
        a = to_images(pixels[rows].to(context.device)).repeat_interleave(SHORTLIST, 0)
        b = to_images(members.pixels[shortlist[rows].flatten()].to(context.device))
        return ms_ssim(a, b).view(-1, SHORTLIST).amax(1).cpu()

    size = batch_size(pixels.shape[-1], context) // 2
    found = {
        "cosine_distance": distances[:, 0].square() / 2,
        "ms_ssim_max": torch.cat(list(context.batched("ms_ssim", structure, len(pixels), size))),
    }
    if lpips:
        distances = shortlisted_lpips(lpips, pixels, members.pixels, shortlist, context)
        found["lpips_min"] = distances.amin(1)
    return found


def shortlisted_lpips(
    lpips: LPIPS, pixels: Tensor, bank: Tensor, shortlists: Tensor, context: Context
) -> Tensor:
    """LPIPS from each image to its shortlist in `bank`."""
    # Adjacent slices are alike, so in this order the images of a batch share most of their lists.
    order = shortlists.median(1).values.argsort(stable=True)
    features = sum(lpips.widths(to_images(pixels[:1].to(context.device))))
    size = max(1, HELD_FEATURES // features)
    at_once = context.batch(min(size, batch_size(pixels.shape[-1], context)))

    def compare(rows: range) -> Tensor:
        needed, places = shortlists[order[rows]].unique(return_inverse=True)
        a, b = (to_images(each.to(context.device)) for each in (pixels[order[rows]], bank[needed]))
        return lpips.to_shortlists(a, b, places, at_once).cpu()

    return torch.cat(list(context.batched("lpips", compare, len(pixels), size)))[order.argsort()]

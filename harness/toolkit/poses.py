"""Which way each released image was turned or shifted, judged by Gaussians of the real images."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from .resizing import at_most

JUDGED_AT = 32
RIDGE = 1.2e-3
"""Added to a covariance's diagonal, as a share of the real images' total variance."""
MOST_SHIFT, SHIFTS_A_WAY = 1 / 8, 16
GRAIN = 0.015
"""The deviation that is allowed in a margin, on the scale from -1 to 1."""
LINES = 3
"""An image's rows count as so many independent ones."""
DOUBT = 0.3
"""In pixels, how far the margins may mislead."""
FULL = 0.9
FILLS = "black", "edge", "reflection", "wrap"


def upright(
    release: Tensor, seen: Tensor, real: Tensor, least_gain: float
) -> tuple[Tensor, Tensor]:
    """The release mirrored or turned back, as a whole or image by image, and its mask likewise."""
    likelihood, grey = _gaussian(_rows(real), _rows(real))[0], _grey(release)
    fits = torch.stack([likelihood(_turned(grey, way).flatten(1)) for way in range(8)], 1)
    gains = (fits - fits[:, :1]).double()
    # Where images have no upright, as in tissue, the sum still favours the way that leaks.
    certainty = gains.mean(0) / (gains.std(0, correction=0) + 1e-9) * len(gains) ** 0.5
    common = int(torch.where(certainty > 3, gains.mean(0), 0).argmax())
    whole, mask, ways = _turned(release, common), _turned(seen, common), _posterior(fits).argmax(1)
    if (ways == common).float().mean() > 0.95:
        return whole, mask
    apart, counts = torch.empty_like(release), torch.zeros(seen.shape)
    for way in ways.unique().tolist():
        apart[ways == way] = _turned(release[ways == way], way)
        counts += _turned(seen, way) * (ways == way).sum()
    known = counts > 0.9 * len(release)
    gain = misfit(whole, real, mask & known) - misfit(apart, real, mask & known)
    return (apart, known) if gain > least_gain else (whole, mask)


def shifts_of(release: Tensor, real: Tensor) -> Tensor:
    """(n, 2): each image's likeliest shift, across and down, as a share of the side.

    The anatomy alone says little, since patients lie differently anyway. The margin that a shift
    leaves says a lot, so each way of filling it is tried.
    """
    made, wanted = (each.mean(1) + 1 for each in (release, real))
    wanted = torch.cat([wanted, wanted.flip(2)])
    return torch.stack([_along_rows(made, wanted), _along_rows(made.mT, wanted.mT)], 1)


def further_shifts(release: Tensor, real: Tensor) -> Tensor:
    """One Gauss-Newton step of under a pixel, for images that are nearly in place."""
    grey, rows = _grey(release), _rows(torch.cat([real, real.flip(3)]))
    precision, side = torch.cholesky_inverse(_root(rows, rows)), grey.shape[-1]
    slopes = torch.cat(torch.gradient(grey, dim=(3, 2)), 1).flatten(2)
    pulls = slopes @ precision
    curvature = pulls @ slopes.mT + torch.eye(2) / DOUBT**2
    steps = torch.linalg.solve(curvature, pulls @ (rows.mean(0) - grey.flatten(1))[..., None])
    return torch.clamp(steps[..., 0], -1, 1) / side


def misfit(release: Tensor, real: Tensor, seen: Tensor) -> float:
    """Minus the mean log likelihood of the real images, under a Gaussian of the release."""
    made, wanted = (_rows(each * seen) for each in (release, real))
    likelihood, size = _gaussian(made, wanted)
    return float(size - likelihood(wanted).mean())


def _gaussian(rows: Tensor, real: Tensor) -> tuple[Callable[[Tensor], Tensor], Tensor]:
    """Its log likelihood up to a constant, and half of its log determinant."""
    mean, root = rows.mean(0), _root(rows, real)

    def likelihood(queries: Tensor) -> Tensor:
        white: Tensor = torch.linalg.solve_triangular(root, (queries - mean).T, upper=False)
        return -white.square().sum(0) / 2

    return likelihood, root.diagonal().log().sum()


def _root(rows: Tensor, real: Tensor) -> Tensor:
    covariance = torch.cov(rows.T, correction=0)
    covariance.diagonal().add_(RIDGE * real.var(0).sum() + 1e-4)
    root: Tensor = torch.linalg.cholesky(covariance)
    return root


def _along_rows(made: Tensor, wanted: Tensor) -> Tensor:
    # A round field of view is cut out after any shift, and would speak for none.
    widths = (wanted.amax(0) > 1e-3).sum(1)
    made, wanted = (each[:, widths >= FULL * widths.max()] for each in (made, wanted))
    side, rows = made.shape[-1], wanted.flatten(0, 1).double()
    shifts, movers = _movers(side)
    covariances = movers @ torch.cov(rows.T) @ movers.mT + GRAIN**2 * torch.eye(side)
    precisions, means = covariances.inverse(), movers @ rows.mean(0)
    pulls = (precisions @ means[..., None])[..., 0]
    constants = (pulls * means).sum(1) + covariances.logdet()

    def costs(images: Tensor) -> Tensor:
        images = images.double()
        squares = (images.mT @ images).flatten(1) @ precisions.flatten(1).T / images.shape[1]
        return squares - 2 * images.mean(1) @ pulls.T + constants

    odds = _posterior(-LINES / 2 * torch.cat([costs(each) for each in made.split(256)]))
    return shifts[odds.view(len(made), len(FILLS), -1).sum(1).argmax(1)]


@cache
def _movers(side: int) -> tuple[Tensor, Tensor]:
    """The shifts that are tried, and for each fill and shift the matrix that does it to a row."""
    step = max(0.25, round(4 * MOST_SHIFT * side / SHIFTS_A_WAY) / 4)
    shifts = torch.arange(-SHIFTS_A_WAY, SHIFTS_A_WAY + 1) * step
    shifts = shifts[shifts.abs() <= max(3, MOST_SHIFT * side)]
    places, last = torch.arange(side) - shifts[:, None], side - 1
    movers = torch.zeros(len(FILLS), len(shifts), side, side)
    for source in (places.floor().long(), places.floor().long() + 1):
        weights = (1 - (places - source).abs())[..., None]
        edge = source.clamp(0, last)
        reflection = last - (last - source.abs()).abs()
        movers[0].scatter_add_(2, edge[..., None], weights * (edge == source)[..., None])
        for mover, filled in zip(movers[1:], (edge, reflection, source % side), strict=True):
            mover.scatter_add_(2, filled[..., None], weights)
    return shifts / side, movers.flatten(0, 1).double()


def _posterior(fits: Tensor) -> Tensor:
    """Of each image's pose, from log likelihoods (n, poses). The prior is learnt from the set."""
    odds = fits.softmax(1)
    for _ in range(10):
        odds = (fits + (odds.mean(0) + 1e-6).log()).softmax(1)
    return odds


def _turned(images: Tensor, way: int) -> Tensor:
    """One of the eight ways to mirror and turn a square. The first changes nothing."""
    return (images.flip(-1) if way % 2 else images).rot90(way // 2, (-2, -1))


def _grey(images: Tensor) -> Tensor:
    return at_most(images.mean(1, keepdim=True), JUDGED_AT)


def _rows(images: Tensor) -> Tensor:
    return _grey(images).flatten(1)

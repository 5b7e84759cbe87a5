"""How hard each image is for any model, as other patients' real images show it.

That is what shadow models are trained for. None of it can know an image's role, so an error that
it does not explain is evidence of membership.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from harness.toolkit import are_volumes, at_most, blur

SIDE, VOLUME_SIDE, TINTS_SIDE = 32, 10, 8
RIDGE = 1.6e-3
"""Added to a covariance's diagonal, as a share of the real images' total variance."""
OTHER_RIDGES = 10, 0.1, 100
BLURS = 0.5, 0.8, 1.3, 2.2, 4.0
"""In pixels. They bound the bands whose energy is measured."""
IMAGES_A_COVARIATE = 6
"""With fewer, a regression would explain the leak away by chance."""
AT_ONCE = 2048


def as_rows(images: Tensor) -> Tensor:
    """Their grey at no more than 32 px, and then any colour, more coarsely."""
    images = at_most(images, VOLUME_SIDE if are_volumes(images) else SIDE)
    grey = images.mean(1, keepdim=True)
    if images.shape[1] == 1:
        return grey.flatten(1)
    tints = at_most(images[:, 1:] - grey, TINTS_SIDE) * images.shape[-1] / TINTS_SIDE
    return torch.cat([grey.flatten(1), tints.flatten(1)], 1)


def looks_of(images: Tensor) -> Tensor:
    """What a scanner changes: the energy in each band of detail, the level and the contrast."""

    def looks(chunk: Tensor) -> Tensor:
        within = tuple(range(1, chunk.ndim))
        layers = [chunk, *(blur(chunk, sigma) for sigma in BLURS)]
        bands = [((a - b).square().mean(within) + 1e-7).log() for a, b in pairwise(layers)]
        return torch.stack([*bands, chunk.mean(within), chunk.std(within)], 1)

    return torch.cat([looks(chunk) for chunk in images.split(256)])


class Difficulty:
    """Time and memory grow linearly with the count of images."""

    def __init__(self, images: Tensor, patients: Tensor) -> None:
        """The images are `small` ones."""
        rows = as_rows(images)
        centred = rows - rows.mean(0)
        # In single precision it fails to converge where many pixels never change.
        spreads, axes = (each.float() for each in torch.linalg.eigh((centred.T @ centred).double()))
        self.rows, self.spreads, self.along = rows, spreads.clamp(min=0), centred @ axes
        self.ridge = RIDGE * float(self.spreads.sum()) / len(rows) + 1e-6
        self.groups = _by_count(patients)
        own, *others = (self._among_others(each * self.ridge) for each in (1, *OTHER_RIDGES))
        looks = looks_of(images).unbind(1)
        self.covariates = [own, others[0], *looks, *others[1:], own.square()]

    def surprise(self, release: Tensor) -> Tensor:
        """The log of each image's squared Mahalanobis distance, under a Gaussian of the release.

        It is small for an image that any mixture of released images comes close to.
        """
        release = as_rows(release)
        mean, covariance = release.mean(0), torch.cov(release.T, correction=0)
        covariance.diagonal().add_(self.ridge)
        root = torch.linalg.cholesky(covariance.double()).float()
        parts = (
            torch.linalg.solve_triangular(root, (each - mean).T, upper=False).square().sum(0)
            for each in self.rows.split(AT_ONCE)
        )
        return (1 + torch.cat(list(parts))).log()

    def unexplained(self, errors: Tensor, first: Sequence[Tensor] = ()) -> Tensor:
        """What a regression leaves of `errors`. `first` are an attack's own covariates."""
        count = max(1, len(errors) // IMAGES_A_COVARIATE)
        covariates = [*first, *self.covariates][:count]
        left = _residuals(errors, covariates)
        if len(covariates) == count:
            return left
        return _residuals(errors, [*covariates, self._of_lookalikes(left.float())])

    def _among_others(self, ridge: float) -> Tensor:
        """`surprise`, with the other patients' images for a release.

        Leaving a patient out of a fit takes only the inverse of their own block of I - H.
        """
        scales, parts = (self.spreads + ridge * len(self.rows)).rsqrt(), []
        for own in self.groups:
            white = self.along[own] * scales
            inverse = (torch.eye(own.shape[1]) - white @ white.mT).inverse()
            parts.append(inverse.diagonal(0, 1, 2).flatten())
        return (self._in_order(parts) - 1 + 1 / len(self.rows)).clamp(min=1e-9).log()

    def _of_lookalikes(self, values: Tensor) -> Tensor:
        """Their mean over other patients' images, weighted by the square of each one's influence.

        A model that has learnt one image also does better on those that resemble it.
        """
        white = self.along * (self.spreads + 3 * self.ridge * len(values)).rsqrt()
        sums, parts = (white.T @ (white * values[:, None]), white.T @ white), []
        for own in self.groups:
            rows = white[own]
            within = (rows @ rows.mT).square()
            total, weight = (((rows @ each) * rows).sum(2) for each in sums)
            total, weight = total - (within * values[own][:, None]).sum(2), weight - within.sum(2)
            parts.append((total / (weight.clamp(min=0) + 1e-3 * within.sum(2) + 1e-12)).flatten())
        return self._in_order(parts)

    def _in_order(self, parts: list[Tensor]) -> Tensor:
        return torch.cat(parts)[torch.cat([own.flatten() for own in self.groups]).argsort()]


def _by_count(patients: Tensor) -> list[Tensor]:
    """Indices (patients, images), in batches of patients who have equally many images."""
    order, counts = patients.argsort(stable=True), patients.bincount()[patients]
    alike = (order[counts[order] == n].view(-1, n) for n in counts.unique().tolist())
    return [batch for each in alike for batch in each.split(max(1, AT_ONCE // each.shape[1]))]


def _residuals(errors: Tensor, covariates: Sequence[Tensor]) -> Tensor:
    terms, errors = torch.stack([each.double() for each in covariates], 1), errors.double()
    terms = (terms - terms.mean(0)) / (terms.std(0) + 1e-6)
    gram = terms.T @ terms + 1e-4 * len(terms) * torch.eye(terms.shape[1])
    fitted: Tensor = terms @ torch.linalg.solve(gram, terms.T @ errors)
    return errors - errors.mean() - fitted

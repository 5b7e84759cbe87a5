"""Can members be told from controls before any release? If so, no attack's result means much."""

import numpy as np
import torch
from torch import Tensor

from ..contracts import ImageSet, to_images
from ..toolkit.augment import blur
from ..toolkit.resizing import at_most
from .estimators import placements
from .permutation import shuffled_labels

LEVEL = 0.01
MOST_PATIENTS = 2000


def check_balance(looks: Tensor, member: Tensor, seed: int = 0) -> dict[str, float | bool]:
    """A ridge classifier on `patient_looks`, judged by leave-one-out.

    Its predictions are linear in the labels, so a permutation test of it costs little.
    """
    features = looks[:MOST_PATIENTS]
    features = (features - features.mean(0)) / (features.std(0) + 1e-3)
    gram = features @ features.T
    hat = torch.linalg.solve(gram + 0.3 * features.shape[1] * torch.eye(len(gram)), gram).numpy()
    left_out = (hat - np.diag(hat.diagonal())) / (1 - hat.diagonal())[:, None]

    truth = member[:MOST_PATIENTS].numpy()
    labels = shuffled_labels(truth, seed, 999) - truth.mean()
    predictions = labels @ left_out.T
    agreement = (predictions * labels).sum(1)
    p_value = float((agreement >= agreement[0]).mean())
    auc = placements(predictions[0, truth], predictions[0, ~truth], np.ones((~truth).sum())).mean()
    return {"auc": float(auc), "p_value": p_value, "differ": p_value <= LEVEL}


def patient_looks(images: ImageSet) -> Tensor:
    """Each patient's mean tones, sharpness and layout: what a scanner or a window would change."""
    looks = torch.cat([_looks(to_images(chunk)) for chunk in images.pixels.split(256)]).double()
    counts = images.patients.bincount()[:, None]
    return (
        looks.new_zeros(len(counts), looks.shape[1]).index_add_(0, images.patients, looks) / counts
    )


def _looks(images: Tensor) -> Tensor:
    values = images.flatten(2).sort().values
    tones = values[..., torch.linspace(0, values.shape[2] - 1, 17).long()]
    detail = [
        (images - blur(images, sigma)).abs().flatten(2).median(2).values for sigma in (0.6, 1.5)
    ]
    layout = at_most(images, 4)
    return torch.cat([tones.flatten(1), *detail, layout.flatten(1)], 1)

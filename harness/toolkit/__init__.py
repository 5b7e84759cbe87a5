"""Tools for plugins: training, inference, nearest neighbours and resizing.

The built-in methods use the same ones. docs/toolkit.md is the guide.
"""

from .augment import Augmentation, affine, blur, nt_xent, warp
from .diffusion import Process, diffusion_model
from .disguises import disguised, parse_disguise
from .inference import batch_size, frozen, gradient_batch_size, in_batches, mixed_precision
from .masks import objects
from .neighbours import (
    Neighbours,
    block_rows,
    median_distance,
    nearest,
    nearest_others,
    squared_distances,
    squared_norms,
    triangle,
)
from .pca import principal_axes
from .recognition import Recogniser
from .registration import unexplained
from .resizing import are_volumes, at_most, resized, small
from .restoring import Restored, restored
from .shortlist import nearly_nearest
from .training import Schedule, initialising, minimise, minimise_staged, steps_per_epoch
from .volumes import VolumeBank

__all__ = [
    "Augmentation",
    "Neighbours",
    "Process",
    "Recogniser",
    "Restored",
    "Schedule",
    "VolumeBank",
    "affine",
    "are_volumes",
    "at_most",
    "batch_size",
    "block_rows",
    "blur",
    "diffusion_model",
    "disguised",
    "frozen",
    "gradient_batch_size",
    "in_batches",
    "initialising",
    "median_distance",
    "minimise",
    "minimise_staged",
    "mixed_precision",
    "nearest",
    "nearest_others",
    "nearly_nearest",
    "nt_xent",
    "objects",
    "parse_disguise",
    "principal_axes",
    "resized",
    "restored",
    "small",
    "squared_distances",
    "squared_norms",
    "steps_per_epoch",
    "triangle",
    "unexplained",
    "warp",
]

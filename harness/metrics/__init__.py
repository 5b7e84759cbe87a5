"""Distances between two sets of vectors, given as NumPy arrays or tensors of shape (n, d)."""

from .frechet import Gaussian, fit_gaussian, frechet_distance
from .mmd import mmd2
from .prdc import PRDC, prdc

__all__ = ["PRDC", "Gaussian", "fit_gaussian", "frechet_distance", "mmd2", "prdc"]

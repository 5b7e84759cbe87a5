"""Spaces: the features in which fidelity is measured."""

"""Downstream use: what a segmenter or a classifier learns from a release."""

"""Downstream use: what a segmenter learns from a release."""

"""Generators: models that make images, and those that make the calibration rows."""

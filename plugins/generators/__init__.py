"""Generators: models that make images, and the controls that calibrate a board."""

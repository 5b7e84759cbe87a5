"""Spaces: the features in which realism is measured."""

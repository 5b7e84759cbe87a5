"""Selectors: which candidates are released."""

"""Engines run tasks whose inputs are ready. The graph and the store are not theirs."""

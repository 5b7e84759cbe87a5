"""Public data sets that `harness datasets` can fetch."""

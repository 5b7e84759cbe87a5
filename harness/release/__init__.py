"""Making a release: fit a generator, sample its pool, and filter that."""

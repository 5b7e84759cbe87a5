"""Results stored under a digest of everything that they depend on."""

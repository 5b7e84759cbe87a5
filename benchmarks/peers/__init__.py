"""Each stage beside its peer: in one run, on one input, with a check that the answers agree."""

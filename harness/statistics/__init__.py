"""From label-blind evidence to leaks, with their intervals and tests."""

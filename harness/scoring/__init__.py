"""From label-blind evidence to leaks with intervals, composites and ranks."""

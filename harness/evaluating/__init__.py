"""`harness.evaluate`: the leaks and the realism of one model, in memory."""

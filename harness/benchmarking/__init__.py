"""`harness bench`: from a suite to a graph of tasks, and from finished tasks to rows."""

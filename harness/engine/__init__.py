"""The graph of tasks, and the engines that compute it in one process or on many workers."""

"""From runs to leaderboards: which rows share a table, their order, and their columns."""

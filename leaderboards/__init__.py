"""The published results. They are installed as `harness_leaderboards`, for `bench --generator`."""

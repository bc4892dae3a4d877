"""Many runs: the grid, tuning, executors, and writing the results folder."""

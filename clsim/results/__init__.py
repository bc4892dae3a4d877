"""A run's record, the results folder and its statistics. It needs no runner and no report."""

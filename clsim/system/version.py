"""This release, and the earlier ones whose runs may share a table with its own."""

VERSION = "0.2.0"
SAME_RESULTS_SINCE = "0.2.0"  # raise it with any release in which a recipe's results change

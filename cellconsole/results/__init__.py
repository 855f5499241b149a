"""Unblinded results, and the wording of verdicts."""

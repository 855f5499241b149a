"""Whether each candidate is no worse than the baseline, by a margin."""

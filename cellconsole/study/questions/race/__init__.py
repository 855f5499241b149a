"""The race: which of many candidates is to meet the baseline."""

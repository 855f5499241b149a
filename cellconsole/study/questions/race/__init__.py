"""The race: picking which of many candidates is then tested against the baseline."""

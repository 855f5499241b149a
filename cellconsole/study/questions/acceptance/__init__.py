"""Whether each policy clears a bar in each scenario."""

"""A study's results, doubts and gate, and the mask that hides them from a blind operator."""

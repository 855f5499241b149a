"""`screen`: what simulated rollouts say of candidates."""

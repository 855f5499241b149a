"""Readers for result files that came from elsewhere."""

"""Applies a protocol's rules to complete blocks, and gives the decision and each question's findings."""

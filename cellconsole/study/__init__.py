"""Outcomes in, decisions out."""

"""Wiring: builds a runner from a protocol, a cell file and a folder."""

"""Cameras and clips."""

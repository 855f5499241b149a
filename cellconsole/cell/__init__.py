"""The cell's devices and their drivers."""

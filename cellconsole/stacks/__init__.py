"""Drivers for other people's stacks. Each needs an extra, and runs in a process of its own."""

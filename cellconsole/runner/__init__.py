"""The attempt state machine. It has no user interface."""

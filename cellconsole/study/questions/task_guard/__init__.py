"""The task guard, which looks for a task or a condition that a candidate has lost."""

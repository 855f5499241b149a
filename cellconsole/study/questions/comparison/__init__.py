"""Which of two policies is better, on success, milestones, preference or time."""

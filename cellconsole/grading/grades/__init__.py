"""The grades that come back from a grader."""

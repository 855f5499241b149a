"""The blind bundle that goes to a grader."""

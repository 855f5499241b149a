"""Independent grading: bundles of clips, the grades that come back, and pre-scoring."""

"""The files that people write: protocol, rubric, cell file and device profiles."""

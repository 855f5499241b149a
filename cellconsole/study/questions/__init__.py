"""One module for each kind of question that a protocol can ask."""
